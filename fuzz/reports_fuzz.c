/* Runs every analysis of a trace, and what is built on their results. */
#include "tool/query/call_tree.h"
#include "tool/query/counters.h"
#include "tool/query/samples.h"
#include "tool/query/survey.h"
#include "tool/read/reader.h"
#include "tool/write/prometheus.h"

static void use_samples(tp_samples *samples, tp_survey *survey, const tp_trace *trace)
{
    tp_profile *profile = tp_samples_profile(samples, (tp_samples_view){.states = TP_STATE_ALL});
    tp_highlights highlights = tp_survey_highlights(survey, trace, profile);
    tp_calls calls = tp_call_tree(profile, 0);
    tp_calls callers = tp_caller_tree(profile, 0, 0);
    if (profile->named_share < 0 || profile->named_share > 1)
        abort();
    TP_VEC_FREE(callers);
    TP_VEC_FREE(calls);
    tp_highlights_free(&highlights);
    tp_profile_free(profile);
}

static void use_counters(tp_counters *counters)
{
    tp_series_list list = tp_counters_list(counters, false);
    tp_buffer page = {0};
    tp_prometheus_write(&page, &list, 0);
    tp_buffer_free(&page);
    TP_VEC_FREE(list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int64_t SLICES_NS[] = {0, TP_EVERY_EVENT, 1000000};
    tp_tally_options options = {tp_code_map_new(), tp_filter_all(),
                                SLICES_NS[size % TP_COUNT_OF(SLICES_NS)]};
    tp_samples *samples = tp_samples_new(&options);
    if (size % 2)
        tp_samples_match_stock(samples);
    tp_survey *survey = tp_survey_new(&options);
    tp_counters *counters = tp_counters_new(&(tp_counters_options){.filter = options.filter});
    tp_sink sinks[3 + TP_SURVEY_SINKS] = {tp_code_map_sink(options.code), tp_samples_sink(samples),
                                          tp_counters_sink(counters)};
    tp_survey_sinks(survey, sinks + 3);

    tp_reader *reader = tp_reader_new(
        &(tp_reader_options){.name = "input", .sinks = sinks, .sink_count = TP_COUNT_OF(sinks)});
    tp_reader_push(reader, data, size);
    tp_error error;
    if (tp_reader_finish(reader, &error)) {
        use_samples(samples, survey, tp_reader_trace(reader));
        use_counters(counters);
    }
    tp_reader_free(reader);
    tp_counters_free(counters);
    tp_survey_free(survey);
    tp_samples_free(samples);
    tp_code_map_free(options.code);
    return 0;
}
