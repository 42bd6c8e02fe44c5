/* What goes with a perf.data, in the folder named like it with ".jit" added:
 *
 *   PID.nettrace     the runtime's events, with the IL maps
 *   jit-PID*.dump    the runtime's jitdumps, with the instructions
 *   code/            our jitdumps, the ELF files that perf makes of them, and unpacked sources
 *
 * The first two are what `perf inject` needs in order to run again. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/memory.h"

/* A trace or a jitdump. */
typedef struct tp_perf_input {
    char *path;
    uint32_t pid; /* as perf numbers it; 0 to take the file's word */
} tp_perf_input;

typedef TP_VEC(tp_perf_input) tp_perf_inputs;

void tp_perf_inputs_free(tp_perf_inputs *inputs);

/* Refuses what perf could not read back, or we could not replace: a device, a pipe or a folder. */
bool tp_perf_check_output(const char *perf_data, tp_error *error);

/* Adds the traces and jitdumps that were recorded with `perf_data`. */
void tp_perf_folder_list(const char *perf_data, tp_perf_inputs *inputs);

/* These make the folder, or an empty code/ in it, and return its absolute path, which the caller
 * frees; or NULL. */
char *tp_perf_folder_make(const char *perf_data, tp_error *error);
char *tp_perf_folder_for_code(const char *perf_data, tp_error *error);

/* perf keeps an earlier file as FILE.old. This moves its traces and jitdumps along with it. */
void tp_perf_folder_retire(const char *perf_data);

/* Whether a file's name is that of a jitdump, or of an ELF file that perf made from one. */
bool tp_perf_is_jitdump(const char *path);
bool tp_perf_is_jitted(const char *path);
