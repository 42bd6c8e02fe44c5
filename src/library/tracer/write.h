/* Writing events, for the library's own use. */
#pragma once

#include <stdatomic.h>
#include <tracepipe/events.h>

/* The sessions that want a stack with each event. Changes under the lock, before their masks do. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t tp_stack_slots;

typedef struct tp_write_request {
    uint64_t slots;  /* narrows the event's sessions */
    uint64_t thread; /* that the event is about; 0 for the caller */
    tp_write_options options;
} tp_write_request;

/* As tp_event_write(), with as many arguments as the event takes. Walks no stack. */
void tp_write(const tp_event_type *event, const tp_arg *args, const tp_write_request *request);
/* The same, to some sessions, without options. */
void tp_write_to(uint64_t slots, const tp_event_type *event, const tp_arg *args);

/* Events that found no writer, for want of memory. The drainer takes the count. */
uint64_t tp_write_take_unregistered_drops(unsigned slot);
