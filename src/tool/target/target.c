#include "tool/target/target.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/descriptors.h"
#include "tool/host/file.h"
#include "tool/host/interrupt.h"
#include "tool/host/queued_stream.h"
#include "tool/target/description.h"
#include "tool/target/discover.h"
#include "tool/target/program_kind.h"
#include "tool/target/resume_service.h"

#include <strings.h>

/* A process this young may not have made its socket yet. */
static const int64_t start_up_ns = 3LL * TP_NS_PER_S;
static const int64_t slow_start_up_ns = 30LL * TP_NS_PER_S;
static const int64_t slow_answer_ns = 2LL * TP_NS_PER_S;
static const int64_t check_period_ns = 50LL * TP_NS_PER_MS;
static const int64_t slow_check_period_ns = 500LL * TP_NS_PER_MS;

static bool adopt_socket(tp_target *target, tp_found *found)
{
    if (!found->socket_path)
        return false;
    tp_runtime *runtime = tp_runtime_list_add(&target->runtime_list, found->socket_path);
    runtime->pid = (uint64_t)found->process.pid;
    runtime->os_pid = target->pid = found->is_router ? 0 : found->process.pid;
    free(found->socket_path);
    return true;
}

/* Behind our own `route` there is a page. */
static char *choose_title(const tp_found *found)
{
    bool is_our_router = found->is_router && tp_discover_has_name(&found->process, "tracepipe");
    return is_our_router ? tp_strdup("browser") : tp_process_title(found->process.pid);
}

static bool open_process(tp_target *target, tp_pid pid, tp_error *error)
{
    tp_found found;
    for (;; tp_loop_wait(check_period_ns)) {
        if (!tp_discover_process(pid, &found))
            return tp_fail(error, TP_EXIT_UNREACHED,
                           "there is no process %d. `tracepipe ps` lists those that can be traced.",
                           pid);
        if (found.socket_path || target->options.accepts_native ||
            found.process.age_ns > start_up_ns || tp_interrupt_is_signalled())
            break;
    }
    if (found.socket_path && tp_discover_is_forbidden(found.socket_path)) {
        free(found.socket_path);
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "process %d belongs to another user (uid %u). Run as that user, or as root.",
                       pid, found.process.uid);
    }
    target->pid = found.process.pid;
    target->title = choose_title(&found);
    target->seeks_socket = !adopt_socket(target, &found);
    if (!target->seeks_socket || target->options.accepts_native)
        return true;
    char *reason = tp_discover_explain(&found.process);
    tp_error_set(error, TP_EXIT_UNREACHED, "process %d (%s) has no diagnostic socket: %s.", pid,
                 target->title, reason);
    free(reason);
    return false;
}

/* Returns how many processes of that name there are, with or without a socket. */
static size_t match_name(const tp_found_list *all, const char *name, bool with_socket, tp_pid *pid,
                         tp_buffer *pids)
{
    size_t count = 0;
    TP_EACH (found, *all) {
        if ((found->socket_path != NULL) != with_socket ||
            !tp_discover_has_name(&found->process, name))
            continue;
        *pid = found->process.pid;
        tp_buffer_printf(pids, "%s%d", count++ ? ", " : "", *pid);
    }
    return count;
}

static bool open_named(tp_target *target, const char *name, tp_error *error)
{
    tp_found_list all = tp_discover_all();
    tp_buffer pids = {0};
    tp_pid pid = 0;
    size_t count = match_name(&all, name, true, &pid, &pids);
    if (count == 0)
        count = match_name(&all, name, false, &pid, &pids);
    if (count == 0)
        tp_error_set(error, TP_EXIT_UNREACHED,
                     "no process is named %s. `tracepipe ps` lists those that can be traced.",
                     name);
    else if (count > 1)
        tp_error_set(error, TP_EXIT_UNREACHED,
                     "%zu processes are named %s. Choose one with -p: %s.", count, name,
                     tp_buffer_cstring(&pids));
    tp_buffer_free(&pids);
    tp_found_list_free(&all);
    return count == 1 && open_process(target, pid, error);
}

typedef struct pending_call {
    bool done;
    tp_reply reply;
    tp_buffer *payload;
} pending_call;

static void on_call_reply(void *self, tp_reply *reply)
{
    pending_call *call = self;
    call->done = true;
    call->reply = *reply;
    if (call->payload && !reply->failure && !reply->refusal)
        tp_buffer_put(call->payload, reply->payload.at, tp_cursor_left(&reply->payload));
}

bool tp_target_call(tp_target *target, tp_runtime *runtime, tp_buffer message, const char *action,
                    tp_buffer *payload, tp_error *error)
{
    pending_call call = {.payload = payload, .reply.failure = UV_EINTR};
    bool was_held = runtime->held;
    runtime->held = true;
    tp_runtime_send(runtime, message, on_call_reply, &call);
    while (!call.done && !tp_interrupt_is_signalled())
        tp_target_wait(target, check_period_ns);
    tp_runtime_forget(runtime, &call);
    runtime->held = was_held;
    return tp_reply_check(runtime, &call.reply, action, error);
}

static void await_description(tp_target *target, tp_runtime *runtime, int64_t limit_ns)
{
    bool was_held = runtime->held;
    runtime->held = true;
    for (int64_t start_ns = tp_now_ns(); runtime->description.is_pending &&
                                         !tp_interrupt_is_signalled() &&
                                         tp_now_ns() - start_ns < limit_ns;)
        tp_target_wait(target, check_period_ns);
    runtime->held = was_held;
}

bool tp_target_describe(tp_target *target, tp_runtime *runtime, tp_ipc_process_info *info,
                        tp_error *error)
{
    tp_description_request(runtime);
    await_description(target, runtime, INT64_MAX);
    return tp_description_read(runtime, info, error);
}

/* Whoever listens may be a runtime on this machine, which the OS can sample, or a router. */
static bool open_connected(tp_target *target, const char *path, tp_error *error)
{
    tp_runtime *runtime = tp_runtime_list_add(&target->runtime_list, path);
    const tp_description *description = &runtime->description;
    runtime->patience_ns = target->options.patience_ns;
    tp_description_request(runtime);
    await_description(target, runtime, slow_answer_ns);
    if (description->is_pending && !tp_interrupt_is_signalled())
        tp_log_note("Waiting for an answer on %s. A router gives none until its runtime has "
                    "connected, and neither does a stopped process. Ctrl+C gives up.",
                    path);
    await_description(target, runtime, INT64_MAX);
    runtime->patience_ns = 0;
    if (description->is_pending)
        return tp_fail(error, TP_EXIT_UNREACHED, "stopped before %s answered.", path);
    if (description->failure && description->failure != UV_ECONNRESET)
        return tp_reply_check(runtime, &(tp_reply){.failure = description->failure}, "reach",
                              error);

    tp_ipc_process_info info;
    tp_error undescribed;
    if (tp_description_read(runtime, &info, &undescribed)) {
        runtime->os_pid = target->pid = tp_runtime_list_verify_pid(description->peer, info.pid);
        runtime->pid = runtime->os_pid ? (uint64_t)runtime->os_pid : info.pid;
        tp_ipc_process_info_free(&info);
    }
    return true;
}

static bool open_listening(tp_target *target, const char *path, tp_error *error)
{
    if (!tp_port_open(&target->port, path, error))
        return false;
    tp_runtime_list_listen(&target->runtime_list, &target->port, 0);
    char *address = tp_port_address(&target->port);
    tp_log_note("Waiting for a runtime. Start the program with " TP_PORTS_VARIABLE "=%s", address);
    free(address);
    return true;
}

static bool open_port(tp_target *target, const char *port, tp_error *error)
{
    const char *comma = strrchr(port, ',');
    const char *mode = comma ? comma + 1 + strspn(comma + 1, " ") : "listen";
    if (strcasecmp(mode, "listen") != 0 && strcasecmp(mode, "connect") != 0)
        return tp_fail(error, TP_EXIT_USAGE,
                       "--diagnostic-port takes PATH, PATH,listen or PATH,connect, not '%s'.",
                       port);
    char *path = tp_format("%.*s", (int)(comma ? (size_t)(comma - port) : strlen(port)), port);
    target->kind = strcasecmp(mode, "connect") == 0 ? TP_TARGET_CONNECT : TP_TARGET_LISTEN;
    bool opened = target->kind == TP_TARGET_CONNECT ? open_connected(target, path, error)
                                                    : open_listening(target, path, error);
    target->title = target->pid ? tp_process_title(target->pid) : tp_strdup(tp_path_base(path));
    free(path);
    return opened;
}

/* Each process takes a few descriptors, and a sampler one for each thread and processor. */
static void configure_own_process(const tp_target_options *options)
{
    tp_descriptors_raise_limit();
    tp_queue_standard_streams();
    if (!options->leaves_interrupts)
        tp_interrupt_watch(!options->ignores_enter && !options->show_child_io);
}

/* The command is made first, so that it inherits our limits and signals as we got them. */
static bool open_command(tp_target *target, tp_error *error)
{
    const tp_target_options *options = &target->options;
    tp_launch_options launch = {options->command, options->settings, options->show_child_io,
                                &tp_resume_service};
    if (!tp_launch_prepare(&target->launch, &launch, error))
        return false;
    target->kind = TP_TARGET_COMMAND;
    target->holds_new_runtimes = true;
    target->pid = target->launch.pid;
    target->title = tp_command_title(options->command);
    tp_runtime_list_listen(&target->runtime_list, &target->launch.port, target->launch.ancestor);
    configure_own_process(options);
    const char *variable = tp_discover_disabling_variable(0);
    if (variable)
        tp_log_warning("%s=0 is set, so no .NET runtime will connect. Unset it.", variable);
    return true;
}

/* A page from another server gets the script that connects it from the browser. */
static bool open_page(tp_target *target, tp_error *error)
{
    const tp_target_options *options = &target->options;
    bool is_url = tp_page_is_url(options->page);
    tp_bridge_options bridge = {.listen = TP_BRIDGE_ANY_PORT,
                                .serve = is_url ? NULL : options->page,
                                .start = options->bridge.start,
                                .is_for_own_browser = true};
    if (is_url)
        bridge.allowed_origins = target->page_origin = tp_page_origin(options->page);
    target->options.bridge = bridge;
    target->bridge = tp_bridge_open(&bridge, target->port.path, error);
    if (!target->bridge)
        return false;
    char *url = is_url ? tp_strdup(options->page) : tp_bridge_page_url(target->bridge);
    char *script = is_url ? tp_bridge_script(target->bridge) : NULL;
    target->page = tp_page_open(&(tp_page_options){.url = url,
                                                   .headless = options->headless,
                                                   .shows_console = options->show_child_io,
                                                   .script = script},
                                error);
    free(script);
    free(url);
    return target->page != NULL;
}

static bool open_browser(tp_target *target, tp_error *error)
{
    target->kind = TP_TARGET_BROWSER;
    target->title = tp_strdup("browser");
    if (!tp_port_open_private(&target->port, error))
        return false;
    target->runtime_list.of_pages = true;
    tp_runtime_list_listen(&target->runtime_list, &target->port, 0);
    if (target->options.page)
        return open_page(target, error);
    target->bridge = tp_bridge_open(&target->options.bridge, target->port.path, error);
    return target->bridge != NULL;
}

static bool open_kind(tp_target *target, tp_error *error)
{
    const tp_target_options *options = &target->options;
    if (options->device)
        return tp_fail(
            error, TP_EXIT_UNSUPPORTED,
            "tracepipe does not start the router for a device. Run `dotnet-dsrouter %s`, "
            "and pass its pid to -p.",
            options->device);
    if (options->command)
        return open_command(target, error);
    configure_own_process(options);
    if (options->browser)
        return open_browser(target, error);
    if (options->port)
        return open_port(target, options->port, error);
    return options->name ? open_named(target, options->name, error)
                         : open_process(target, options->pid, error);
}

tp_target *tp_target_open(const tp_target_options *options, tp_error *error)
{
    tp_target *target = tp_alloc(1, sizeof *target);
    target->options = *options;
    if (open_kind(target, error))
        return target;
    tp_target_close(target);
    return NULL;
}

int tp_target_close(tp_target *target)
{
    tp_page_close(target->page);
    tp_bridge_close(target->bridge);
    free(target->page_origin);
    tp_runtime_list_free(&target->runtime_list);
    tp_port_remove(&target->port);
    int exit_code = target->kind == TP_TARGET_COMMAND ? tp_launch_finish(&target->launch) : 0;
    if (!target->options.leaves_interrupts)
        tp_interrupt_unwatch();
    free(target->executable);
    free(target->title);
    free(target);
    return exit_code;
}

bool tp_target_release(tp_target *target, tp_error *error)
{
    if (target->kind != TP_TARGET_COMMAND)
        return true;
    bool runs = tp_launch_release(&target->launch, error);
    if (runs && !target->executable)
        target->executable = tp_process_executable(target->pid);
    return runs;
}

const char *tp_target_lacks_diagnostics(const tp_target *target)
{
    if (target->kind != TP_TARGET_COMMAND) {
        char *executable = tp_process_executable(target->pid);
        const char *reason = tp_program_lacks_diagnostics(executable);
        free(executable);
        return reason;
    }
    /* A command may have ended before we could ask for its executable. */
    bool is_known = target->executable && *target->executable;
    return tp_program_lacks_diagnostics(is_known ? target->executable : target->options.command[0]);
}

static void check_process(tp_target *target)
{
    if (target->kind == TP_TARGET_COMMAND || !target->pid || tp_now_ns() < target->next_check_ns)
        return;
    /* A runtime's streams tell of its end, so there is then no hurry. */
    bool has_runtime = target->runtime_list.runtimes.count > 0;
    target->next_check_ns = tp_now_ns() + (has_runtime ? slow_check_period_ns : check_period_ns);
    target->process_ended |= !tp_process_is_alive(target->pid);
    tp_found found;
    if (target->seeks_socket && !target->process_ended && tp_discover_process(target->pid, &found))
        target->seeks_socket =
            !adopt_socket(target, &found) && found.process.age_ns < slow_start_up_ns;
}

void tp_target_advance(tp_target *target)
{
    check_process(target);
    tp_runtime_list_advance(&target->runtime_list);
}

void tp_target_wait(tp_target *target, int64_t timeout_ns)
{
    tp_target_advance(target);
    tp_loop_wait(timeout_ns);
}

void tp_target_lend_port(tp_target *target, bool lend)
{
    if (target->kind != TP_TARGET_COMMAND)
        return;
    target->holds_new_runtimes = false;
    if (lend)
        tp_runtime_list_stop_listening(&target->runtime_list);
    else
        tp_runtime_list_listen(&target->runtime_list, &target->launch.port,
                               target->launch.ancestor);
    tp_launch_lend_port(&target->launch, lend);
}

bool tp_target_is_reachable(const tp_target *target, tp_error *error)
{
    if (target->runtime_list.port_copies.failure.code) {
        *error = target->runtime_list.port_copies.failure;
        return false;
    }
    if (target->page && !tp_page_check(target->page, error))
        return false;
    return !target->bridge || tp_bridge_check(target->bridge, error);
}

bool tp_target_expects_more(const tp_target *target)
{
    return target->kind == TP_TARGET_COMMAND ||
           (target->bridge && tp_bridge_expects_page(target->bridge));
}

bool tp_target_has_ended(const tp_target *target)
{
    if (target->page)
        return tp_page_has_ended(target->page);
    return target->kind == TP_TARGET_COMMAND ? target->launch.ended : target->process_ended;
}
