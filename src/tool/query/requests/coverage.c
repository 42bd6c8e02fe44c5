#include "tool/query/requests/coverage.h"

#include "tool/base/units.h"

static void note_count(tp_notes *notes, const char *key, uint64_t count, const char *rest)
{
    if (count > 0)
        tp_notes_warn(notes, key, "%s request%s %s", tp_show_count(count).text, tp_plural(count),
                      rest);
}

void tp_coverage_note_requests(const tp_request_coverage *coverage, tp_notes *notes)
{
    note_count(notes, "requests_begun_before", coverage->begun_before,
               "began before the recording. Those are left out.");
    note_count(notes, "requests_unfinished", coverage->unfinished,
               "had not ended when the recording did. Those are listed among the slowest, but are "
               "in no route's figures.");
    note_count(notes, "requests_broken", coverage->broken,
               "lost the end, or shared an id with another. Those are left out. Ids repeat while "
               "another tool records Kestrel's events.");
    note_count(notes, "requests_overlap_loss", coverage->overlap_loss,
               "ran while events were lost, so some of that time may be of another kind.");
    note_count(notes, "requests_without_id", coverage->without_id,
               "had no activity id. Those cannot be followed. Record with --requests.");
    note_count(
        notes, "requests_without_outcome", coverage->without_outcome,
        "came with no status or trace id, and the route is guessed from the path. That happens "
        "without --requests, or when another tool sets DiagnosticSource's arguments.");
    if (coverage->started > 0 && !coverage->has_activities)
        tp_notes_warn(
            notes, "no_activity_events",
            "The trace does not say which thread worked for which request, so time outside "
            "calls is unknown. Either it was recorded without --requests, or the runtime "
            "lacks keyword 0x40000 of " TP_TASKS_PROVIDER ".");
    else if (coverage->started > 0 && !coverage->has_switches)
        tp_notes_warn(notes, "no_context_switches",
                      "Without the OS sampler, time on a thread is unknown: running, waiting for a "
                      "CPU and sleeping look alike. `tracepipe doctor` tells whether it can run.");
    if (coverage->cut_steps > 0)
        tp_notes_warn(notes, "steps_cut", "%s steps of very long requests are not listed.",
                      tp_show_count(coverage->cut_steps).text);
    if (coverage->merged_names > 0)
        tp_notes_warn(notes, "names_merged",
                      "There are too many different routes or calls, so the later ones are counted "
                      "together as others.");
}

void tp_coverage_note_rest(const tp_request_coverage *coverage, tp_own_session session,
                           tp_notes *notes)
{
    static const struct {
        const char *key;
        const char *missing;
    } SESSIONS[TP_OWN_SESSIONS] = {
        [TP_OWN_SESSION_WAITS] = {"waits_sampled", "the lines of blocking waits"},
        [TP_OWN_SESSION_AWAITS] = {"awaits_sampled", "the lines of awaits, and async callers,"},
        [TP_OWN_SESSION_QUEUE] = {"queue_sampled", "the thread pool's work items"},
    };
    if (coverage->rested_ns[session] > 0 && SESSIONS[session].key)
        tp_notes_warn(notes, SESSIONS[session].key,
                      "To keep the cost down, %s were not recorded for %s. `collect --requests "
                      "--awaits always` records them all.",
                      SESSIONS[session].missing,
                      tp_show_duration((double)coverage->rested_ns[session]).text);
}

void tp_coverage_note_queueing(const tp_request_tracker *tracker, tp_notes *notes)
{
    int64_t starved_ns = tp_request_tracker_pool(tracker)->starved_ns;
    if (starved_ns > 0)
        tp_notes_warn(notes, "starved",
                      "The thread pool was starved for %s: see the view `threadpool`. %s",
                      tp_show_duration((double)starved_ns).text, TP_QUEUEING_SENTENCE);
}

void tp_coverage_note_waits(const tp_request_report *report, bool is_about_blocking,
                            tp_notes *notes)
{
    const tp_request_tracker *tracker = report->tracker;
    const tp_request_coverage *coverage = &tracker->coverage;
    if (tp_step_sites_have_inlined_handler(&tracker->sites))
        tp_notes_explain(notes, "inlined_handler",
                         "A lambda_method is code that ASP.NET Core generated for a route. The JIT "
                         "inlined the route's short handler into it, so look for the line there.");
    if (report->has_guessed_lines)
        tp_notes_explain(
            notes, "blocking_sampled",
            "Thread.Sleep and native calls have no event, so their lines come from stacks "
            "that were taken now and then. A route's time in them is measured, but "
            "its split between lines, and their counts, are estimates.");
    tp_coverage_note_rest(coverage, TP_OWN_SESSION_WAITS, notes);
    tp_coverage_note_rest(coverage, TP_OWN_SESSION_AWAITS, notes);
    if (is_about_blocking && !coverage->has_wait_events)
        tp_notes_explain(
            notes, "no_wait_events",
            coverage->has_session[TP_OWN_SESSION_WAITS]
                ? "The runtime reported no blocking waits. Before .NET 9 it has no such "
                  "event, so lines come from --requests, or from stacks taken in a stall."
                : "Blocking waits were not recorded. The default recording has them.");
    if (coverage->started > 0 && !coverage->has_await_events &&
        !coverage->has_session[TP_OWN_SESSION_AWAITS])
        tp_notes_explain(notes, "no_await_events", "The lines of awaits were not recorded.");
}
