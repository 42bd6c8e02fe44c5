#include "library/tracer/writer.h"

TP_OS_THREAD_LOCAL tp_writer *tp_own_writer;
tp_feature tp_thread_hooks;

static tp_writer *_Atomic all_writers;
/* Spares most borrowers the search. */
static tp_writer *_Atomic last_returned;
/* Setting a thread up calls the allocator, which a program may be tracing. */
static TP_OS_THREAD_LOCAL volatile bool is_setting_up;

tp_writer *tp_writers(void)
{
    return all_writers;
}

static bool try_claim(tp_writer *writer, uint64_t thread)
{
    uint64_t nobody = 0;
    return atomic_load_explicit(&writer->owner, memory_order_relaxed) == 0 &&
           atomic_compare_exchange_strong(&writer->owner, &nobody, thread);
}

static tp_writer *claim(uint64_t thread)
{
    tp_writer *writer = last_returned;
    if (writer && try_claim(writer, thread))
        return writer;
    for (writer = all_writers; writer; writer = writer->next) {
        if (try_claim(writer, thread))
            return writer;
    }
    writer = tp_os_pages_new(sizeof *writer);
    if (!writer)
        return NULL;
    writer->owner = thread;
    writer->next = all_writers;
    while (!atomic_compare_exchange_weak(&all_writers, &writer->next, writer))
        continue;
    return writer;
}

void tp_writer_set_context(tp_writer *writer, const tp_context *context)
{
    if (memcmp(&writer->context, context, sizeof *context) == 0)
        return;
    writer->context = *context;
    if (++writer->context_version == 0)
        writer->context_version = 1;
}

tp_writer *tp_writer_borrow(void)
{
    const tp_context context = {.thread = tp_os_thread_id()};
    tp_writer *writer = claim(context.thread);
    if (!writer)
        return NULL;
    tp_writer_set_context(writer, &context);
    return writer;
}

void tp_writer_return(tp_writer *writer)
{
    /* Its thread may have ended in mid-write, or been left behind by a fork. */
    unsigned entries = atomic_load_explicit(&writer->entries, memory_order_relaxed);
    if (tp_writer_is_inside(entries))
        tp_writer_leave(writer, entries - 1);
    writer->has_hooks = false;
    writer->requested_sample_ns = 0;
    writer->stack = (tp_stack_bounds){0};
    writer->owner = 0;
    last_returned = writer;
}

static void thread_exited(void *writer)
{
    tp_own_writer = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    tp_writer_return(writer);
}

tp_writer *tp_writer_get(void)
{
    if (tp_own_writer || is_setting_up)
        return tp_own_writer;
    is_setting_up = true;
    tp_writer *writer = tp_writer_borrow();
    if (writer && (!TP_OS_HAS_THREADS || tp_os_thread_watch(thread_exited, writer))) {
        writer->stack = tp_os_stack_bounds();
        atomic_signal_fence(memory_order_seq_cst);
        tp_own_writer = writer;
    } else if (writer) {
        tp_writer_return(writer);
    }
    is_setting_up = false;
    return tp_own_writer;
}

void tp_writers_mark(unsigned slot)
{
    tp_os_fence_all();
    for (tp_writer *writer = all_writers; writer; writer = writer->next)
        writer->thread_buffers[slot].head.entries_at_stop = writer->entries;
}

bool tp_writers_released(unsigned slot)
{
    for (const tp_writer *writer = all_writers; writer; writer = writer->next) {
        unsigned marked = writer->thread_buffers[slot].head.entries_at_stop;
        if (tp_writer_is_inside(marked) && writer->entries == marked)
            return false;
    }
    return true;
}

void tp_writers_reset(unsigned slot)
{
    for (tp_writer *writer = all_writers; writer; writer = writer->next)
        memset(&writer->thread_buffers[slot], 0, sizeof(tp_thread_buffer));
}

void tp_writers_forget_others(void)
{
    for (tp_writer *writer = all_writers; writer; writer = writer->next) {
        if (writer == tp_own_writer) {
            tp_context context = writer->context;
            writer->owner = context.thread = tp_os_thread_id();
            tp_writer_set_context(writer, &context);
        } else {
            tp_writer_return(writer);
        }
    }
}
