#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/push_options.h"
#include "tool/cli/symbol_options.h"
#include "tool/write/profile_formats.h"

/* Grafana knows a profile by this name, with the types in the profile itself. */
static const struct {
    const char *measure;
    const char *name;
} SERIES[] = {
    {"cpu", "process_cpu"},      {"wall", "wall"},        {"alloc", "memory"},
    {"exceptions", "exception"}, {"contention", "mutex"}, {"waits", "block"},
};

static const char *series_name(const char *measure)
{
    for (size_t i = 0; i < TP_COUNT_OF(SERIES); i++)
        if (strcmp(SERIES[i].measure, measure) == 0)
            return SERIES[i].name;
    return NULL;
}

static void name_service(tp_series_labels *labels, const tp_query *query)
{
    TP_EACH (label, *labels)
        if (tp_text_starts_with(*label, TP_PYROSCOPE_SERVICE_LABEL "="))
            return;
    const char *name = query->processes.count ? query->processes.items[0].name : "";
    TP_PUSH(*labels, tp_format(TP_PYROSCOPE_SERVICE_LABEL "=%s", *name ? name : "unknown"));
}

static size_t add_series(tp_buffer *request, const tp_query *query, const tp_result *result,
                         const tp_series_labels *labels)
{
    const char *measure = tp_measure_name(result->measure, result->profile);
    if (result->profile->count == 0 || !series_name(measure))
        return 0;
    tp_buffer profile = {0};
    tp_pprof_encode(&profile, result->profile,
                    &(tp_export_info){.measure = measure,
                                      .pprof = result->measure->pprof,
                                      .start_unix_ns = query->trace->header.start_unix_ns,
                                      .span = tp_filter_clip(&query->filter, query->trace->span),
                                      .only_label = TP_LABEL_ROUTE});
    tp_pyroscope_add_series(request, series_name(measure), labels, tp_buffer_cursor(&profile));
    tp_buffer_free(&profile);
    return 1;
}

static bool push_file(const tp_args *args, const tp_pyroscope *server, const char *path,
                      tp_error *error)
{
    tp_series_labels labels = tp_args_series_labels(args);
    tp_input input;
    tp_input_open(&input, args, path);
    input.query->with_lines = true;
    TP_VEC(const tp_result *) results = {0};
    for (const tp_measure *const *measure = tp_measures; *measure; measure++)
        TP_PUSH(results,
                tp_input_measure(&input, *measure,
                                 *measure == &tp_measure_time ? TP_STATE_RUNNING : TP_STATE_ALL));
    tp_buffer request = {0};
    size_t count = 0;
    bool ok = tp_input_read(&input, error);
    if (ok) {
        name_service(&labels, input.query);
        TP_EACH (result, results)
            count += add_series(&request, input.query, *result, &labels);
        ok = count == 0 || tp_pyroscope_push(server, tp_buffer_cursor(&request), error);
    }
    if (ok)
        tp_log_note("Pushed %zu profile%s of %s.", count, tp_plural(count), path);
    tp_buffer_free(&request);
    TP_VEC_FREE(results);
    tp_input_close(&input);
    tp_paths_free(&labels);
    return ok;
}

static int run(const tp_args *args)
{
    if (!tp_args_has(args, "push"))
        tp_usage_error(args, "name the server, as in --url http://localhost:4040.");
    tp_pyroscope server = tp_args_pyroscope(args);
    tp_error error;
    bool ok = tp_pyroscope_check(&server, &error);
    TP_EACH (path, args->operands)
        ok = ok && push_file(args, &server, *path, &error);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_push = {
    .name = "push",
    .usage = "FILE... --url URL [OPTIONS]",
    .summary = "send a trace's profiles to Pyroscope",
    .details =
        "Sends CPU time, allocations, exceptions, lock waits and other waits, as far as each "
        "trace has them. The exit code is 1 if trying again later may work, and 2 if not.",
    .examples = {"tracepipe push app.nettrace --url http://localhost:4040 --label env=test"},
    .topic = TP_TOPIC_READ,
    .rank = 70,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {tp_push_options, tp_filter_options, tp_symbol_options, tp_input_options},
    .run = run,
};
