#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"
#include "tool/host/loop.h"
#include "tool/host/queued_stream.h"
#include "tool/host/signals.h"
#include "tool/serve/metrics_server.h"
#include "tool/watch/targets.h"

static const int64_t tick_period_ns = 100LL * TP_NS_PER_MS;
/* Waking is much of our cost. Only stalled requests and the runtime sampler's bursts need haste. */
static const int64_t slow_tick_period_ns = 250LL * TP_NS_PER_MS;
static const int64_t housekeeping_period_ns = 500LL * TP_NS_PER_MS;
/* How long a stop waits for a target that hangs, and then for a server that does. */
static const int64_t patience_ns = 5LL * TP_NS_PER_S;

static const tp_rule SIGNAL_RULE = {.kind = TP_RULE_SIGNAL, .text = "SIGUSR1"};

typedef struct watch_run {
    tp_watcher watcher;
    tp_watch_targets targets;
    tp_metrics_server *metrics; /* or NULL */
    int64_t end_ns;             /* of the duration, or INT64_MAX */
    int64_t letting_go_ns;      /* when the stop or the suspension began; else 0 */
    int64_t next_tick_ns;
    int64_t next_housekeeping_ns;
} watch_run;

static void on_chunk_finished(void *self, const tp_stored_chunk *chunk)
{
    tp_watcher *watcher = self;
    tp_incidents_add_chunk(&watcher->incidents, chunk);
    TP_EACH (pushed, watcher->pushed)
        if (pushed->process == chunk->process)
            tp_push_queue_add(&watcher->pushes, chunk, &pushed->labels, pushed->symbols);
}

static void forget_ended_processes(tp_watcher *watcher)
{
    size_t kept = 0;
    TP_EACH (pushed, watcher->pushed) {
        if (!pushed->has_ended ||
            tp_chunk_store_has_pending(&watcher->chunks, pushed->process, INT64_MAX)) {
            watcher->pushed.items[kept++] = *pushed;
        } else {
            tp_paths_free(&pushed->labels);
            free(pushed->symbols);
        }
    }
    watcher->pushed.count = kept;
}

static void keep_house(watch_run *run)
{
    tp_watcher *watcher = &run->watcher;
    run->next_housekeeping_ns = tp_now_ns() + housekeeping_period_ns;
    tp_chunk_store_trim(&watcher->chunks);
    forget_ended_processes(watcher);
    if (!run->metrics)
        return;
    tp_buffer page = {0};
    tp_watcher_write_metrics(watcher, &page);
    tp_metrics_server_publish(run->metrics, page);
}

static void advance_outputs(watch_run *run)
{
    tp_incidents_advance(&run->watcher.incidents);
    tp_push_queue_advance(&run->watcher.pushes);
    if (tp_now_ns() >= run->next_housekeeping_ns)
        keep_house(run);
}

static void tick(watch_run *run)
{
    bool is_steady = !run->watcher.settings->plan->requests && !run->letting_go_ns &&
                     !run->watcher.uses_runtime_sampler;
    run->next_tick_ns = tp_now_ns() + (is_steady ? slow_tick_period_ns : tick_period_ns);
    bool is_asked = tp_signals_take_request();
    TP_EACH (process, run->watcher.processes) {
        tp_watched_process_advance(*process);
        if (is_asked)
            tp_watched_process_fire(*process, &SIGNAL_RULE, "somebody asked for it");
    }
}

/* A runtime cannot exit while its events go unread, so Ctrl+Z first lets go of them all. */
static void take_suspension(watch_run *run, bool is_overdue)
{
    if (!tp_watch_targets_pause(&run->targets, true) && !is_overdue)
        return;
    tp_watch_targets_lend_ports(&run->targets, true);
    tp_signals_defer_suspension(false);
    tp_signals_defer_suspension(true);
    tp_watch_targets_lend_ports(&run->targets, false);
    tp_watch_targets_pause(&run->targets, false);
    run->letting_go_ns = 0;
}

static void take_requests_to_stop(watch_run *run)
{
    int64_t now_ns = tp_now_ns();
    bool is_signalled = tp_interrupt_take() == TP_INTERRUPT_SIGNAL;
    bool is_overdue = run->letting_go_ns && now_ns - run->letting_go_ns > patience_ns;
    if (is_overdue || (is_signalled && run->targets.is_stopping)) {
        tp_watch_targets_abandon(&run->targets);
        tp_watch_targets_advance(&run->targets);
    }
    if (is_signalled || now_ns >= run->end_ns)
        tp_watch_targets_stop(&run->targets);
    bool suspends = !run->targets.is_stopping && tp_signals_want_suspension();
    if (!run->letting_go_ns && (suspends || run->targets.is_stopping))
        run->letting_go_ns = now_ns;
    if (suspends)
        take_suspension(run, is_overdue);
}

static void record(watch_run *run)
{
    /* A command that shares our terminal is suspended with us, and could not end a session. */
    bool defers_suspension = !run->watcher.settings->target.show_child_io;
    tp_signals_defer_suspension(defers_suspension);
    for (; tp_watch_targets_advance(&run->targets); take_requests_to_stop(run)) {
        if (tp_now_ns() >= run->next_tick_ns)
            tick(run);
        advance_outputs(run);
        tp_loop_wait(run->next_tick_ns - tp_now_ns());
    }
    tp_signals_defer_suspension(false);
}

/* The last chunks are compressed, reported on and pushed. A signal gives up the last two. */
static void finish_outputs(watch_run *run)
{
    tp_watcher *watcher = &run->watcher;
    int64_t push_deadline_ns = tp_now_ns() + patience_ns;
    uint64_t sent_count = watcher->pushes.sent_count;
    tp_push_queue_close(&watcher->pushes);
    for (bool is_hurried = false;; tp_loop_wait(tick_period_ns)) {
        is_hurried |= tp_interrupt_take() == TP_INTERRUPT_SIGNAL;
        if (sent_count != watcher->pushes.sent_count)
            push_deadline_ns = tp_now_ns() + patience_ns;
        sent_count = watcher->pushes.sent_count;
        if (is_hurried || tp_now_ns() > push_deadline_ns)
            tp_push_queue_abandon(&watcher->pushes);
        if (is_hurried)
            tp_incidents_abandon(&watcher->incidents);
        advance_outputs(run);
        if (tp_chunk_store_is_idle(&watcher->chunks) &&
            tp_incidents_are_idle(&watcher->incidents) && tp_push_queue_is_idle(&watcher->pushes))
            break;
    }
    keep_house(run);
}

static void describe_outcome(const tp_watcher *watcher)
{
    const tp_chunk_losses *losses = &watcher->losses;
    uint64_t chunks = watcher->chunks.written_count;
    uint64_t lost = losses->dropped_events + losses->dropped_samples + losses->unwritten_events;
    if (lost)
        tp_log_warning("%s events and samples were lost. Each chunk shows its own.",
                       tp_show_count(lost).text);
    if (watcher->pushes.dropped_count)
        tp_log_warning("%s chunk%s could not be pushed.",
                       tp_show_count(watcher->pushes.dropped_count).text,
                       tp_plural(watcher->pushes.dropped_count));
    if (chunks)
        tp_log_note("Wrote %s chunk%s. Next: tracepipe report %s", tp_show_count(chunks).text,
                    tp_plural(chunks), watcher->folder.chunks);
}

static void open_outputs(tp_watcher *watcher)
{
    const tp_watch_settings *settings = watcher->settings;
    watcher->scrubber = settings->scrubs ? tp_scrubber_new() : NULL;
    watcher->pushes.options = settings->push_options;
    tp_chunk_store_open(&watcher->chunks,
                        &(tp_chunk_store_options){.folder = &watcher->folder,
                                                  .keep_ns = settings->keep_ns,
                                                  .keep_bytes = settings->keep_bytes,
                                                  .compresses = settings->compresses,
                                                  .self = watcher,
                                                  .finished = on_chunk_finished});
    tp_incidents_open(&watcher->incidents,
                      &(tp_incidents_options){.folder = &watcher->folder,
                                              .chunks = &watcher->chunks,
                                              .before_ns = settings->before_ns,
                                              .after_ns = settings->after_ns,
                                              .keep_count = settings->keep_incidents,
                                              .keep_bytes = settings->keep_incident_bytes,
                                              .report_options = settings->report_options,
                                              .scrubs = settings->scrubs});
}

static void close_outputs(tp_watcher *watcher)
{
    tp_incidents_free(&watcher->incidents);
    tp_chunk_store_free(&watcher->chunks);
    tp_scrubber_free(watcher->scrubber);
    TP_VEC_FREE(watcher->processes);
    TP_VEC_FREE(watcher->pushed);
}

static bool open_metrics(watch_run *run, tp_error *error)
{
    const char *address = run->watcher.settings->metrics_address;
    run->metrics = address ? tp_metrics_server_open(address, error) : NULL;
    if (!run->metrics)
        return !address;
    keep_house(run);
    tp_log_note("Serving its own metrics on http://%s/metrics",
                tp_metrics_server_authority(run->metrics));
    return true;
}

/* The target comes first: a command must be made before we have threads or catch signals. */
static bool run_in_folder(watch_run *run, tp_error *error)
{
    tp_watcher *watcher = &run->watcher;
    if (!tp_watch_targets_open(&run->targets, error))
        return false;
    tp_queue_standard_streams();
    tp_interrupt_watch(false);
    tp_signals_catch_request();
    open_outputs(watcher);
    bool ok = open_metrics(run, error);
    if (!ok)
        tp_watch_targets_stop(&run->targets);
    record(run);
    finish_outputs(run);
    describe_outcome(watcher);
    tp_queued_streams_hurry();
    if (run->metrics)
        tp_metrics_server_close(run->metrics);
    close_outputs(watcher);
    tp_interrupt_unwatch();
    if (ok && run->targets.failure.code)
        *error = run->targets.failure;
    return ok && !run->targets.failure.code;
}

bool tp_watch(const tp_watch_settings *settings, int *command_exit_code, tp_error *error)
{
    watch_run run = {.watcher = {.settings = settings},
                     .end_ns =
                         settings->duration_ns ? tp_now_ns() + settings->duration_ns : INT64_MAX};
    run.targets.watcher = &run.watcher;
    bool ok = tp_watch_folder_open(&run.watcher.folder, settings->folder, error) &&
              run_in_folder(&run, error);
    *command_exit_code = run.targets.command_exit_code;
    tp_watch_targets_free(&run.targets);
    tp_watch_folder_close(&run.watcher.folder);
    return ok;
}
