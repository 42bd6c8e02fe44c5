#include "tool/record/pool_warmup.h"

#include "common/clr_events.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/procfs.h"
#include "tool/target/description.h"

#define COUNTERS_PROVIDER "System.Runtime"
/* The first reading is due after the interval's whole seconds, so this one is taken at once. */
#define COUNTERS_ARGUMENTS "EventCounterIntervalSec=999e-3"

/* No reading ever comes from a program that has turned EventSource off. */
static const int64_t reading_patience_ns = 5LL * TP_NS_PER_S;

static bool has_thread(tp_pid pid, const char *name_prefix)
{
    tp_thread_ids threads = {0};
    tp_procfs_threads((uint32_t)pid, &threads);
    bool has = false;
    TP_EACH (thread, threads) {
        char name[TP_THREAD_NAME_BYTES];
        tp_procfs_thread_name((uint32_t)pid, *thread, name);
        has |= tp_text_starts_with(name, name_prefix);
    }
    TP_VEC_FREE(threads);
    return has;
}

static bool has_variable(tp_pid pid, const char *name)
{
    char *value = tp_process_getenv(pid, name);
    bool has = value != NULL;
    free(value);
    return has;
}

bool tp_runtime_waits_at_start_up(tp_pid pid)
{
    return (has_variable(pid, "DOTNET_DefaultDiagnosticPortSuspend") ||
            has_variable(pid, "DOTNET_DiagnosticPorts")) &&
           !has_thread(pid, ".NET Finalizer");
}

/* Where counters are polled already, our interval would replace that of their listener for good.
 * A runtime that waits turns its meters on before it runs the program, and would give no reading.
 */
static bool needs_warmup(tp_pid pid)
{
    return has_thread(pid, ".NET ") && !has_thread(pid, ".NET Counter") &&
           !tp_runtime_waits_at_start_up(pid);
}

static void on_event(void *self, const tp_event *event)
{
    ((tp_pool_warmup *)self)->has_reading |= strcmp(event->schema->name, "EventCounters") == 0;
}

static void start_session(tp_pool_warmup *warmup, tp_runtime *runtime)
{
    tp_provider_config provider = {.name = COUNTERS_PROVIDER,
                                   .arguments = COUNTERS_ARGUMENTS,
                                   .level = TP_PROVIDER_LEVEL_INFO};
    tp_sink sink = {.self = warmup, .event = on_event};
    tp_feed feed = {
        .request = {.buffer_mb = 1, .providers = {&provider, 1}}, .sinks = &sink, .sink_count = 1};
    warmup->session = tp_remote_session_new(runtime, &feed);
    warmup->deadline_ns = tp_now_ns() + reading_patience_ns;
    tp_remote_session_start(warmup->session);
}

bool tp_pool_warmup_advance(tp_pool_warmup *warmup, tp_runtime *runtime, const tp_feed *feed)
{
    bool is_attached = runtime->os_pid && runtime->socket_path;
    if (!is_attached || !tp_provider_list_find(&feed->request.providers, TP_METRICS_PROVIDER))
        return true;
    /* A runtime that has only just started has named its first thread once it answers. */
    if (!warmup->has_asked)
        tp_description_request(runtime);
    warmup->has_asked = true;
    if (runtime->description.is_pending)
        return false;
    if (!warmup->is_decided && !runtime->description.failure && needs_warmup(runtime->os_pid))
        start_session(warmup, runtime);
    warmup->is_decided = true;

    tp_remote_session *session = warmup->session;
    if (session && session->state == TP_SESSION_STREAMING &&
        (warmup->has_reading || tp_now_ns() > warmup->deadline_ns))
        tp_remote_session_stop(session);
    return !session || session->state == TP_SESSION_ENDED;
}
