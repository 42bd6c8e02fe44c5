#include "tool/record/page/page_recorder.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"
#include "tool/host/loop.h"
#include "tool/host/program.h"
#include "tool/record/page/page_thread.h"
#include "tool/target/browser/file_server.h"
#include "tool/target/browser/page.h"
#include "tool/write/nettrace_file.h"

enum {
    TURN_NS = 50 * TP_NS_PER_MS,
    PROFILE_PERIOD_NS = TP_NS_PER_S,
    SETTLE_BYTES = 4 << 20,
    LAST_PROFILE_ATTEMPTS = 8,
};

/* The text of agent.js, which the build embeds. */
extern const char tp_agent_script[];

typedef struct page_recorder {
    tp_page_recording *recording;
    tp_browser_page *page;
    tp_page_clock clock;
    tp_page_trace *trace;
    tp_buffer blocks;
    tp_nettrace_file file;
    uint64_t settled_bytes;
    TP_VEC(tp_page_thread *) threads;
} page_recorder;

static tp_page_thread *find_thread(const page_recorder *recorder, const char *session)
{
    TP_EACH (thread, recorder->threads)
        if (!(*thread)->has_ended && strcmp((*thread)->session, session) == 0)
            return *thread;
    return NULL;
}

/* The trace's time begins with the first tab, and not with the browser's own start. */
static void begin_trace(page_recorder *recorder)
{
    recorder->clock = (tp_page_clock){tp_now_ns(), tp_now_unix_ns(),
                                      TP_NS_PER_S / recorder->recording->sample_hz};
    recorder->trace = tp_page_trace_new(recorder->clock, tp_own_pid(), &recorder->blocks);
}

static void on_attached(void *self, tp_chromium *chromium, const char *session, bool is_worker,
                        const char *url)
{
    page_recorder *recorder = self;
    if (!recorder->trace)
        begin_trace(recorder);
    char *name = is_worker ? tp_format("Worker %s", tp_path_base(url)) : tp_strdup("Page");
    tp_page_thread *thread =
        tp_page_thread_new(chromium, session, name, recorder->trace, recorder->clock);
    TP_PUSH(recorder->threads, thread);
    free(name);
}

static void on_detached(void *self, const char *session)
{
    tp_page_thread *thread = find_thread(self, session);
    if (thread)
        tp_page_thread_end(thread);
}

static void on_event(void *self, const char *session, const char *method, const json_t *parameters)
{
    tp_page_thread *thread = find_thread(self, session);
    if (thread)
        tp_page_thread_on_event(thread, method, parameters);
}

static void request_profiles(page_recorder *recorder, bool is_last)
{
    TP_EACH (thread, recorder->threads)
        if (!(*thread)->has_ended && (is_last || (*thread)->awaited_profiles == 0))
            tp_page_thread_request_profile(*thread, is_last);
}

/* Threads deliver their samples late, so only a lone one is sure to have none that are older. */
static void write_blocks(page_recorder *recorder)
{
    size_t running = 0;
    TP_EACH (thread, recorder->threads)
        running += !(*thread)->has_ended;
    if (running == 1 && recorder->blocks.size > 0 &&
        recorder->file.bytes - recorder->settled_bytes > SETTLE_BYTES) {
        recorder->settled_bytes = recorder->file.bytes;
        tp_page_trace_settle(recorder->trace);
    }
    tp_page_trace_flush(recorder->trace);
    tp_nettrace_file_append(&recorder->file, &recorder->blocks);
}

static bool should_stop(const page_recorder *recorder)
{
    int64_t duration_ns = recorder->recording->duration_ns;
    return tp_page_has_ended(recorder->page) || tp_interrupt_take() != TP_INTERRUPT_NONE ||
           (recorder->trace && duration_ns > 0 &&
            tp_now_ns() - recorder->clock.start_ns >= duration_ns);
}

/* Until then no file is made, so a wrong address spoils no earlier trace. */
static bool await_page(page_recorder *recorder, tp_error *error)
{
    while (!tp_page_has_arrived(recorder->page)) {
        if (!tp_page_check(recorder->page, error))
            return false;
        if (should_stop(recorder))
            return tp_fail(error, TP_EXIT_UNREACHED, "%s: stopped before the page had arrived.",
                           recorder->recording->address);
        tp_loop_wait(TURN_NS);
    }
    return true;
}

static void record(page_recorder *recorder)
{
    int64_t requested_ns = tp_now_ns();
    while (!should_stop(recorder) && !recorder->file.failure) {
        tp_loop_wait(TURN_NS);
        write_blocks(recorder);
        if (tp_now_ns() - requested_ns >= PROFILE_PERIOD_NS) {
            requested_ns = tp_now_ns();
            request_profiles(recorder, false);
        }
        tp_log_progress("Recording: %s, %s",
                        tp_show_duration((double)(tp_now_ns() - recorder->clock.start_ns)).text,
                        tp_show_bytes((double)recorder->file.bytes).text);
    }
    tp_log_progress_end();
}

static bool awaits_profiles(const page_recorder *recorder)
{
    TP_EACH (thread, recorder->threads)
        if (!(*thread)->has_ended && (*thread)->awaited_profiles > 0)
            return !tp_page_has_ended(recorder->page);
    return false;
}

/* A thread answers between its tasks. The browser is about to close, so a long task is cut off. */
static void take_last_profiles(page_recorder *recorder)
{
    request_profiles(recorder, true);
    for (int attempt = 0; attempt < LAST_PROFILE_ATTEMPTS; attempt++) {
        int64_t deadline_ns = tp_now_ns() + PROFILE_PERIOD_NS;
        while (awaits_profiles(recorder) && tp_now_ns() < deadline_ns)
            tp_loop_wait(TURN_NS);
        if (!awaits_profiles(recorder) || tp_interrupt_take() != TP_INTERRUPT_NONE)
            break;
        TP_EACH (thread, recorder->threads) {
            if ((*thread)->has_ended || (*thread)->awaited_profiles == 0)
                continue;
            tp_chromium_send((*thread)->chromium, (*thread)->session, "Runtime.terminateExecution",
                             NULL);
            tp_page_thread_request_profile(*thread, true);
        }
    }
    if (awaits_profiles(recorder))
        (void)tp_page_trace_note(recorder->trace, TP_NOTE_NO_SCRIPT_PROFILE,
                                 "A tab or worker did not answer at the end, so its last task has "
                                 "no JavaScript or WebAssembly samples.");
}

static bool open_page(page_recorder *recorder, const char *url, tp_error *error)
{
    const tp_page_recording *recording = recorder->recording;
    tp_page_options options = {.url = url,
                               .headless = recording->headless,
                               .shows_console = recording->shows_console,
                               .script = tp_agent_script,
                               .listener = {recorder, on_attached, on_detached, on_event}};
    recorder->page = tp_page_open(&options, error);
    if (recorder->page)
        tp_log_note("Recording %s. %s Enter or Ctrl+C to stop.", url,
                    recording->headless ? "Press" : "Close the window, or press");
    return recorder->page != NULL;
}

static bool record_to_file(page_recorder *recorder, const char *url, tp_error *error)
{
    bool has_file =
        open_page(recorder, url, error) && await_page(recorder, error) &&
        tp_nettrace_file_create(&recorder->file, recorder->recording->path, NULL, error);
    if (has_file) {
        record(recorder);
        take_last_profiles(recorder);
    }
    TP_EACH (thread, recorder->threads)
        tp_page_thread_end(*thread);
    if (recorder->trace)
        tp_page_trace_end(recorder->trace, tp_now_ns());
    bool is_written =
        has_file && tp_nettrace_file_close(&recorder->file, &recorder->blocks, true, error);
    recorder->recording->bytes = recorder->file.bytes;
    tp_page_close(recorder->page);
    TP_EACH (thread, recorder->threads)
        tp_page_thread_free(*thread);
    TP_VEC_FREE(recorder->threads);
    tp_buffer_free(&recorder->blocks);
    return is_written;
}

bool tp_record_page(tp_page_recording *recording, tp_error *error)
{
    tp_file_server *server = NULL;
    if (!tp_page_is_url(recording->address)) {
        server = tp_file_server_open(recording->address, error);
        if (!server)
            return false;
    }
    char *url = server ? tp_file_server_url(server) : tp_strdup(recording->address);
    page_recorder recorder = {.recording = recording};
    tp_interrupt_watch(true);
    bool is_recorded = record_to_file(&recorder, url, error);
    tp_interrupt_unwatch();
    tp_file_server_close(server);
    free(url);
    return is_recorded;
}
