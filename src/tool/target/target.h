/* TARGET: the process, port, command or browser that a verb works on, as a source of runtimes.
 * Most verbs open one, pass it to tp_live_run (tool/record/live.h) and close it. */
#pragma once

#include "tool/host/launch.h"
#include "tool/target/browser/bridge.h"
#include "tool/target/browser/page.h"
#include "tool/target/runtime_list.h"

/* Exactly one of `pid`, `name`, `port`, `command`, `browser` and `device` is set. */
typedef struct tp_target_options {
    tp_pid pid;
    const char *name;
    const char *port;           /* PATH, PATH,listen or PATH,connect */
    const char *const *command; /* ends with NULL */
    bool browser;
    const char *page; /* with `browser`: a URL or a folder, to open in a browser of our own */
    bool headless;
    const char *device; /* a mode of dotnet-dsrouter, which we only explain */

    const char *const *settings; /* `NAME=value` for the command, ending with NULL; or NULL */
    bool show_child_io;
    tp_bridge_options bridge; /* for the browser */

    bool keep_suspended; /* --resume-runtime false */
    bool accepts_native; /* a process without a runtime is a target too */
    bool ignores_enter;  /* leave standard input alone */
    /* For one target among many: the caller watches tool/host/interrupt.h itself. */
    bool leaves_interrupts;
    int64_t patience_ns; /* for the first answer on a PATH,connect; 0 for the usual */
} tp_target_options;

typedef enum tp_target_kind {
    TP_TARGET_PROCESS, /* by pid or name */
    TP_TARGET_CONNECT,
    TP_TARGET_LISTEN,
    TP_TARGET_COMMAND,
    TP_TARGET_BROWSER,
} tp_target_kind;

typedef struct tp_target {
    tp_target_kind kind;
    tp_target_options options;
    tp_pid pid;  /* of the process or command; 0 if the target is not one that we can see */
    char *title; /* a short name, fit for a file's */
    tp_runtime_list runtime_list;

    tp_launch launch;
    char *executable; /* of the command, once it has been released */
    tp_port port;
    tp_bridge *bridge;
    tp_browser_page *page;
    char *page_origin;
    bool seeks_socket;       /* the process has none, so far */
    bool holds_new_runtimes; /* each that dials in has run no code yet */
    bool process_ended;
    int64_t next_check_ns;
} tp_target;

/* A command is held just before exec, until tp_target_release. From here on Enter and the stop
 * signals are caught: see tool/host/interrupt.h. NULL on failure.
 *
 * It waits in two cases: for the socket of a process that has only just started, unless
 * `accepts_native`, and for the first answer on a PATH,connect. */
tp_target *tp_target_open(const tp_target_options *options, tp_error *error);

/* Ends a launched command that still runs. Returns the command's own exit code, else 0. */
int tp_target_close(tp_target *target);

/* Lets a launched command run. Does nothing for other targets, or a second time. */
bool tp_target_release(tp_target *target, tp_error *error);

/* Sends the commands that are due, and sees whether the process has ended. Call it before each turn
 * of the loop. */
void tp_target_advance(tp_target *target);
/* Advances the target, and turns the loop once. */
void tp_target_wait(tp_target *target, int64_t timeout_ns);

/* While we are to be suspended, lets new runtimes under a command start without us. */
void tp_target_lend_port(tp_target *target, bool lend);

/* False, with the error set, once it is plain that an awaited runtime will never connect. */
bool tp_target_is_reachable(const tp_target *target, tp_error *error);

/* Why the program has no diagnostics, if its file tells: see tool/target/program_kind.h. */
const char *tp_target_lacks_diagnostics(const tp_target *target);

/* Whether another runtime is likely to come: under a command, or from a page that reloads. */
bool tp_target_expects_more(const tp_target *target);

/* Whether the process or command has ended. */
bool tp_target_has_ended(const tp_target *target);

/* The two below turn the loop until the answer or a signal comes, so they are for a verb with one
 * target. tp_runtime_send and tp_description_request do not wait. */

/* Sends a message (whose memory it takes) and waits for an OK. Appends the reply's payload to
 * `payload`, unless that is NULL. `action` completes "cannot ... process 12". */
bool tp_target_call(tp_target *target, tp_runtime *runtime, tp_buffer message, const char *action,
                    tp_buffer *payload, tp_error *error);

/* Asks with the newest ProcessInfo that the runtime knows. Free with tp_ipc_process_info_free. */
bool tp_target_describe(tp_target *target, tp_runtime *runtime, tp_ipc_process_info *info,
                        tp_error *error);
