/* The registry of providers: their events, the masks that say who listens, and their callbacks.
 * Every function here needs the lock. */
#pragma once

#include "library/tracer/schema.h"

typedef struct tp_provider_state {
    struct tp_provider_state *next;
    tp_provider *handle;
    tp_event_schema *events;
    tp_enable_callback callback;
    void *context;
    uint64_t told_slots;        /* the sessions that the callback believes to be listening */
    tp_event_type counter_mean; /* the EventCounters events, defined with the first counter */
    tp_event_type counter_sum;
    char name[];
} tp_provider_state;

/* As the public functions, and private flags are allowed. */
int tp_provider_add(tp_provider *provider, const char *name);
void tp_provider_remove(tp_provider *provider);
int tp_provider_add_event(tp_event_type *event, tp_provider *provider,
                          const tp_event_options *options);

/* Sets or clears a session's bit in every mask, as the session now stands. */
void tp_providers_update(unsigned slot);
/* For the service: runs every callback that is owed, releasing the lock for each. */
void tp_providers_tell(void);
/* In the child of a fork. */
void tp_providers_forget_sessions(void);

/* For the service, around code that runs without the lock and needs `provider` to stay. */
void tp_provider_pin(const tp_provider_state *provider);
void tp_provider_unpin(void);
/* Waits until the provider is not pinned, unless this is the thread that pinned it. */
void tp_provider_await_unpinned(const tp_provider_state *provider);
