#include "tool/query/gc_record.h"

#include "tool/model/runtime_events.h"

enum {

    FIRST_STATS_VERSION_WITH_PINNED_HEAP = 2,
    STATS_COUNTERS_BYTES = 30, /* between the large and the pinned objects' sizes */

    FIRST_HISTORY_VERSION = 3,
    HISTORY_HEADER_POINTERS = 7,
    HISTORY_HEADER_OTHER_BYTES = 26,
    HISTORY_SURVIVAL_POINTERS = 4,

    LARGE_OBJECT_HEAP = 3,
    PINNED_OBJECT_HEAP = 4,
};

bool tp_gc_record_wants(const tp_schema *schema)
{
    uint32_t id = schema->id;
    return schema->source == TP_SOURCE_RUNTIME &&
           ((id >= TP_RUNTIME_GC_START && id <= TP_RUNTIME_HEAP_STATS) ||
            id == TP_RUNTIME_SUSPEND_BEGIN || id == TP_RUNTIME_HEAP_HISTORY);
}

static int64_t read_size(tp_cursor *in, uint32_t width)
{
    const uint64_t more_than_any_heap = UINT64_C(1) << 48;
    uint64_t bytes = tp_cursor_pointer(in, width);
    if (bytes < more_than_any_heap)
        return (int64_t)bytes;
    tp_cursor_fail(in);
    return 0;
}

static void read_start(tp_cursor *in, tp_gc_record *record)
{
    record->collection.number = tp_cursor_u32(in);
    record->collection.generation = tp_cursor_u32(in);
    record->collection.reason = tp_cursor_u32(in);
    record->collection.kind = tp_cursor_u32(in);
    if (record->collection.generation > TP_GC_OLDEST_GENERATION)
        tp_cursor_fail(in);
}

static void read_stats(tp_cursor *in, uint32_t version, tp_gc_record *record)
{
    for (int generation = 0; generation <= PINNED_OBJECT_HEAP; generation++) {
        if (generation == PINNED_OBJECT_HEAP) {
            if (version < FIRST_STATS_VERSION_WITH_PINNED_HEAP)
                return;
            tp_cursor_skip(in, STATS_COUNTERS_BYTES);
        }
        int64_t bytes = read_size(in, sizeof(uint64_t));
        record->stats.bytes += bytes;
        if (generation == LARGE_OBJECT_HEAP)
            record->stats.large_bytes = bytes;
        record->stats.promoted_bytes += read_size(in, sizeof(uint64_t));
    }
}

static int64_t read_gaps(tp_cursor *in, uint32_t pointer_bytes)
{
    int64_t in_free_list = read_size(in, pointer_bytes);
    return in_free_list + read_size(in, pointer_bytes);
}

static void read_history(tp_cursor *in, uint32_t pointer_bytes, tp_gc_record *record)
{
    tp_cursor_skip(in, HISTORY_HEADER_POINTERS * pointer_bytes + HISTORY_HEADER_OTHER_BYTES);
    uint32_t count = tp_cursor_u32(in);
    for (uint32_t generation = 0; generation < count && generation <= PINNED_OBJECT_HEAP;
         generation++) {
        int64_t before = read_size(in, pointer_bytes);
        record->history.bytes_before += before;
        before -= read_gaps(in, pointer_bytes);
        int64_t after = read_size(in, pointer_bytes);
        after -= read_gaps(in, pointer_bytes);
        tp_cursor_skip(in, (uint64_t)HISTORY_SURVIVAL_POINTERS * pointer_bytes);
        if (generation == 0) {
            record->history.young_before = before;
            record->history.young_after = after;
        } else if (generation >= LARGE_OBJECT_HEAP) {
            record->history.large_before += before;
            record->history.large_after += after;
        }
    }
}

bool tp_gc_record_read(const tp_event *event, tp_gc_record *record)
{
    memset(record, 0, sizeof *record);
    record->time_ns = event->time_ns;
    record->thread = event->thread;
    record->pid = event->pid;
    record->id = event->schema->id;

    tp_cursor in = tp_event_payload(event);
    if (record->id == TP_RUNTIME_SUSPEND_BEGIN) {
        uint16_t reason = tp_cursor_u16(&in); /* of 16 bits at first, and later of 32 */
        record->for_gc = tp_suspension_is_for_gc(reason);
    } else if (record->id == TP_RUNTIME_GC_START) {
        read_start(&in, record);
    } else if (record->id == TP_RUNTIME_GC_END) {
        record->collection.number = tp_cursor_u32(&in);
    } else if (record->id == TP_RUNTIME_HEAP_STATS) {
        read_stats(&in, event->schema->version, record);
    } else if (record->id == TP_RUNTIME_HEAP_HISTORY) {
        if (event->schema->version < FIRST_HISTORY_VERSION)
            return false;
        read_history(&in, event->pointer_bytes, record);
    }
    return !in.failed;
}
