/*
 * A writer is the set of thread buffers that one thread writes through. It is never freed: when its
 * thread ends, the next new thread takes it over with its thread buffers as they are. So the
 * drainer may look at any writer at any time, and memory follows the most threads there have been
 * at once.
 *
 * A signal handler, or a write inside a write, borrows another writer for its one event.
 */
#pragma once

#include <tracepipe/runtime.h>
#include <tracepipe/session.h>

#include "library/os/os.h"
#include "library/tracer/thread_buffer.h"

typedef struct tp_writer {
    /* Odd while the owner is inside a write, and so may be using any session that it has seen. */
    atomic_uint entries;
    uint32_t context_version; /* changes with `context`; never 0 */
    tp_context context;
    tp_stack_bounds stack;
    /* The owner's signal handler reads these, while `has_hooks`. */
    atomic_bool has_hooks;
    tp_thread_options hooks;
    _Atomic uint64_t requested_sample_ns;

    _Atomic uint64_t owner; /* a thread id, or 0 */
    struct tp_writer *next;
    tp_thread_buffer thread_buffers[TP_MAX_SESSIONS];
} tp_writer;

/* The calling thread's, or NULL before its first write. */
extern __attribute__((visibility("hidden"))) TP_OS_THREAD_LOCAL tp_writer *tp_own_writer;

/* tp_thread_configure() */
extern tp_feature tp_thread_hooks;

static inline bool tp_writer_has_hooks(const tp_writer *writer)
{
    return tp_feature_is_on(&tp_thread_hooks) && writer->has_hooks;
}

/* The calling thread's, made if need be. NULL without memory. */
tp_writer *tp_writer_get(void);
/* NULL without memory. Both are safe in a signal handler. */
tp_writer *tp_writer_borrow(void);
void tp_writer_return(tp_writer *writer);

static inline bool tp_writer_is_inside(unsigned entries)
{
    return entries % 2 != 0;
}

/* Orders the mark before the writer's loads of masks and thread buffer states. The drainer changes
 * those, calls tp_os_fence_all(), and then loads the mark: one of the two must see the other. */
static inline void tp_writer_enter(tp_writer *writer, unsigned entries)
{
    tp_os_publish(&writer->entries, entries + 1);
}

static inline void tp_writer_leave(tp_writer *writer, unsigned entries)
{
    atomic_store_explicit(&writer->entries, entries + 2, memory_order_release);
}

void tp_writer_set_context(tp_writer *writer, const tp_context *context);

/* The list of all writers, which only grows, at its front. */
tp_writer *tp_writers(void);

/* Stopping a session: clear its bit in every mask, mark, wait until released, drain, reset. */
void tp_writers_mark(unsigned slot);
bool tp_writers_released(unsigned slot);
void tp_writers_reset(unsigned slot);

/* In the child of a fork, where the other threads are gone. */
void tp_writers_forget_others(void);
