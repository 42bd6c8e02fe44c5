/* A command that we start, with every runtime under it waiting on a diagnostic port of ours. */
#pragma once

#include "tool/host/loop.h"
#include "tool/target/supervisor.h"

typedef struct tp_launch_options {
    const char *const *command;  /* ends with NULL */
    const char *const *settings; /* `NAME=value` to add to its environment, ending with NULL */
    /* Otherwise its output is hidden, and it is kept from the terminal so that Enter and Ctrl+C
     * reach only us. */
    bool shares_io;
} tp_launch_options;

typedef struct tp_launch {
    pid_t pid;
    bool ran;
    bool ended;
    tp_supervisor_news ending; /* once it has ended */

    tp_loop *loop;
    const char *program;
    pid_t supervisor_pid;
    int control_fd;
    int gate_fd; /* the command waits on this before exec */
} tp_launch;

/* Makes the process, and holds it just before exec so that a sampler can attach. The caller listens
 * on `*opened` and frees it, but leaves its files to the supervisor. Call it before starting a
 * thread or handling a signal. */
bool tp_launch_prepare(tp_launch *launch, tp_loop *loop, const tp_launch_options *options,
                       tp_port *opened, tp_error *error);
/* Lets it run. Calling it again does nothing. */
bool tp_launch_release(tp_launch *launch, tp_error *error);

/* Ends the command if it still runs: SIGTERM, then SIGKILL. Returns its exit code as a shell
 * would, or 0 if we ended it. */
int tp_launch_finish(tp_launch *launch);
