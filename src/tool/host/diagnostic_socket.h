/* Finds where running processes take diagnostic commands, without connecting to any. */
#pragma once

#include "tool/base/memory.h"
#include "tool/host/process.h"
#include "tool/host/procfs.h"

typedef struct tp_found {
    tp_process process;
    char *socket_path; /* as we reach it; NULL if it has none */
    bool is_router;    /* the runtime behind the socket is somewhere else */
} tp_found;

typedef TP_VEC(tp_found) tp_found_list;

/* Looks in the process's own temporary folder, through its mount namespace and under the pid that
 * it knows itself by, and in ours. False if there is no such process. Free `socket_path`. */
bool tp_discover_process(tp_pid pid, tp_found *found);

/* Every process but ourselves, by pid. */
tp_found_list tp_discover_all(void);

/* Whether the system would refuse us a connection to the socket. */
bool tp_discover_is_forbidden(const char *socket_path);

/* The folder in which a process puts its socket, by the path that we reach it with. Free it. */
char *tp_discover_folder(tp_pid pid);
/* Our own temporary folder. */
const char *tp_temporary_folder(void);

/* Replaces the contents of `threads` with those on which a runtime serves diagnostics. */
void tp_discover_diagnostics_threads(tp_pid pid, tp_thread_ids *threads);
