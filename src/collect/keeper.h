/* The keeper: the process between the tool and a launched command.
 *
 * Every descendant of the command inherits a setting that makes a runtime wait for our port, and
 * some outlive the tool, as build servers do. The keeper adopts them, lets each runtime that still
 * dials in go on, and removes the port after the last one has ended. */
#pragma once

#include "collect/port.h"

#include <sys/types.h>

enum {
    TP_KEEPER_TAIL_BYTES = 2048
};

/* What the keeper sends: once the command exists, once it has ended, and last if it stays. */
typedef struct tp_keeper_news {
    enum {
        TP_KEEPER_FORKED,
        TP_KEEPER_ENDED,
        TP_KEEPER_STAYING
    } kind;
    pid_t pid;
    int wait_status;
    bool was_told;                       /* we ended it */
    char tail[TP_KEEPER_TAIL_BYTES + 1]; /* the end of its hidden standard error */
} tp_keeper_news;

typedef struct tp_keeper_setup {
    pid_t command;
    bool leads_group; /* signals go to the command's whole process group */
    /* Packets to the tool. When the tool shuts its end, the keeper ends the command. */
    int control_fd;
    int stderr_fd; /* the command's, to drain; or -1 */
    tp_port port;
} tp_keeper_setup;

/* Runs in the command's parent, which must be a subreaper. */
_Noreturn void tp_keeper_run(tp_keeper_setup setup);
