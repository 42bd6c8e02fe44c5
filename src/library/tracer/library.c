/* Starting and stopping the library, and the one poll function behind its service. */
#include "library/tracer/library.h"

#include <tracepipe/tracepipe.h>

#include "library/tracer/activity.h"
#include "library/tracer/builtin.h"
#include "library/tracer/commands.h"
#include "library/tracer/counter.h"
#include "library/tracer/options.h"
#include "library/tracer/perf_files.h"
#include "library/tracer/sampling.h"
#include "library/tracer/server.h"
#include "library/tracer/session.h"
#include "library/tracer/settings.h"
#include "library/tracer/slots.h"

enum {
    INHERITED_SUSPEND_TIMEOUT_MS = 5000
};

static enum {
    STOPPED,
    RUNNING,
    STOPPING
} state;
static bool has_started_before;
/* The platform started the library, and the program has yet to call tp_init(). */
static bool awaits_init;

bool tp_is_available(void)
{
    return true;
}

bool tp_library_is_running(void)
{
    return state == RUNNING;
}

/* The server goes first, so that a session which it starts or stops is served in the same round.
 * The sampler goes last, so that it is polled as soon as a session has started it. */
static uint64_t poll_everything(void)
{
    uint64_t due_ns[4];
    size_t count = 0;
    tp_settings_yield_to_dotnet();
    due_ns[count++] = state == RUNNING ? tp_server_poll() : TP_NEVER;
    due_ns[count++] = tp_counters_poll ? tp_counters_poll() : TP_NEVER;
    due_ns[count++] = tp_sessions_poll(state == STOPPING);
    due_ns[count++] = tp_sampling_poll();
    uint64_t earliest_ns = TP_NEVER;
    for (size_t at = 0; at < count; at++)
        earliest_ns = TP_MIN(earliest_ns, due_ns[at]);
    return earliest_ns;
}

static void release_everything(void)
{
    tp_perf_files_choose(0);
    tp_perf_files_set_folder(NULL);
    tp_builtins_remove();
    state = STOPPED;
    awaits_init = false;
    tp_os_notify();
}

static void forget_parent(void)
{
    tp_activity_forget_prefix();
    tp_sampling_forget();
    tp_sessions_forget();
    tp_server_close(false);
    release_everything();
}

/* Opens the ports, and returns how long a suspended start may wait. */
static uint64_t open_ports(const tp_init_options *options, bool beside_dotnet)
{
    tp_commands_new_cookie();
    if (!tp_setting_number("EnableDiagnostics", 16, 1) ||
        !tp_setting_number("EnableDiagnostics_IPC", 16, 1))
        return 0;
    tp_setting suspend = tp_setting_get("DefaultDiagnosticPortSuspend");
    bool suspends = TP_OS_LISTENS && !(suspend.is_inherited && beside_dotnet) &&
                    tp_setting_number("DefaultDiagnosticPortSuspend", 16, 0);
    if (TP_OS_LISTENS && !(options->flags & TP_INIT_NO_LISTEN))
        tp_server_listen_default(beside_dotnet, suspends);

    tp_setting ports =
        options->ports ? (tp_setting){options->ports, false} : tp_setting_get("DiagnosticPorts");
    if (ports.text && !(ports.is_inherited && beside_dotnet))
        tp_server_add_ports(ports.text);

    bool is_inherited = (ports.text && ports.is_inherited) || (suspends && suspend.is_inherited);
    uint32_t timeout_ms = options->suspend_timeout_ms;
    if (timeout_ms == 0)
        timeout_ms = tp_setting_number("SuspendTimeoutMs", 10,
                                       is_inherited ? INHERITED_SUSPEND_TIMEOUT_MS : 0);
    return timeout_ms ? tp_os_now_ns() + timeout_ms * TP_NS_PER_MS : TP_NEVER;
}

static void open_perf_files(bool beside_dotnet)
{
    tp_perf_files_set_folder(tp_setting_get("PerfMapJitDumpPath").text);
    /* .NET would write the same files. */
    if (!(tp_setting_get("PerfMapEnabled").is_inherited && beside_dotnet))
        tp_perf_files_choose(tp_perf_files_of_type(tp_setting_number("PerfMapEnabled", 16, 0)));
}

/* Enable callbacks have then run for every session that was waiting for the program to start. */
static void await_start(uint64_t deadline_ns)
{
    while (state == RUNNING && tp_server_is_suspended() && tp_os_now_ns() < deadline_ns &&
           tp_os_wait(deadline_ns))
        continue;
    for (unsigned slot = 0; slot < TP_MAX_SESSIONS; slot++) {
        if (tp_session_at(slot))
            tp_session_await_running(tp_session_at(slot)->id);
    }
}

static int start(const tp_init_options *options, uint64_t *resume_by_ns)
{
    static const tp_service service = {poll_everything, TP_OS_FORKS ? forget_parent : NULL,
                                       tp_shutdown};
    if (state != STOPPED)
        return -EALREADY;
    tp_settings_ignore(options->flags & TP_INIT_NO_ENVIRONMENT);
    if (TP_OS_HAS_TICKS)
        tp_os_choose_ticks(tp_setting_number("CycleCounter", 10, 1));
    tp_sampling_set_signal(options->sample_signal);
    int error = tp_builtins_add();
    if (!error)
        error = tp_os_service_start(&service);
    if (error) {
        tp_builtins_remove();
        return error;
    }
    state = RUNNING;
    bool beside_dotnet = tp_os_hosts_dotnet();
    if (TP_OS_HAS_FILES)
        open_perf_files(beside_dotnet);
    tp_settings_start_session(beside_dotnet, !has_started_before);
    has_started_before = true;
    *resume_by_ns = open_ports(options, beside_dotnet);
    return 0;
}

uint64_t tp_library_start_early(void)
{
    uint64_t resume_by_ns = 0;
    awaits_init = start(&(tp_init_options){0}, &resume_by_ns) == 0;
    return resume_by_ns;
}

static int init(const tp_init_options *options)
{
    if (awaits_init) {
        awaits_init = false;
        if (options->ports)
            tp_server_add_ports(options->ports);
        return 0;
    }
    uint64_t resume_by_ns = 0;
    int error = start(options, &resume_by_ns);
    if (!error)
        await_start(resume_by_ns);
    return error;
}

int tp_init(const tp_init_options *options)
{
    tp_init_options known;
    int error = tp_options_read(&known, sizeof known, options);
    if (error || (known.flags & ~(uint64_t)(TP_INIT_NO_ENVIRONMENT | TP_INIT_NO_LISTEN)))
        return error ? error : -EINVAL;
    tp_os_lock();
    error = init(&known);
    tp_os_unlock();
    return error;
}

/* Asks every session to stop, and tells whether all have ended. */
static bool stop_sessions(void)
{
    bool have_ended = true;
    for (uint64_t slots = tp_session_slots(); slots != 0;) {
        tp_session *session = tp_session_at(tp_take_slot(&slots));
        tp_session_ask_to_stop(session);
        have_ended &= session->phase == TP_SESSION_ENDED;
    }
    return have_ended;
}

static void stop(void)
{
    state = STOPPING;
    while (!stop_sessions() && tp_os_wait(TP_NEVER))
        continue;
    tp_os_service_stop();
    tp_server_close(true);
    while (tp_session_slots() != 0)
        tp_session_release(tp_session_at(tp_first_slot(tp_session_slots())));
    release_everything();
}

void tp_shutdown(void)
{
    if (tp_os_holds_lock())
        return; /* exit() from a signal handler that interrupted the library */
    tp_os_lock();
    if (state == RUNNING && !tp_os_is_service())
        stop();
    /* An exit must not cut short the shutdown that another thread has begun. */
    while (state == STOPPING && tp_os_wait(TP_NEVER))
        continue;
    tp_os_unlock();
}
