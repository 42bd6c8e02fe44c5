/* How much memory a process has, and how much more it can take before the kernel ends it. */
#pragma once

#include "tool/host/process.h"

typedef struct tp_memory_limit {
    uint64_t private_bytes; /* resident and not from files: an upper bound on its live heap */
    uint64_t free_bytes;    /* under its tightest cgroup limit, or in the machine if that is less */
    uint64_t limit_bytes;   /* that cgroup limit, or 0 if the machine is what binds */
} tp_memory_limit;

/* `root` is where /proc and /sys are: "" for the real ones. False if the process cannot be seen. */
bool tp_memory_limit_read(const char *root, tp_pid pid, tp_memory_limit *memory);
