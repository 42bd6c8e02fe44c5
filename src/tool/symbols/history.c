#include "tool/symbols/history.h"

#include "tool/base/memory.h"

void tp_history_free(tp_history *history)
{
    tp_map_free(&history->latest);
    tp_arena_free(&history->arena);
}

static uint64_t key_of(uint32_t pid, uint64_t id)
{
    return tp_hash_mix(tp_hash_mix(0, pid), id);
}

static tp_record *latest_under(const tp_history *history, uint64_t key)
{
    return (tp_record *)(uintptr_t)tp_map_get(&history->latest, key);
}

static tp_record *next(const tp_history *history, uint32_t pid, uint64_t id,
                       const tp_record *previous)
{
    tp_record *record = previous ? previous->earlier : latest_under(history, key_of(pid, id));
    while (record && (record->pid != pid || record->id != id))
        record = record->earlier;
    return record;
}

void tp_history_add(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes)
{
    size_t size = tp_cursor_left(&bytes);
    uint64_t key = key_of(event->pid, id);
    tp_record *record = tp_arena_alloc(&history->arena, sizeof *record);
    *record = (tp_record){
        .earlier = latest_under(history, key),
        .pid = event->pid,
        .id = id,
        .time_ns = event->time_ns,
        .last_ns = event->time_ns,
        .bytes = tp_cursor_over(tp_arena_copy(&history->arena, bytes.at, size), size),
    };
    *tp_map_at(&history->latest, key) = (uintptr_t)record;
}

void tp_history_update(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes)
{
    tp_record *last = next(history, event->pid, id, NULL);
    size_t size = tp_cursor_left(&bytes);
    if (last && tp_cursor_left(&last->bytes) == size && memcmp(last->bytes.at, bytes.at, size) == 0)
        last->last_ns = TP_MAX(last->last_ns, event->time_ns);
    else
        tp_history_add(history, event, id, bytes);
}

static uint64_t distance(const tp_record *record, int64_t time_ns)
{
    if (time_ns < record->time_ns)
        return (uint64_t)record->time_ns - (uint64_t)time_ns;
    return time_ns > record->last_ns ? (uint64_t)time_ns - (uint64_t)record->last_ns : 0;
}

const tp_record *tp_history_nearest(const tp_history *history, uint32_t pid, uint64_t id,
                                    int64_t time_ns)
{
    const tp_record *nearest = NULL;
    for (const tp_record *record = NULL; (record = next(history, pid, id, record));)
        if (!nearest || distance(record, time_ns) < distance(nearest, time_ns))
            nearest = record;
    return nearest;
}

const tp_record *tp_history_of_code(const tp_history *history, const tp_code *code,
                                    const tp_record *previous)
{
    const tp_record *record = previous;
    do
        record = next(history, code->pid, code->start, record);
    while (record && (record->time_ns < code->load_ns || record->time_ns >= code->unload_ns));
    return record;
}
