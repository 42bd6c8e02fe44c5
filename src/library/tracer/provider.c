#include "library/tracer/provider.h"

#include <stdlib.h>

#include "library/tracer/counter.h"
#include "library/tracer/options.h"
#include "library/tracer/session.h"
#include "library/tracer/slots.h"

static tp_provider_state *providers;
static const tp_provider_state *pinned;
static bool may_owe_callbacks;
static tp_feature callbacks;

void tp_provider_pin(const tp_provider_state *provider)
{
    pinned = provider;
    tp_os_unlock();
}

void tp_provider_unpin(void)
{
    tp_os_lock();
    pinned = NULL;
    tp_os_notify();
}

void tp_provider_await_unpinned(const tp_provider_state *provider)
{
    while (pinned == provider && tp_os_wait(TP_NEVER))
        continue;
}

/* Sequentially consistent: see tp_writer_enter(). */
static void set_bit(uint64_t *mask, unsigned slot, bool value)
{
    uint64_t others = __atomic_load_n(mask, __ATOMIC_RELAXED) & ~tp_slot_bit(slot);
    __atomic_store_n(mask, value ? others | tp_slot_bit(slot) : others, __ATOMIC_SEQ_CST);
}

static const tp_session *recording_session(unsigned slot)
{
    const tp_session *session = tp_session_at(slot);
    return session && session->phase <= TP_SESSION_PARTING ? session : NULL;
}

static bool selects(const tp_session *session, const tp_provider_config *config,
                    const tp_event_schema *event)
{
    if (event->flags & TP_EVENT_OF_SAMPLER)
        return session->samples;
    if ((event->flags & TP_EVENT_NAMES_CODE) && session->names_code)
        return true;
    return config && tp_provider_config_selects(config, event->id, event->level, event->keywords);
}

/* Updates the provider's bit, and that of its events up to `end`. */
static void update(tp_provider_state *provider, const tp_event_schema *end, unsigned slot)
{
    const tp_session *session = recording_session(slot);
    const tp_provider_config *config = session ? tp_session_config(session, provider->name) : NULL;
    set_bit(&provider->handle->sessions, slot, config != NULL);
    for (tp_event_schema *event = provider->events; event != end; event = event->next)
        set_bit(&event->handle->sessions, slot, session && selects(session, config, event));
}

static void update_for_all_sessions(tp_provider_state *provider, const tp_event_schema *end)
{
    for (uint64_t slots = tp_session_slots(); slots != 0;)
        update(provider, end, tp_take_slot(&slots));
}

void tp_providers_update(unsigned slot)
{
    for (tp_provider_state *provider = providers; provider; provider = provider->next)
        update(provider, NULL, slot);
    may_owe_callbacks = true;
}

void tp_providers_forget_sessions(void)
{
    pinned = NULL;
    for (tp_provider_state *provider = providers; provider; provider = provider->next)
        provider->told_slots = 0;
}

/* Runs one callback that the provider is owed, after which the provider may be gone. */
static bool tell_one(tp_provider_state *provider)
{
    uint64_t slots = provider->callback ? provider->handle->sessions | provider->told_slots : 0;
    while (slots != 0) {
        unsigned slot = tp_take_slot(&slots);
        const tp_session *session = tp_session_at(slot);
        bool enabled = session->phase < TP_SESSION_PARTING;
        if (enabled == ((provider->told_slots & tp_slot_bit(slot)) != 0))
            continue;
        provider->told_slots ^= tp_slot_bit(slot);
        const tp_provider_config *config = tp_session_config(session, provider->name);
        const tp_enable_info info = {session->id, config->keywords,
                                     config->arguments ? config->arguments : "", config->level,
                                     enabled};
        tp_enable_callback callback = provider->callback;
        void *context = provider->context;
        tp_provider_pin(provider);
        callback(context, &info);
        tp_provider_unpin();
        return true;
    }
    return false;
}

void tp_providers_tell(void)
{
    tp_provider_state *provider =
        tp_feature_is_on(&callbacks) && may_owe_callbacks ? providers : NULL;
    while (provider)
        provider = tell_one(provider) ? providers : provider->next;
    may_owe_callbacks = false;
}

int tp_provider_add(tp_provider *provider, const char *name)
{
    if (!provider || !tp_name_is_valid(name))
        return -EINVAL;
    if (provider->state)
        return -EALREADY;
    size_t name_bytes = strlen(name) + 1;
    tp_provider_state *state = calloc(1, sizeof *state + name_bytes);
    if (!state)
        return -ENOMEM;
    memcpy(state->name, name, name_bytes);
    state->handle = provider;
    state->next = providers;
    provider->state = providers = state;
    update_for_all_sessions(state, NULL);
    return 0;
}

void tp_provider_remove(tp_provider *provider)
{
    tp_provider_state *state = provider ? provider->state : NULL;
    if (!state)
        return;
    state->callback = NULL;
    tp_provider_await_unpinned(state);
    if (tp_counters_remove)
        tp_counters_remove(state);
    for (tp_event_schema *event = state->events; event; event = event->next) {
        __atomic_store_n(&event->handle->sessions, 0, __ATOMIC_SEQ_CST);
        __atomic_store_n(&event->handle->state, NULL, __ATOMIC_SEQ_CST);
        event->retired = true;
    }
    tp_provider_state **link = &providers;
    while (*link != state)
        link = &(*link)->next;
    *link = state->next;
    __atomic_store_n(&provider->sessions, 0, __ATOMIC_RELAXED);
    provider->state = NULL;
    free(state);
    if (tp_sessions_are_gone())
        tp_schemas_collect();
}

int tp_provider_add_event(tp_event_type *event, tp_provider *provider,
                          const tp_event_options *options)
{
    tp_provider_state *state = provider ? provider->state : NULL;
    if (!event || !state)
        return -EINVAL;
    if (event->state)
        return -EALREADY;
    tp_event_schema *schema = NULL;
    int error = tp_schema_new(&schema, state->name, options);
    if (error)
        return error;
    schema->handle = event;
    schema->next = state->events;
    state->events = schema;
    __atomic_store_n(&event->state, schema, __ATOMIC_SEQ_CST);
    update_for_all_sessions(state, schema->next);
    return 0;
}

int tp_provider_register(tp_provider *provider, const char *name)
{
    tp_os_lock();
    int error = tp_provider_add(provider, name);
    tp_os_unlock();
    return error;
}

void tp_provider_unregister(tp_provider *provider)
{
    if (tp_os_holds_lock())
        return; /* a destructor, after exit() from a signal handler that interrupted the library */
    tp_os_lock();
    tp_provider_remove(provider);
    tp_os_unlock();
}

int tp_provider_set_callback(tp_provider *provider, tp_enable_callback callback, void *context)
{
    tp_os_lock();
    tp_provider_state *state = provider ? provider->state : NULL;
    if (state) {
        tp_feature_use(&callbacks);
        state->callback = NULL;
        tp_provider_await_unpinned(state);
        state->callback = callback;
        state->context = context;
        state->told_slots = 0;
        may_owe_callbacks = true;
        if (provider->sessions != 0)
            tp_os_wake();
    }
    tp_os_unlock();
    return state ? 0 : -EINVAL;
}

int tp_event_define(tp_event_type *event, tp_provider *provider, const tp_event_options *options)
{
    tp_event_options known;
    int error = tp_options_read(&known, sizeof known, options);
    if (error || (known.flags & ~(uint64_t)TP_EVENT_NO_STACK) || known.id > TP_MAX_EVENT_ID)
        return error ? error : -EINVAL;
    tp_os_lock();
    error = tp_provider_add_event(event, provider, &known);
    tp_os_unlock();
    return error;
}

int tp_argument_find(const char *arguments, const char *key, char *value, size_t capacity)
{
    if (!key || !value || capacity == 0)
        return -EINVAL;
    /* The lookup cuts silently, so give it room for any value. */
    tp_os_lock();
    size_t whole_bytes = (arguments ? strlen(arguments) : 0) + 1;
    char *whole = malloc(whole_bytes);
    int error = 0;
    if (!whole)
        error = -ENOMEM;
    else if (!tp_provider_argument_get(arguments, key, whole, whole_bytes))
        error = -ENOENT;
    else if (strlen(whole) >= capacity)
        error = -ERANGE;
    else
        memcpy(value, whole, strlen(whole) + 1);
    free(whole);
    tp_os_unlock();
    return error;
}
