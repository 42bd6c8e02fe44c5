/* What the system tells about a process. What we may not read counts as absent. */
#pragma once

#include "tool/base/memory.h"
#include "tool/host/program.h"

typedef int tp_pid;
typedef TP_VEC(tp_pid) tp_pids;

typedef struct tp_process {
    tp_pid pid;       /* of the process, even if a thread's id was asked for */
    tp_pid inner_pid; /* in its own pid namespace */
    tp_pid parent;
    uint32_t uid;
    char state; /* R, S, T and so on */
    char name[32];
    uint64_t start_ticks; /* since boot; part of the name of a runtime's socket */
    int64_t age_ns;
    int64_t cpu_ns; /* of all its threads so far */
} tp_process;

/* The length of the ticks in which /proc gives times. */
int64_t tp_process_tick_ns(void);

/* False if there is no such process, or only its zombie. */
bool tp_process_read(tp_pid pid, tp_process *process);
bool tp_process_is_alive(tp_pid pid);
bool tp_process_descends_from(tp_pid pid, tp_pid ancestor);
/* The children of a process, their children, and so on. */
tp_pids tp_process_descendants(tp_pid ancestor);

/* 0 is the user who may inspect every process. */
uint32_t tp_own_uid(void);

/* Replaces the contents of `out` with /proc/PID/FILE, and returns them as a C string. */
const char *tp_process_file(tp_pid pid, const char *file, tp_buffer *out);

/* The rest return what the caller frees. */

/* A variable of the environment that the process started with, or NULL. */
char *tp_process_getenv(tp_pid pid, const char *name);
/* The arguments, joined by spaces. */
char *tp_process_command_line(tp_pid pid);
/* The path of the executable, or "". */
char *tp_process_executable(tp_pid pid);
/* What a user calls it: see tp_command_title. */
char *tp_process_title(tp_pid pid);
/* The program's file name, or "app" for `dotnet app.dll`. `arguments` ends with NULL. */
char *tp_command_title(const char *const *arguments);

/* The path by which we reach what the process calls `path`, whatever its mount namespace. */
char *tp_process_path(tp_pid pid, const char *path);
/* The path of the CoreCLR library that it has loaded, or NULL. */
char *tp_process_runtime_library(tp_pid pid);
