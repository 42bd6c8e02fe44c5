/* Finds the diagnostic sockets of running processes, without connecting to any. */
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
bool tp_discover_process(pid_t pid, tp_found *found);

/* Every process but ourselves, by pid. */
tp_found_list tp_discover_all(void);
void tp_found_list_free(tp_found_list *list);

/* Whether `name` is the process's, its executable's or its entry assembly's. */
bool tp_discover_has_name(const tp_process *process, const char *name);

/* Why a process has no socket, and the remedy. Free it. */
char *tp_discover_explain(const tp_process *process);

/* The variable that turns the diagnostic socket off in a process, or in what we start if `pid` is
 * 0. NULL if there is none. */
const char *tp_discover_disabling_variable(pid_t pid);

/* Our own temporary folder. */
const char *tp_temporary_folder(void);

typedef TP_VEC(pid_t) tp_pids;

/* The children of a process, their children, and so on. */
tp_pids tp_discover_descendants(pid_t ancestor);

/* Replaces the contents of `threads` with those on which a runtime serves diagnostics. */
void tp_discover_diagnostics_threads(pid_t pid, tp_thread_ids *threads);
