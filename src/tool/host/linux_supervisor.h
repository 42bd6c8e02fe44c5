/* The supervisor: the process between the tool and a launched command.
 *
 * Every descendant of the command inherits a setting that makes a runtime wait for our port, and
 * some outlive the tool, as build servers do. The supervisor adopts them, lets each runtime that
 * still dials in go on, and removes the port after the last one has ended. */
#pragma once

#include "tool/host/launch.h"

enum {
    TP_SUPERVISOR_TAIL_BYTES = 2048
};

/* What the supervisor sends: once the command exists, once it has ended, and last if it stays. */
typedef struct tp_supervisor_message {
    enum {
        TP_SUPERVISOR_FORKED,
        TP_SUPERVISOR_ENDED,
        TP_SUPERVISOR_STAYING
    } kind;
    tp_pid pid;
    int wait_status;
    bool was_ended_by_us;
    char tail[TP_SUPERVISOR_TAIL_BYTES + 1]; /* the end of its hidden standard error */
} tp_supervisor_message;

typedef struct tp_supervisor_setup {
    tp_pid command;
    bool leads_group; /* signals go to the command's whole process group */
    /* Packets to and from the tool, which sends one byte: whether the supervisor is to serve the
     * port. When the tool shuts its end, the supervisor ends the command. */
    int control_fd;
    int stderr_fd; /* the command's, to drain; or -1 */
    tp_port port;
    const tp_port_service *service;
} tp_supervisor_setup;

/* Runs in the command's parent, which must be a subreaper. */
_Noreturn void tp_supervisor_run(tp_supervisor_setup setup);
