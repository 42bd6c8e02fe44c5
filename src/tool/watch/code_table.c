#include "tool/watch/code_table.h"

void tp_code_table_free(tp_code_table *table)
{
    TP_VEC_FREE(table->ranges);
    tp_map_free(&table->unsorted_starts);
}

void tp_code_table_add(tp_code_table *table, tp_code_range range)
{
    range.size = TP_MIN(range.size, UINT64_MAX - range.start);
    *tp_map_at(&table->unsorted_starts, range.start) = table->ranges.count;
    TP_PUSH(table->ranges, range);
}

static int compare_ranges(const void *left, const void *right)
{
    const tp_code_range *a = left;
    const tp_code_range *b = right;
    return a->start != b->start ? TP_COMPARE(a->start, b->start) : TP_COMPARE(a->reach, b->reach);
}

static void compute_reach(tp_code_table *table)
{
    uint64_t reach = 0;
    TP_EACH (range, table->ranges)
        range->reach = reach = TP_MAX(reach, range->start + range->size);
}

/* Sorts the new ranges and merges them in from the top, which costs less than sorting them all. */
static void sort(tp_code_table *table)
{
    size_t added = table->ranges.count - table->sorted;
    if (added == 0)
        return;
    tp_code_range *ranges = table->ranges.items;
    tp_code_range *tail = tp_alloc(added, sizeof *tail);
    for (size_t i = 0; i < added; i++) {
        tail[i] = ranges[table->sorted + i];
        tail[i].reach = i; /* keeps equal starts in the order of their coming */
    }
    qsort(tail, added, sizeof *tail, compare_ranges);
    for (size_t old = table->sorted; added > 0;) {
        size_t to = old + added - 1;
        bool takes_old = old > 0 && ranges[old - 1].start > tail[added - 1].start;
        ranges[to] = takes_old ? ranges[--old] : tail[--added];
    }
    free(tail);
    table->sorted = table->ranges.count;
    tp_map_free(&table->unsorted_starts);
    table->unsorted_starts = (tp_map){0};
    compute_reach(table);
}

/* The number of sorted ranges that start at or below `address`. */
static size_t count_up_to(const tp_code_table *table, uint64_t address)
{
    size_t low = 0;
    for (size_t high = table->sorted; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

tp_code_range *tp_code_table_latest(tp_code_table *table, uint64_t start)
{
    const uint64_t *index = tp_map_find(&table->unsorted_starts, start);
    size_t count = index ? *index + 1 : count_up_to(table, start);
    return count && table->ranges.items[count - 1].start == start ? &table->ranges.items[count - 1]
                                                                  : NULL;
}

void tp_code_table_unload(tp_code_table *table, tp_code_range *range, int64_t time_ns)
{
    range->unload_ns = TP_MIN(range->unload_ns, time_ns);
    table->has_unloaded = true;
}

bool tp_code_table_visit(tp_code_table *table, uint64_t first, uint64_t last,
                         void (*visit)(void *self, const tp_code_range *range), void *self)
{
    sort(table);
    bool found = false;
    for (size_t i = count_up_to(table, last); i > 0 && table->ranges.items[i - 1].reach > first;
         i--) {
        const tp_code_range *range = &table->ranges.items[i - 1];
        if (range->size && range->start + range->size > first) {
            visit(self, range);
            found = true;
        }
    }
    return found;
}

const tp_code_range *tp_code_table_preceding(tp_code_table *table, uint64_t address)
{
    sort(table);
    size_t count = count_up_to(table, address);
    return count ? &table->ranges.items[count - 1] : NULL;
}

void tp_code_table_forget(tp_code_table *table, int64_t time_ns, tp_payload_store *store)
{
    sort(table);
    if (!table->has_unloaded)
        return;
    table->has_unloaded = false;
    size_t kept = 0;
    TP_EACH (range, table->ranges) {
        if (range->unload_ns >= time_ns) {
            table->has_unloaded |= range->unload_ns != INT64_MAX;
            table->ranges.items[kept++] = *range;
        } else {
            tp_payload_store_remove(store, range->name);
            tp_payload_store_remove(store, range->il_map);
        }
    }
    table->sorted = table->ranges.count = kept;
    compute_reach(table);
}
