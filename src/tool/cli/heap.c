#include "tool/cli/heap.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/heap_live.h"
#include "tool/read/gcdump.h"
#include "tool/read/heap_file.h"

static tp_heap_graph *take_now(const tp_args *args, tp_error *error)
{
    tp_target *target = tp_heap_open_target(args, error);
    if (!target)
        return NULL;
    tp_heap_graph *graph = tp_heap_take(target, &(tp_heap_request){0}, error);
    (void)tp_target_close(target);
    return graph;
}

static const char *name_of(const char *path)
{
    return path ? path : "the target's heap";
}

static tp_heap_graph *check_whole(const tp_args *args, const char *path, tp_heap_graph *graph,
                                  tp_error *error)
{
    if (!graph || !graph->defect)
        return graph;
    if (!tp_args_switch(args, "strict", false)) {
        tp_log_warning("%s: the snapshot is partial: %s.", path, graph->defect);
        return graph;
    }
    tp_error_set(error, TP_EXIT_FAILED,
                 "%s: the snapshot is partial: %s. Leave out --strict to use what is there.", path,
                 graph->defect);
    tp_heap_graph_free(graph);
    return NULL;
}

tp_heap_graph *tp_heap_load(const tp_args *args, const char *path, tp_error *error)
{
    tp_heap_graph *graph = path ? tp_heap_file_load(path, error) : take_now(args, error);
    return check_whole(args, name_of(path), graph, error);
}

tp_heap_graph *tp_heap_load_bytes(const tp_args *args, const char *path, const tp_buffer *gcdump,
                                  tp_error *error)
{
    tp_heap_graph *graph = tp_gcdump_read(tp_cursor_over(gcdump->bytes, gcdump->size), path, error);
    return check_whole(args, path, graph, error);
}

tp_snapshot tp_snapshot_of(const tp_heap_graph *graph, tp_heap_paths *paths)
{
    return (tp_snapshot){
        .summary = tp_heap_summary_of(graph, paths),
        .defect = graph->defect ? tp_intern_string(&paths->names, graph->defect) : NULL,
        .sampling = graph->sampling,
    };
}

bool tp_snapshot_load(tp_snapshot *snapshot, const tp_args *args, const char *path,
                      tp_heap_paths *paths, tp_error *error)
{
    tp_heap_graph *graph = tp_heap_load(args, path, error);
    if (!graph)
        return false;
    TP_VEC_FREE(graph->addresses); /* no report shows them, and the dominators need the room */
    *snapshot = tp_snapshot_of(graph, paths);
    tp_heap_graph_free(graph);
    return true;
}

tp_notes tp_snapshot_notes(const tp_snapshot *snapshot, const char *name)
{
    /* String literals and type objects need no root, so every heap has a little of this. */
    const double usual_unrooted_share = 0.05;
    const tp_heap_summary *summary = &snapshot->summary;
    double unrooted = tp_share((double)summary->unrooted_bytes, (double)summary->bytes);
    double unnamed = tp_share((double)summary->unnamed_bytes, (double)summary->bytes);
    tp_notes notes = {0};
    if (snapshot->defect)
        tp_notes_warn(&notes, "partial_snapshot",
                      "Objects are missing, since %s is partial: %s. Counts are a floor; retained "
                      "sizes and paths may be wrong.",
                      name, snapshot->defect);
    if (snapshot->sampling > 1)
        tp_notes_warn(&notes, "sampled_snapshot",
                      "Only about 1 object in %.1f is in %s. Figures are not scaled up.",
                      snapshot->sampling, name);
    if (unrooted > usual_unrooted_share)
        tp_notes_warn(&notes, "unrooted",
                      "%s of the bytes in %s are under " TP_HEAP_NO_ROOT
                      "; string literals and type objects need none.",
                      tp_show_share(unrooted).text, name);
    if (unnamed > 0)
        tp_notes_warn(&notes, "unnamed_types",
                      "%s of the bytes in %s have types that the runtime did not name.",
                      tp_show_share(unnamed).text, name);
    return notes;
}

void tp_snapshot_json(const tp_snapshot *snapshot, tp_json *json)
{
    tp_json_bool(json, "complete", !snapshot->defect);
    tp_json_string(json, "damage", snapshot->defect);
    tp_json_int(json, "objects", snapshot->summary.objects);
    tp_json_int(json, "bytes", snapshot->summary.bytes);
    tp_json_int(json, "placeholders", snapshot->summary.placeholders);
    tp_json_int(json, "unrooted_bytes", snapshot->summary.unrooted_bytes);
    tp_json_int(json, "unnamed_bytes", snapshot->summary.unnamed_bytes);
    tp_json_number(json, "sampling", snapshot->sampling);
    tp_notes notes = tp_snapshot_notes(snapshot, "the snapshot");
    tp_notes_json(&notes, json, "notes");
    tp_notes_free(&notes);
}

void tp_snapshot_print_caveats(const tp_snapshot *snapshot, const char *path)
{
    tp_notes notes = tp_snapshot_notes(snapshot, name_of(path));
    if (notes.count > 0)
        putchar('\n');
    TP_EACH (note, notes)
        tp_print_line("%s", note->text);
    tp_notes_free(&notes);
}

void tp_heap_print_path(tp_heap_paths *paths, uint32_t path)
{
    const char *steps[TP_HEAP_MAX_PATH_STEPS];
    size_t count = tp_heap_paths_describe(paths, path, steps);
    for (size_t i = 0; i < count; i++)
        tp_print_line("    %s%s", i > 0 ? "→ " : "", steps[i]);
}

void tp_heap_paths_json(tp_heap_paths *paths, const tp_heap_totals *totals, size_t limit,
                        tp_json *json, const char *key)
{
    tp_json_begin_array(json, key);
    for (size_t row = 0; row < TP_MIN(totals->count, limit); row++) {
        const tp_heap_total *total = &totals->items[row];
        const char *steps[TP_HEAP_MAX_PATH_STEPS];
        size_t count = tp_heap_paths_describe(paths, total->path, steps);
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "type", tp_heap_paths_name(paths, total->type));
        tp_json_int(json, "count", total->count);
        tp_json_int(json, "bytes", total->bytes);
        tp_json_int(json, "retained", total->retained);
        tp_json_begin_array(json, "path");
        for (size_t i = 0; i < count; i++)
            tp_json_string(json, NULL, steps[i]);
        tp_json_end_array(json);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

const char **tp_heap_main_roots(tp_heap_paths *paths, const tp_heap_totals *ranked)
{
    const char **roots = (const char **)tp_alloc(paths->names.entries.count, sizeof *roots);
    TP_EACH (total, *ranked) {
        const char *steps[TP_HEAP_MAX_PATH_STEPS];
        if (!roots[total->type] && tp_heap_paths_describe(paths, total->path, steps) > 0)
            roots[total->type] = steps[0];
    }
    return roots;
}
