#include "tool/symbols/history.h"

void tp_history_free(tp_history *history)
{
    tp_intern_free(&history->keys);
    TP_VEC_FREE(history->lists);
    tp_arena_free(&history->arena);
}

static tp_records records_of(const tp_history *history, uint32_t pid, uint64_t id)
{
    const uint64_t key[] = {pid, id};
    uint32_t index;
    return tp_intern_find(&history->keys, key, sizeof key, &index) ? history->lists.items[index]
                                                                   : (tp_records){0};
}

static size_t count_before(tp_records records, int64_t time_ns)
{
    size_t count = 0;
    for (size_t high = records.count; count < high;) {
        size_t middle = count + (high - count) / 2;
        if (records.items[middle].time_ns < time_ns)
            count = middle + 1;
        else
            high = middle;
    }
    return count;
}

/* Most lists have one record, so their room is the next power of two, and is not stored. */
static void make_room(tp_history *history, tp_records *list)
{
    if (list->count & (list->count - 1))
        return;
    tp_history_record *items =
        tp_arena_alloc(&history->arena, TP_MAX(2 * list->count, 1) * sizeof *items);
    if (list->count > 0)
        memcpy(items, list->items, list->count * sizeof *items);
    list->items = items;
}

void tp_history_add(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes)
{
    const uint64_t key[] = {event->pid, id};
    uint32_t index = tp_intern(&history->keys, key, sizeof key);
    TP_EXTEND(history->lists, (size_t)index + 1);
    tp_records *list = &history->lists.items[index];
    make_room(history, list);
    size_t at = list->count++;
    for (; at > 0 && list->items[at - 1].time_ns > event->time_ns; at--)
        list->items[at] = list->items[at - 1];
    size_t size = tp_cursor_left(&bytes);
    list->items[at] = (tp_history_record){
        .pid = event->pid,
        .time_ns = event->time_ns,
        .last_ns = event->time_ns,
        .bytes = tp_cursor_over(tp_arena_copy(&history->arena, bytes.at, size), size),
    };
}

void tp_history_update(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes)
{
    tp_records records = records_of(history, event->pid, id);
    tp_history_record *last = records.count > 0 ? &records.items[records.count - 1] : NULL;
    size_t size = tp_cursor_left(&bytes);
    if (last && tp_cursor_left(&last->bytes) == size && memcmp(last->bytes.at, bytes.at, size) == 0)
        last->last_ns = TP_MAX(last->last_ns, event->time_ns);
    else
        tp_history_add(history, event, id, bytes);
}

static uint64_t distance(const tp_history_record *record, int64_t time_ns)
{
    if (time_ns < record->time_ns)
        return (uint64_t)record->time_ns - (uint64_t)time_ns;
    return time_ns > record->last_ns ? (uint64_t)time_ns - (uint64_t)record->last_ns : 0;
}

const tp_history_record *tp_history_nearest(const tp_history *history, uint32_t pid, uint64_t id,
                                            int64_t time_ns)
{
    tp_records records = records_of(history, pid, id);
    size_t earlier = count_before(records, time_ns);
    const tp_history_record *before = earlier > 0 ? &records.items[earlier - 1] : NULL;
    const tp_history_record *after = earlier < records.count ? &records.items[earlier] : NULL;
    return !after || (before && distance(before, time_ns) < distance(after, time_ns)) ? before
                                                                                      : after;
}

tp_records tp_history_of_code(const tp_history *history, const tp_code *code)
{
    tp_records all = records_of(history, code->pid, code->start);
    size_t first = count_before(all, code->load_ns);
    size_t end = count_before(all, code->unload_ns);
    return first < end ? (tp_records){all.items + first, end - first} : (tp_records){0};
}
