#include "tool/query/heap/summary.h"

#include "tool/base/text.h"
#include "tool/query/heap/dominators.h"

static void add(tp_heap_total *sum, const tp_heap_total *part, int sign)
{
    sum->type = part->type;
    sum->count += sign * part->count;
    sum->bytes += sign * part->bytes;
    sum->retained += sign * part->retained;
}

static bool is_empty(const tp_heap_total *total)
{
    return total->count == 0 && total->bytes == 0;
}

static tp_heap_totals empty_totals(size_t count)
{
    return (tp_heap_totals){tp_alloc(count, sizeof(tp_heap_total)), count, count};
}

static void total_by_path(tp_heap_summary *summary, const tp_heap_graph *graph,
                          tp_heap_paths *paths)
{
    tp_dominator_tree tree = tp_dominator_tree_of(graph);
    uint32_t *path_of = tp_heap_paths_assign(paths, graph);
    summary->by_path = empty_totals(paths->steps.count);

    /* For each type, where the subtree of its latest outermost instance ends. */
    uint32_t *covered_until = tp_alloc(paths->names.entries.count, sizeof *covered_until);
    for (uint32_t at = 0; at < graph->nodes.count; at++) {
        uint64_t bytes = tree.before[at + 1] - tree.before[at];
        if (bytes == 0) {
            summary->placeholders++;
            continue;
        }
        uint32_t path = path_of[tree.node[at]];
        tp_heap_total *total = &summary->by_path.items[path];
        total->path = path;
        total->type = paths->steps.items[path].name;
        total->count++;
        total->bytes += (int64_t)bytes;
        if (at >= covered_until[total->type]) {
            covered_until[total->type] = tree.end[at];
            total->retained += (int64_t)tp_dominator_retained(&tree, at);
        }
    }
    free(covered_until);
    free(path_of);
    tp_dominator_tree_free(&tree);
}

static bool is_unrooted(const tp_heap_paths *paths, uint32_t path)
{
    const tp_heap_step *first = &paths->steps.items[paths->steps.items[path].previous];
    return first->length == 1 &&
           strcmp(tp_heap_paths_name(paths, first->name), TP_HEAP_NO_ROOT) == 0;
}

/* The second spelling is the stock tools'. */
static bool is_unnamed(const char *type)
{
    return tp_text_starts_with(type, TP_HEAP_UNNAMED_PREFIX) ||
           tp_text_starts_with(type, "UNKNOWN 0x");
}

tp_heap_summary tp_heap_summary_of(const tp_heap_graph *graph, tp_heap_paths *paths)
{
    tp_heap_summary summary = {.objects = (int64_t)graph->nodes.count,
                               .bytes = (int64_t)graph->bytes};
    total_by_path(&summary, graph, paths);
    summary.by_type = empty_totals(paths->names.entries.count);
    TP_EACH (total, summary.by_path) {
        if (is_empty(total))
            continue;
        add(&summary.by_type.items[total->type], total, 1);
        if (is_unrooted(paths, total->path))
            summary.unrooted_bytes += total->bytes;
        if (is_unnamed(tp_heap_paths_name(paths, total->type)))
            summary.unnamed_bytes += total->bytes;
    }
    return summary;
}

static void add_all(tp_heap_totals *sums, const tp_heap_totals *parts, int sign)
{
    TP_EXTEND(*sums, parts->count);
    for (size_t i = 0; i < parts->count; i++) {
        if (!is_empty(&parts->items[i])) {
            add(&sums->items[i], &parts->items[i], sign);
            sums->items[i].path = parts->items[i].path;
        }
    }
}

tp_heap_summary tp_heap_summary_growth(const tp_heap_summary *before, const tp_heap_summary *after)
{
    tp_heap_summary growth = {
        .objects = after->objects - before->objects,
        .placeholders = after->placeholders - before->placeholders,
        .bytes = after->bytes - before->bytes,
        .unrooted_bytes = after->unrooted_bytes - before->unrooted_bytes,
        .unnamed_bytes = after->unnamed_bytes - before->unnamed_bytes,
    };
    add_all(&growth.by_type, &after->by_type, 1);
    add_all(&growth.by_type, &before->by_type, -1);
    add_all(&growth.by_path, &after->by_path, 1);
    add_all(&growth.by_path, &before->by_path, -1);
    return growth;
}

void tp_heap_summary_free(tp_heap_summary *summary)
{
    TP_VEC_FREE(summary->by_type);
    TP_VEC_FREE(summary->by_path);
}

static int compare_bytes(const void *left, const void *right)
{
    const tp_heap_total *a = left;
    const tp_heap_total *b = right;
    if (a->bytes != b->bytes)
        return TP_COMPARE(b->bytes, a->bytes);
    return a->type != b->type ? TP_COMPARE(a->type, b->type) : TP_COMPARE(a->path, b->path);
}

static int compare_retained(const void *left, const void *right)
{
    const tp_heap_total *a = left;
    const tp_heap_total *b = right;
    return a->retained != b->retained ? TP_COMPARE(b->retained, a->retained) : compare_bytes(a, b);
}

static int compare_counts(const void *left, const void *right)
{
    const tp_heap_total *a = left;
    const tp_heap_total *b = right;
    return a->count != b->count ? TP_COMPARE(b->count, a->count) : compare_bytes(a, b);
}

tp_heap_totals tp_heap_totals_ranked(const tp_heap_totals *totals, tp_heap_order order)
{
    static int (*const comparisons[])(const void *, const void *) = {
        [TP_HEAP_BY_RETAINED] = compare_retained,
        [TP_HEAP_BY_BYTES] = compare_bytes,
        [TP_HEAP_BY_COUNT] = compare_counts,
    };
    tp_heap_totals ranked = {0};
    TP_EACH (total, *totals)
        if (!is_empty(total))
            TP_PUSH(ranked, *total);
    TP_SORT(ranked, comparisons[order]);
    return ranked;
}
