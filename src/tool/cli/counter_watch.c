#include "tool/cli/counter_watch.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/target_options.h"
#include "tool/record/counter_request.h"
#include "tool/record/live.h"
#include "tool/target/description.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SHORTEST_INTERVAL_NS = 100 * TP_NS_PER_MS,
    BUFFER_MB = 16,
    FIRST_RUNTIME_THAT_SHARES = 8,
    FIRST_READING_INTERVALS = 2, /* an observable counter needs two to show growth */
    SILENT_INTERVALS = 3,
    SILENCE_GRACE_S = 3,
};

const tp_option tp_watch_options[] = {
    {"counters", NULL, TP_OPTION_TEXT, "LIST",
     "Meters or EventSources, as Name[counter,...],Other; EventCounters\\Name skips the Meter "
     "[System.Runtime]"},
    {"refresh-interval", NULL, TP_OPTION_DURATION, "TIME", "between readings [1s]"},
    {"maxHistograms", NULL, TP_OPTION_COUNT, "N",
     "the most histograms that the target tracks [10]"},
    {"maxTimeSeries", NULL, TP_OPTION_COUNT, "N", "the most series that it tracks [1000]"},
    {"duration", NULL, TP_OPTION_DURATION, "TIME", "stop after this long"},
    {0},
};

typedef struct counter_run {
    const tp_counter_watcher *watcher;
    tp_counter_selection selection;
    tp_counter_request request;
    char client_id[sizeof "tracepipe-4294967295-18446744073709551615"];
    tp_feed feed;
    tp_sink sink;
    tp_counters *counters; /* of the runtime being watched */

    uint64_t readings;
    uint64_t readings_at_tick;
    uint64_t readings_shown;
    int64_t shown_ns;
    size_t problems_told;
    bool silence_told;
    tp_error failure; /* its code is TP_EXIT_OK until there is one */
} counter_run;

static void on_reading(void *self, const tp_series *counter, int64_t unix_ns)
{
    counter_run *state = self;
    state->readings++;
    if (state->watcher->on_reading)
        state->watcher->on_reading(state->watcher->self, counter, unix_ns);
}

static bool shares_meters(const tp_runtime *runtime)
{
    tp_ipc_process_info info;
    tp_error ignored;
    if (!tp_description_read(runtime, &info, &ignored))
        return false;
    bool shares =
        info.runtime_version && strtol(info.runtime_version, NULL, 10) >= FIRST_RUNTIME_THAT_SHARES;
    tp_ipc_process_info_free(&info);
    return shares;
}

/* One runtime at a time: the first, and after a page's reload the next. */
static bool on_join(void *self, tp_target *target, tp_session_group *group)
{
    (void)target;
    counter_run *state = self;
    if (state->feed.sink_count > 0) {
        tp_log_note("Leaving out process %" PRIu64
                    ": counters are of one process. To watch it, use -p.",
                    group->runtime->pid);
        return false;
    }
    tp_counter_request *request = &state->request;
    request->session_id =
        shares_meters(group->runtime) ? TP_SHARED_METRICS_SESSION : state->client_id;
    tp_provider_list_free(&state->feed.request.providers);
    if (!tp_counter_request_add(request, &state->feed.request.providers, &state->failure))
        return false;
    tp_counters_free(state->counters);
    state->problems_told = 0;
    state->counters = tp_counters_new(&(tp_counters_options){
        .filter = tp_filter_all(),
        .selection = &state->selection,
        .history = state->watcher->history,
        .session_id = request->session_id,
        .client_id = request->client_id,
        .interval_s = (double)request->interval_ns / TP_NS_PER_S,
        .self = state,
        .on_reading = on_reading,
    });
    state->sink = tp_counters_sink(state->counters);
    state->feed.sinks = &state->sink;
    state->feed.sink_count = 1;
    group->user = state;
    tp_session_group_add(group, &state->feed);
    return true;
}

static void on_leave(void *self, tp_session_group *group)
{
    counter_run *state = self;
    if (group->user)
        state->feed.sink_count = 0;
}

/* Each of --counters is checked alone, so that a misspelled one is not hidden by the rest. */
static void tell_silence(counter_run *state)
{
    if (state->silence_told)
        return;
    state->silence_told = true;
    TP_EACH (choice, state->selection.choices)
        if (!tp_counters_have(state->counters, choice))
            tp_log_warning("no counters have come from %s. Check the names in --counters; a "
                           "trimmed app also needs "
                           "EventSourceSupport and MetricsSupport set to true.",
                           choice->provider);
}

static void tell_problems(counter_run *state, const tp_live_status *status)
{
    for (const tp_counter_problem *problem;
         (problem = tp_counters_problem(state->counters, state->problems_told));
         state->problems_told++) {
        if (problem->is_fatal)
            tp_error_set(&state->failure, TP_EXIT_FAILED, "%s", problem->text);
        else
            tp_log_warning("%s", problem->text);
    }
    int64_t patience_ns =
        SILENT_INTERVALS * state->request.interval_ns + (int64_t)SILENCE_GRACE_S * TP_NS_PER_S;
    if (status->elapsed_ns > patience_ns)
        tell_silence(state);
}

static bool show_batch(counter_run *state, int64_t elapsed_ns)
{
    bool is_new = state->readings > state->readings_shown;
    state->readings_shown = state->readings;
    state->shown_ns = elapsed_ns;
    return !is_new || !state->watcher->on_batch ||
           state->watcher->on_batch(state->watcher->self, state->counters, elapsed_ns);
}

static bool on_tick(void *self, const tp_live_status *status)
{
    counter_run *state = self;
    if (!state->counters)
        return state->failure.code == TP_EXIT_OK;
    tell_problems(state, status);
    /* An interval's readings come in a burst, so a quiet tick marks their end. */
    bool is_quiet = state->readings == state->readings_at_tick;
    bool is_overdue = status->elapsed_ns - state->shown_ns > state->request.interval_ns;
    state->readings_at_tick = state->readings;
    bool goes_on = (!is_quiet && !is_overdue) || show_batch(state, status->elapsed_ns);
    return goes_on && state->failure.code == TP_EXIT_OK;
}

static void read_options(counter_run *state, const tp_args *args)
{
    tp_error error;
    tp_texts lists = tp_args_all(args, "counters");
    if (lists.count == 0)
        TP_PUSH(lists, "System.Runtime");
    TP_EACH (list, lists)
        if (!tp_counter_selection_parse(&state->selection, *list, &error))
            tp_usage_error(args, "%s", error.message);
    TP_VEC_FREE(lists);
    snprintf(state->client_id, sizeof state->client_id, "tracepipe-%u-%" PRIu64, tp_own_pid(),
             (uint64_t)tp_now_ns());
    state->request = (tp_counter_request){
        .selection = &state->selection,
        .interval_ns = tp_args_duration(args, "refresh-interval", TP_NS_PER_S),
        .max_histograms =
            (uint32_t)tp_args_count(args, "maxHistograms", 0, INT32_MAX, TP_DEFAULT_MAX_HISTOGRAMS),
        .max_series =
            (uint32_t)tp_args_count(args, "maxTimeSeries", 0, INT32_MAX, TP_DEFAULT_MAX_SERIES),
        .client_id = state->client_id,
    };
    if (state->request.interval_ns < SHORTEST_INTERVAL_NS ||
        state->request.interval_ns / TP_NS_PER_MS > INT32_MAX)
        tp_usage_error(args, "--refresh-interval takes from 100ms to 24 days.");
}

static bool run_session(counter_run *state, const tp_args *args, tp_target *target, tp_error *error)
{
    tp_live live = {.duration_ns = tp_args_duration(args, "duration", 0),
                    .needs_description = true,
                    .is_continuous = true,
                    .self = state,
                    .join = on_join,
                    .leave = on_leave,
                    .tick = on_tick};
    bool ok = tp_live_run(target, &live, error);
    if (state->counters) {
        tell_problems(state, &live.status);
        show_batch(state, live.status.elapsed_ns);
        uint64_t lost = tp_counters_lost_events(state->counters);
        if (lost > 0)
            tp_log_warning("%s events were lost, so some readings are missing.",
                           tp_show_count(lost).text);
    }
    if (state->failure.code != TP_EXIT_OK) {
        *error = state->failure;
        return false;
    }
    if (ok && state->counters &&
        live.status.elapsed_ns > FIRST_READING_INTERVALS * state->request.interval_ns)
        tell_silence(state);
    else if (ok && state->readings == 0)
        tp_log_warning("no counters came. The first are due after one or two intervals.");
    return ok;
}

int tp_watch_counters(const tp_args *args, const tp_counter_watcher *watcher)
{
    counter_run state = {.watcher = watcher, .feed.request.buffer_mb = BUFFER_MB};
    read_options(&state, args);
    tp_target_options options = tp_args_target(args);
    options.bridge.start = TP_PAGE_RUNNING;
    tp_error error;
    tp_target *target = tp_target_open(&options, &error);
    bool begun =
        target && (!watcher->begin || watcher->begin(watcher->self, target->title, &error));
    bool ok = begun && run_session(&state, args, target, &error);
    tp_error ending;
    if (begun && watcher->end && !watcher->end(watcher->self, ok ? &error : &ending))
        ok = false;
    tp_counters_free(state.counters);
    tp_provider_list_free(&state.feed.request.providers);
    tp_counter_selection_free(&state.selection);
    return target ? tp_target_conclude(target, ok ? NULL : &error) : tp_error_report(&error);
}
