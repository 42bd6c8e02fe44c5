/* A container may shift the monotonic clock of its processes. The kernel's samples ignore that. */
#pragma once

#include <stdint.h>

/* How far a process's clock is ahead of the kernel's. */
int64_t tp_time_namespace_offset_ns(uint32_t pid);
