#include "tool/record/perf/record.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/process.h"
#include "tool/record/live.h"
#include "tool/record/perf/attached_dump.h"
#include "tool/record/perf/folder.h"
#include "tool/record/plan.h"
#include "tool/write/nettrace.h"

/* Modules, methods and IL maps; for inlines also method details, types and rich debug info. */
#define PLAIN_PROVIDERS TP_RUNTIME_PROVIDER ":0x20018:5"
#define INLINE_PROVIDERS TP_RUNTIME_PROVIDER ":0x40000A0018:5," TP_PRIVATE_PROVIDER ":0x40000:5"

typedef struct perf_session {
    const tp_perf_recording *recording;
    tp_target *target;
    char *folder;
    tp_perf_recorder perf;
    int64_t start_ns;               /* of perf; 0 until then */
    const tp_session_group *listed; /* an attached runtime, whose code is being listed */
    tp_attached_dump dump;
    tp_error failure; /* its code is 0 while there is none */
} perf_session;

static bool start_perf(perf_session *self, pid_t pid)
{
    const tp_perf_recording *recording = self->recording;
    bool started = tp_perf_recorder_start(&self->perf, pid, &recording->sampling, recording->output,
                                          &self->failure);
    self->start_ns = tp_now_ns();
    if (started)
        tp_log_note("Recording to %s. Press Enter or Ctrl+C to stop.", recording->output);
    return started;
}

static void add_feed(tp_session_group *group, tp_feed feed)
{
    tp_sink sink = tp_rewriter_add_source(group->user);
    feed.sinks = &sink;
    feed.sink_count = 1;
    tp_session_group_add(group, &feed);
    tp_provider_list_free(&feed.request.providers);
}

static bool join(void *context, tp_target *target, tp_session_group *group)
{
    perf_session *self = context;
    tp_runtime *runtime = group->runtime;
    bool attached = target->kind != TP_TARGET_COMMAND;
    if (attached && (self->listed || self->start_ns))
        return false;
    if (attached && !runtime->os_pid)
        return tp_fail(&self->failure, TP_EXIT_UNSUPPORTED,
                       "perf cannot see this runtime, as it is no process on this machine. Use "
                       "`tracepipe collect`.");
    if (attached)
        tp_perf_folder_retire(self->recording->output);
    char *path = tp_format("%s/%d.nettrace", self->folder, (int)runtime->pid);
    group->user = tp_rewriter_open(&(tp_rewriter_options){.path = path}, &self->failure);
    free(path);
    if (!group->user)
        return false;

    tp_feed new_code = {0};
    if (tp_provider_list_parse(&new_code.request.providers,
                               self->recording->inlines ? INLINE_PROVIDERS : PLAIN_PROVIDERS,
                               TP_PROVIDER_DEFAULTS_TOOL, NULL) != 0)
        tp_out_of_memory();
    add_feed(group, new_code);
    /* A launch needs no list: it sees all code arrive, and its jitdump names what is precompiled.
     */
    if (attached) {
        add_feed(group, tp_plan_snapshot());
        self->listed = group;
    }
    return true;
}

static void leave(void *context, tp_session_group *group)
{
    perf_session *self = context;
    self->listed = NULL;
    tp_error error;
    if (!tp_rewriter_close(group->user, group->sessions.items[0]->complete, NULL, &error))
        tp_log_warning("%s", error.message);
}

/* An attached runtime first lists and dumps its code, so that this work is not in the profile. */
static void start_once_listed(perf_session *self)
{
    const tp_session_group *group = self->listed;
    if (!group || group->sessions.items[1]->state != TP_SESSION_ENDED)
        return;
    self->listed = NULL;
    tp_attached_dump_begin(&self->dump, self->target, group->runtime);
    (void)start_perf(self, group->runtime->os_pid);
}

static bool tick(void *context, const tp_live_status *status)
{
    perf_session *self = context;
    int64_t duration_ns = self->recording->duration_ns;
    bool over = status->stop || self->failure.code ||
                (duration_ns && self->start_ns && tp_now_ns() - self->start_ns >= duration_ns);
    if (over)
        tp_perf_recorder_stop(&self->perf);
    else
        start_once_listed(self);
    return !over;
}

static tp_runtime *attached_runtime(const perf_session *self, const tp_target *target)
{
    TP_EACH (runtime, target->runtime_list.runtimes)
        if ((*runtime)->os_pid == self->dump.pid && !(*runtime)->gone &&
            tp_process_is_alive(self->dump.pid))
            return *runtime;
    return NULL;
}

static bool record(perf_session *self, tp_target *target, tp_perf_outcome *outcome, tp_error *error)
{
    self->target = target;
    bool launched = target->kind == TP_TARGET_COMMAND;
    tp_live live = {.records_without_runtime = launched,
                    .self = self,
                    .join = join,
                    .leave = leave,
                    .tick = tick};
    bool done = !launched || start_perf(self, target->pid);
    if (done && launched)
        tp_perf_folder_retire(self->recording->output);
    done = done && tp_live_run(target, &live, error);
    outcome->runtimes = live.status.started;
    if (self->perf.pid)
        (void)tp_perf_recorder_finish(&self->perf, &self->failure);
    else if (done && !self->failure.code)
        tp_error_set(&self->failure, TP_EXIT_UNREACHED, "stopped before perf had started.");

    tp_runtime *runtime = attached_runtime(self, target);
    if (runtime)
        runtime->held = true;
    tp_attached_dump_end(&self->dump, target, runtime, self->folder);
    if (self->failure.code)
        *error = self->failure;
    return done && !self->failure.code;
}

bool tp_perf_record_target(const tp_perf_recording *recording, tp_perf_outcome *outcome,
                           tp_error *error)
{
    *outcome = (tp_perf_outcome){0};
    perf_session self = {.recording = recording, .dump.fd = -1};
    if (!tp_perf_check_output(recording->output, error) ||
        !(self.folder = tp_perf_folder_make(recording->output, error)))
        return false;

    /* Blocks of stubs would end the jitdump, and single stubs slow the start-up by half. */
    char *dump_folder = tp_format("DOTNET_PerfMapJitDumpPath=%s", self.folder);
    const char *settings[] = {"DOTNET_PerfMapEnabled=2", "DOTNET_PerfMapStubGranularity=4",
                              dump_folder, recording->inlines ? "DOTNET_RichDebugInfo=1" : NULL,
                              NULL};
    tp_target_options options = recording->target;
    options.settings = settings;
    tp_target *target = tp_target_open(&options, error);
    bool done = target && record(&self, target, outcome, error);
    if (target)
        outcome->command_exit_code = tp_target_close(target);
    free(dump_folder);
    free(self.folder);
    return done;
}
