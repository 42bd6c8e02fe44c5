#include "tool/symbols/code_index.h"

#include "tool/base/units.h"

enum {
    /* Code can run a little before the event that announces it is written. */
    ANNOUNCEMENT_DELAY_NS = 20 * TP_NS_PER_MS,
    /* Lookups between additions scan the newest sightings, until there are this many. */
    UNSORTED_LIMIT = 1024,
};

void tp_code_index_free(tp_code_index *index)
{
    TP_VEC_FREE(index->sightings);
}

void tp_code_index_add(tp_code_index *index, tp_code *code, tp_sighting_kind kind, int64_t time_ns)
{
    TP_PUSH(index->sightings, (tp_sighting){.code = code, .time_ns = time_ns, .kind = kind});
}

static int compare_place(const tp_code *code, uint32_t pid, uint64_t address)
{
    return code->pid != pid ? TP_COMPARE(code->pid, pid) : TP_COMPARE(code->start, address);
}

static int compare_ranges(const tp_code *a, const tp_code *b)
{
    int order = compare_place(a, b->pid, b->start);
    return order ? order : TP_COMPARE(a->size, b->size);
}

/* At one instant, old code leaves before new code arrives. */
static int compare_times(const tp_sighting *a, const tp_sighting *b)
{
    return a->time_ns != b->time_ns ? TP_COMPARE(a->time_ns, b->time_ns)
                                    : TP_COMPARE(b->kind, a->kind);
}

static int compare_sightings(const void *left, const void *right)
{
    const tp_sighting *a = left;
    const tp_sighting *b = right;
    int order = compare_ranges(a->code, b->code);
    return order ? order : compare_times(a, b);
}

void tp_code_index_sort(tp_code_index *index)
{
    if (index->sorted_count == index->sightings.count)
        return;
    TP_SORT(index->sightings, compare_sightings);
    const tp_sighting *previous = NULL;
    TP_EACH (sighting, index->sightings) {
        const tp_code *code = sighting->code;
        uint64_t reach = previous && previous->code->pid == code->pid ? previous->reach : 0;
        sighting->reach = TP_MAX(reach, code->start + code->size);
        bool continues = previous && compare_ranges(previous->code, code) == 0;
        sighting->run_start =
            continues ? previous->run_start : (size_t)(sighting - index->sightings.items);
        previous = sighting;
    }
    index->sorted_count = index->sightings.count;
}

/* The number of sorted sightings that start at or below `address`. */
static size_t count_up_to(tp_code_index *index, uint32_t pid, uint64_t address)
{
    if (index->sightings.count - index->sorted_count > UNSORTED_LIMIT)
        tp_code_index_sort(index);
    size_t low = 0;
    for (size_t high = index->sorted_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_place(index->sightings.items[middle].code, pid, address) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The sightings of an address that are nearest in time, on either side. */
typedef struct index_search {
    uint32_t pid;
    uint64_t address;
    int64_t time_ns;
    const tp_sighting *before;
    const tp_sighting *after;
    uint64_t visits;
} index_search;

static void consider(index_search *query, const tp_sighting *sighting)
{
    query->visits++;
    const tp_code *code = sighting->code;
    if (code->pid != query->pid || query->address - code->start >= code->size)
        return;
    if (sighting->time_ns <= query->time_ns) {
        if (!query->before || compare_times(sighting, query->before) > 0)
            query->before = sighting;
    } else if (!query->after || compare_times(query->after, sighting) > 0) {
        query->after = sighting;
    }
}

/* Of sightings that differ only in time, the two around the moment stand for all. */
static void consider_run(index_search *query, const tp_sighting *run, size_t count)
{
    size_t earlier = 0;
    for (size_t high = count; earlier < high; query->visits++) {
        size_t middle = earlier + (high - earlier) / 2;
        if (run[middle].time_ns <= query->time_ns)
            earlier = middle + 1;
        else
            high = middle;
    }
    if (earlier > 0)
        consider(query, &run[earlier - 1]);
    if (earlier < count)
        consider(query, &run[earlier]);
}

static tp_code *decide(const index_search *query)
{
    const tp_sighting *before = query->before;
    const tp_sighting *after = query->after;
    if (before && before->kind != TP_SEEN_UNLOADING)
        return before->code;
    if (after && (after->kind != TP_SEEN_LOADING ||
                  (uint64_t)after->time_ns - (uint64_t)query->time_ns < ANNOUNCEMENT_DELAY_NS))
        return after->code;
    /* At exit the runtime reports every method as unloaded, while threads still run them. */
    return before && !after ? before->code : NULL;
}

tp_code *tp_code_index_find(tp_code_index *index, uint32_t pid, uint64_t address, int64_t time_ns)
{
    index_search query = {.pid = pid, .address = address, .time_ns = time_ns};
    for (size_t end = count_up_to(index, pid, address); end > 0;) {
        const tp_sighting *last = &index->sightings.items[end - 1];
        if (last->code->pid != pid || last->reach <= address)
            break;
        consider_run(&query, &index->sightings.items[last->run_start], end - last->run_start);
        end = last->run_start;
    }
    for (size_t i = index->sorted_count; i < index->sightings.count; i++)
        consider(&query, &index->sightings.items[i]);
    index->visits += query.visits;
    return decide(&query);
}

tp_code *tp_code_index_preceding(tp_code_index *index, uint32_t pid, uint64_t address)
{
    size_t count = count_up_to(index, pid, address);
    tp_code *best = NULL;
    for (size_t i = count > 0 ? count - 1 : index->sorted_count; i < index->sightings.count;
         i = TP_MAX(i + 1, index->sorted_count)) {
        tp_code *code = index->sightings.items[i].code;
        if (code->pid == pid && code->start <= address && (!best || code->start > best->start))
            best = code;
    }
    return best;
}

tp_code *tp_code_index_following(tp_code_index *index, uint32_t pid, uint64_t address)
{
    size_t count = count_up_to(index, pid, address);
    tp_code *code = count < index->sorted_count ? index->sightings.items[count].code : NULL;
    return code && code->pid == pid ? code : NULL;
}
