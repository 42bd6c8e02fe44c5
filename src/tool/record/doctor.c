#include "tool/record/doctor.h"

#include "common/clr_events.h"
#include "tool/base/system.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/model/payload.h"
#include "tool/record/live.h"
#include "tool/record/plan.h"
#include "tool/record/sampler/sampler.h"
#include "tool/symbols/managed_files.h"
#include "tool/target/discover.h"

#include <inttypes.h>

/* A runtime that is just starting needs a moment to load its program. */
static const int64_t start_up_ns = TP_NS_PER_S;
/* A command that has shown no runtime for this long is taken for a native program. */
static const int64_t runtime_patience_ns = 5LL * TP_NS_PER_S;

/* Takes `text`. */
static void add(tp_findings *findings, const char *check, tp_verdict verdict, char *text)
{
    TP_PUSH(*findings, (tp_finding){check, verdict, text});
}

void tp_findings_free(tp_findings *findings)
{
    TP_EACH (finding, *findings)
        free(finding->text);
    TP_VEC_FREE(*findings);
}

static void check_proc(tp_findings *findings)
{
    if (!tp_process_is_alive((tp_pid)tp_own_pid()))
        add(findings, "attach", TP_VERDICT_FAILED,
            tp_strdup("/proc is not mounted, so no process can be found. Mount it with: mount -t "
                      "proc proc /proc"));
    else
        add(findings, "attach", TP_VERDICT_OK,
            tp_own_uid() == 0
                ? tp_format("%s can attach to any process that it can see.", tp_superuser())
                : tp_format("uid %u can attach to its own processes.", tp_own_uid()));
}

static void check_launch(tp_findings *findings)
{
    const char *variable = tp_discover_disabling_variable(0);
    tp_port port;
    tp_error error;
    if (variable) {
        add(findings, "launch", TP_VERDICT_FAILED,
            tp_format("%s=0 is set, so no launched runtime would connect. Unset it.", variable));
    } else if (!tp_port_open_private(&port, &error)) {
        add(findings, "launch", TP_VERDICT_FAILED, tp_strdup(error.message));
    } else {
        add(findings, "launch", TP_VERDICT_OK, tp_strdup("a diagnostic port can be opened."));
        tp_port_remove(&port);
    }
}

static void check_sampler(tp_findings *findings)
{
    bool sees_kernel;
    tp_error error;
    if (!tp_sampler_probe(&sees_kernel, &error))
        add(findings, "sampler", TP_VERDICT_LIMITED,
            tp_format("%s %s .NET programs get the runtime's slower sampler, and native "
                      "ones none.",
                      error.message, tp_system_is_linux() ? "Until then" : "Here"));
    else if (!sees_kernel)
        add(findings, "sampler", TP_VERDICT_LIMITED,
            tp_strdup("the OS sampler works, but not in the kernel. For time in system calls, run "
                      "as root, or: sudo sysctl kernel.perf_event_paranoid=1"));
    else
        add(findings, "sampler", TP_VERDICT_OK,
            tp_strdup("the OS sampler works, kernel included."));
}

static bool is_on_path(const char *program)
{
    const char *separator = tp_system_is_linux() ? ":" : ";";
    bool found = false;
    for (const char *at = getenv("PATH"); at && *at && !found; at += *at == *separator) {
        size_t length = strcspn(at, separator);
        char *path =
            tp_format("%.*s/%s%s", (int)length, at, program, tp_system_is_linux() ? "" : ".exe");
        found = tp_file_is_program(path);
        free(path);
        at += length;
    }
    return found;
}

static void check_program(tp_findings *findings, const char *program, const char *user,
                          const char *package)
{
    if (is_on_path(program))
        add(findings, program, TP_VERDICT_OK, tp_format("on PATH, for %s.", user));
    else
        add(findings, program, TP_VERDICT_LIMITED,
            tp_format("not on PATH. Only %s needs it; install %s.", user, package));
}

void tp_doctor_machine(tp_findings *findings)
{
    check_proc(findings);
    check_launch(findings);
    check_sampler(findings);
    if (tp_system_is_linux())
        check_program(findings, "perf", "`tracepipe perf record`", "linux-perf or linux-tools");
    check_program(findings, "curl", "downloading symbols or source", "curl");
}

typedef struct runtime_check {
    tp_findings *findings;
    tp_code_map *code;
    TP_VEC(uint64_t) module_ids;
    uint32_t pid_in_trace;
    bool joined;
    int64_t give_up_ns; /* on a runtime's coming */
} runtime_check;

static bool wants_modules(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE);
}

static void on_module(void *self, const tp_event *event)
{
    runtime_check *check = self;
    check->pid_in_trace = event->pid;
    TP_PUSH(check->module_ids, tp_payload_integer(event, "ModuleID"));
}

static bool on_join(void *self, tp_target *target, tp_session_group *group)
{
    runtime_check *check = self;
    if (check->joined)
        return false;
    check->joined = true;
    tp_ipc_process_info info;
    tp_error error;
    if (!tp_target_describe(target, group->runtime, &info, &error)) {
        add(check->findings, "runtime", TP_VERDICT_FAILED, tp_strdup(error.message));
        return true;
    }
    add(check->findings, "runtime", TP_VERDICT_OK,
        tp_format("process %" PRIu64 " answers: version %.*s on %s %s.", group->runtime->pid,
                  (int)strcspn(info.runtime_version, "+"), info.runtime_version, info.os,
                  info.architecture));
    tp_ipc_process_info_free(&info);

    tp_sink sinks[] = {tp_code_map_sink(check->code),
                       {.self = check, .wants = wants_modules, .event = on_module}};
    tp_feed feed = tp_plan_snapshot();
    feed.is_snapshot = group->runtime->socket_path != NULL;
    feed.sinks = sinks;
    feed.sink_count = TP_COUNT_OF(sinks);
    tp_session_group_add(group, &feed);
    tp_provider_list_free(&feed.request.providers);
    return true;
}

static bool on_tick(void *self, const tp_live_status *status)
{
    const runtime_check *check = self;
    return check->joined ? status->elapsed_ns < start_up_ns : tp_now_ns() < check->give_up_ns;
}

/* The framework ships without PDBs, and that is no fault of the user's. */
static bool is_users_module(const tp_module *module)
{
    return module && module->kind == TP_FUNCTION_MANAGED &&
           tp_text_ends_with(module->path, ".dll") &&
           !tp_text_starts_with(module->name, "System") &&
           !tp_text_starts_with(module->name, "Microsoft.") &&
           strcmp(module->name, "netstandard") != 0 && strcmp(module->name, "mscorlib") != 0;
}

static void check_symbols(const runtime_check *check, const tp_symbol_search *search)
{
    tp_symbol_server server = {.search = search};
    tp_buffer found = {0};
    tp_buffer missing = {0};
    TP_EACH (id, check->module_ids) {
        const tp_module *module = tp_code_map_module(check->code, check->pid_in_trace, *id);
        if (!is_users_module(module))
            continue;
        tp_managed_files *files = tp_managed_files_find(module, &server);
        tp_buffer *names = files->pdb_path ? &found : &missing;
        tp_buffer_printf(names, "%s%s", names->size ? ", " : "", module->name);
        tp_managed_files_free(files);
    }
    if (found.size)
        add(check->findings, "symbols", TP_VERDICT_OK,
            tp_format("source lines for %s.", tp_buffer_cstring(&found)));
    if (missing.size)
        add(check->findings, "symbols", TP_VERDICT_LIMITED,
            tp_format("no matching PDB for %s: methods get names, but no lines. Pass --symbols DIR "
                      "to `report`, or build with <DebugType>embedded</DebugType>.",
                      tp_buffer_cstring(&missing)));
    tp_buffer_free(&found);
    tp_buffer_free(&missing);
}

/* As for a process without a socket: no fault, unless it has a runtime or cannot be sampled. */
static void explain_no_runtime(tp_findings *findings, const tp_target *target, bool can_sample)
{
    char *library = tp_target_has_ended(target) ? NULL : tp_process_runtime_library(target->pid);
    const char *reason = tp_target_lacks_diagnostics(target);
    if (reason)
        add(findings, "socket", can_sample ? TP_VERDICT_LIMITED : TP_VERDICT_FAILED,
            tp_format("only the native code of %s can be profiled: %s.", target->title, reason));
    else if (library)
        add(findings, "socket", TP_VERDICT_FAILED,
            tp_format("%s has loaded %s, which did not connect, so only its native code can be "
                      "profiled. Check that it does not turn diagnostics off.",
                      target->title, library));
    else
        add(findings, "socket", can_sample ? TP_VERDICT_LIMITED : TP_VERDICT_FAILED,
            tp_format("no runtime connected %s %s %s, so only its native code can be profiled: it "
                      "does not seem to be a .NET program, nor to use libtracepipe.",
                      tp_target_has_ended(target) ? "before" : "soon after", target->title,
                      tp_target_has_ended(target) ? "ended" : "started"));
    free(library);
}

static void check_runtime(tp_findings *findings, tp_target *target, const tp_symbol_search *search,
                          bool can_sample)
{
    bool is_command = target->kind == TP_TARGET_COMMAND;
    runtime_check check = {.findings = findings,
                           .code = tp_code_map_new(),
                           .give_up_ns =
                               is_command ? tp_now_ns() + runtime_patience_ns : INT64_MAX};
    tp_live live = {.self = &check, .join = on_join, .tick = on_tick};
    tp_error error;
    bool ran = tp_live_run(target, &live, &error);
    bool waited = live.status.stop == TP_STOP_TICK || live.status.stop == TP_STOP_TARGET_ENDED;
    if (is_command && waited && !check.joined)
        explain_no_runtime(findings, target, can_sample);
    else if (!ran)
        add(findings, "session", TP_VERDICT_FAILED, tp_strdup(error.message));
    else if (live.status.cut)
        add(findings, "session", TP_VERDICT_LIMITED,
            tp_strdup("a session started, but the target went away before it had ended."));
    else if (live.status.started)
        add(findings, "session", TP_VERDICT_OK,
            tp_format("a session started, and listed %zu modules.", check.module_ids.count));
    check_symbols(&check, search);
    TP_VEC_FREE(check.module_ids);
    tp_code_map_free(check.code);
}

static bool decline_process(void *self, uint32_t pid, tp_sink *sink)
{
    (void)self;
    (void)pid;
    (void)sink;
    return false;
}

static bool check_sampling(tp_findings *findings, const tp_target *target)
{
    tp_sampler_options options = {.pid = (uint32_t)target->pid, .open_process = decline_process};
    tp_error error;
    tp_sampler *sampler = tp_sampler_open(&options, &error);
    if (sampler)
        add(findings, "samples", TP_VERDICT_OK,
            tp_format("the OS can sample process %d.", target->pid));
    else
        add(findings, "samples", target->seeks_socket ? TP_VERDICT_FAILED : TP_VERDICT_LIMITED,
            tp_strdup(error.message));
    bool works = sampler != NULL;
    tp_sampler_free(sampler);
    return works;
}

/* False if there is no point in talking to it. */
static bool check_process(tp_findings *findings, const tp_target *target)
{
    tp_process process;
    if (target->kind != TP_TARGET_PROCESS || !tp_process_read(target->pid, &process))
        return true;
    if (process.state == 'T' || process.state == 't') {
        add(findings, "process", TP_VERDICT_FAILED,
            tp_format("process %d is stopped, so it cannot answer. Continue it in its debugger, or "
                      "with: kill -CONT %d",
                      process.pid, process.pid));
        return false;
    }
    if (!target->seeks_socket) {
        add(findings, "socket", TP_VERDICT_OK,
            tp_strdup(target->runtime_list.runtimes.items[0]->socket_path));
        return true;
    }
    char *library = tp_process_runtime_library(process.pid);
    char *reason = tp_discover_explain(&process);
    add(findings, "socket", library ? TP_VERDICT_FAILED : TP_VERDICT_LIMITED,
        tp_format(
            "process %d has no diagnostic socket, so only its native code can be profiled: %s.",
            process.pid, reason));
    free(reason);
    free(library);
    return false;
}

void tp_doctor_target(tp_findings *findings, tp_target_options options,
                      const tp_symbol_search *search)
{
    options.accepts_native = true;
    options.ignores_enter = true;
    options.bridge.start = TP_PAGE_RUNNING;
    tp_error error;
    tp_target *target = tp_target_open(&options, &error);
    if (!target) {
        add(findings, "target", TP_VERDICT_FAILED, tp_strdup(error.message));
        return;
    }
    bool can_sample = target->pid && check_sampling(findings, target);
    if (check_process(findings, target))
        check_runtime(findings, target, search, can_sample);
    tp_target_close(target);
}
