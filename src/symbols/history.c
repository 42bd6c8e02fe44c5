#include "symbols/history.h"

#include "base/memory.h"

void tp_history_free(tp_history *history)
{
    tp_map_free(&history->latest);
    tp_arena_free(&history->arena);
}

static uint64_t key_of(uint32_t pid, uint64_t id)
{
    return tp_hash_mix(tp_hash_mix(0, pid), id);
}

static const tp_record *latest_under(const tp_history *history, uint64_t key)
{
    return (const tp_record *)(uintptr_t)tp_map_get(&history->latest, key);
}

static const tp_record *next(const tp_history *history, uint32_t pid, uint64_t id,
                             const tp_record *previous)
{
    const tp_record *record = previous ? previous->earlier : latest_under(history, key_of(pid, id));
    while (record && (record->pid != pid || record->id != id))
        record = record->earlier;
    return record;
}

void tp_history_add(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes)
{
    size_t size = tp_cursor_left(&bytes);
    uint64_t key = key_of(event->pid, id);
    tp_record *record = tp_arena_alloc(&history->arena, sizeof *record);
    *record = (tp_record){latest_under(history, key), event->pid, id, event->time_ns,
                          tp_cursor_over(tp_arena_copy(&history->arena, bytes.at, size), size)};
    *tp_map_at(&history->latest, key) = (uintptr_t)record;
}

void tp_history_update(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes)
{
    const tp_record *last = next(history, event->pid, id, NULL);
    size_t size = tp_cursor_left(&bytes);
    if (!last || tp_cursor_left(&last->bytes) != size ||
        memcmp(last->bytes.at, bytes.at, size) != 0)
        tp_history_add(history, event, id, bytes);
}

const tp_record *tp_history_at(const tp_history *history, uint32_t pid, uint64_t id,
                               int64_t time_ns)
{
    const tp_record *earliest = NULL;
    const tp_record *latest = NULL;
    for (const tp_record *record = NULL; (record = next(history, pid, id, record));) {
        if (!earliest || record->time_ns < earliest->time_ns)
            earliest = record;
        if (record->time_ns <= time_ns && (!latest || record->time_ns > latest->time_ns))
            latest = record;
    }
    return latest ? latest : earliest;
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
