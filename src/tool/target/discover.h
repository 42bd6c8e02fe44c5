/* Tells processes apart by name, and explains why one cannot be reached. */
#pragma once

#include "tool/host/diagnostic_socket.h"

void tp_found_list_free(tp_found_list *list);

/* Whether `name` is the process's, its executable's or its entry assembly's. */
bool tp_discover_has_name(const tp_process *process, const char *name);

/* Why a process has no socket, and the remedy. Free it. */
char *tp_discover_explain(const tp_process *process);

/* The variable that turns the diagnostic socket off in a process, or in what we start if `pid` is
 * 0. NULL if there is none. */
const char *tp_discover_disabling_variable(tp_pid pid);
