/* Runs every analysis of a trace, and what is built on their results. */
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/host/program.h"
#include "tool/model/folding.h"
#include "tool/query/call_tree.h"
#include "tool/query/counters.h"
#include "tool/query/highlights.h"
#include "tool/query/trust.h"
#include "tool/write/prometheus.h"

static void use_samples(tp_profile *profile, tp_highlight_finder *finder, const tp_trace *trace)
{
    tp_hot_line own = tp_hot_line_of(profile);
    tp_highlights highlights = tp_highlight_finder_finish(finder, profile, &own);
    (void)tp_profile_fold_plumbing(profile, 0);
    tp_calls calls = tp_call_tree(profile, 0);
    tp_calls callers = tp_caller_tree(profile, 0, 0);
    tp_notes notes = tp_trust_notes(trace, profile);
    if (profile->named_share < 0 || profile->named_share > 1)
        abort();
    tp_notes_free(&notes);
    TP_VEC_FREE(callers);
    TP_VEC_FREE(calls);
    tp_highlights_free(&highlights);
}

static void use_counters(tp_counters *counters)
{
    tp_series_list list = tp_counters_list(counters, false);
    tp_buffer page = {0};
    tp_prometheus_write(&page, &list, 0);
    tp_buffer_free(&page);
    TP_VEC_FREE(list);
}

/* A query reads files. Free the path. */
static char *save(const uint8_t *data, size_t size)
{
    char *folder = tp_folder_of_temporary_files();
    char *path = tp_format("%s/tracepipe-fuzz-%d.nettrace", folder, (int)tp_own_pid());
    FILE *file = tp_file_open(path, TP_FILE_CREATE_PRIVATE);
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    free(folder);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int64_t SLICES_NS[] = {0, TP_EVERY_EVENT, 1000000};
    char *path = save(data, size);
    const char *const twice[] = {path, path};
    tp_filter all = tp_filter_all();
    tp_query *query =
        tp_query_new(&(tp_selection){.paths = twice, .path_count = size % 5 == 0 ? 2 : 1}, &all);
    query->grouping.time_slice_ns = SLICES_NS[size % TP_COUNT_OF(SLICES_NS)];
    query->only_mine = size % 7 == 0;
    query->times_processes = true;
    const tp_result *samples =
        tp_query_measure(query, size % 2 ? &tp_measure_stock_time : &tp_measure_time, TP_STATE_ALL);
    tp_highlight_finder *finder = tp_highlight_finder_new(query);
    tp_counters *counters = tp_counters_new(&(tp_counters_options){.filter = all});
    tp_query_add_sink(query, tp_counters_sink(counters));

    tp_error error;
    if (tp_query_run(query, &error)) {
        use_samples(samples->profile, finder, query->trace);
        use_counters(counters);
    }
    tp_counters_free(counters);
    tp_highlight_finder_free(finder);
    tp_query_free(query);
    (void)tp_file_remove(path);
    free(path);
    return 0;
}
