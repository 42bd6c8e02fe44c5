/* The perf map and the jitdump, which describe registered machine code to Linux perf.
 * These functions need the lock. */
#pragma once

#include "library/tracer/code.h"

/* Where both files go; NULL is /tmp, the only place where perf looks for a map. */
void tp_perf_files_set_folder(const char *folder);
/* `outputs` is a set of TP_PERF_... */
int tp_perf_files_choose(uint32_t outputs);
void tp_perf_files_add(const tp_method *method);
/* The outputs for a type as the protocol and DOTNET_PerfMapEnabled number them; 0 for any other. */
uint32_t tp_perf_files_of_type(uint32_t type);
