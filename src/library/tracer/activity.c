/* Activity ids and spans. A thread's activity is part of its writer's context. */
#include "library/tracer/activity.h"

#include "library/tracer/writer.h"

enum {
    /* Marks an id as a random GUID, which no reader takes for one of .NET's activity paths. */
    VERSION_BYTE = 7,
    VERSION_RANDOM = 0x40,
    VERSION_MASK = 0xF0,
    IDS_PER_BLOCK = 1 << 16
};

/* An id is this process's random prefix and a serial number, which threads take in blocks. */
static _Atomic uint64_t prefix;
static _Atomic uint64_t next_block;
static TP_OS_THREAD_LOCAL uint64_t next_serial;

void tp_activity_forget_prefix(void)
{
    prefix = 0;
}

void tp_activity_create(tp_activity *activity)
{
    uint64_t id[2] = {prefix, 0};
    if (id[0] == 0) {
        tp_os_random(&id[0], sizeof id[0]);
        prefix = id[0];
    }
    if (next_serial % IDS_PER_BLOCK == 0)
        next_serial = atomic_fetch_add(&next_block, 1) * IDS_PER_BLOCK;
    id[1] = __builtin_bswap64(++next_serial); /* so that it reads in order */
    memcpy(activity->bytes, id, sizeof id);
    activity->bytes[VERSION_BYTE] =
        (activity->bytes[VERSION_BYTE] & ~VERSION_MASK) | VERSION_RANDOM;
}

void tp_activity_get(tp_activity *activity)
{
    *activity = tp_own_writer ? tp_own_writer->context.activity : (tp_activity){{0}};
}

void tp_activity_set(const tp_activity *activity)
{
    tp_writer *writer = tp_writer_get();
    if (!writer)
        return;
    tp_context context = writer->context;
    context.activity = activity ? *activity : (tp_activity){{0}};
    tp_writer_set_context(writer, &context);
}

void tp_span_begin(tp_span *span)
{
    tp_activity_get(&span->parent);
    tp_activity_create(&span->activity);
    tp_activity_set(&span->activity);
    span->open = true;
}

void tp_span_end(tp_span *span)
{
    if (span->open)
        tp_activity_set(&span->parent);
    span->open = false;
}
