/* What /proc tells about a process. What we may not read counts as absent. */
#pragma once

#include "common/buffer.h"

#include <sys/types.h>

typedef struct tp_process {
    pid_t pid;       /* of the process, even if a thread's id was asked for */
    pid_t inner_pid; /* in its own pid namespace */
    pid_t parent;
    uid_t uid;
    char state; /* R, S, T and so on */
    char name[32];
    uint64_t start_ticks; /* since boot; part of the name of a runtime's socket */
    int64_t age_ns;
} tp_process;

/* The length of the ticks in which /proc gives times. */
int64_t tp_process_tick_ns(void);

/* False if there is no such process, or only its zombie. */
bool tp_process_read(pid_t pid, tp_process *process);
bool tp_process_is_alive(pid_t pid);
bool tp_process_descends_from(pid_t pid, pid_t ancestor);

/* Replaces the contents of `out` with /proc/PID/FILE, and returns them as a C string. */
const char *tp_process_file(pid_t pid, const char *file, tp_buffer *out);

/* The rest return what the caller frees. */

/* A variable of the environment that the process started with, or NULL. */
char *tp_process_getenv(pid_t pid, const char *name);
/* The arguments, joined by spaces. */
char *tp_process_command_line(pid_t pid);
/* The path of the executable, or "". */
char *tp_process_executable(pid_t pid);
/* What a user calls it: see tp_command_title. */
char *tp_process_title(pid_t pid);
/* The program's file name, or "app" for `dotnet app.dll`. `arguments` ends with NULL. */
char *tp_command_title(const char *const *arguments);

/* The path by which we reach what the process calls `path`, whatever its mount namespace. */
char *tp_process_path(pid_t pid, const char *path);
/* The path of the CoreCLR library that it has loaded, or NULL. */
char *tp_process_runtime_library(pid_t pid);
