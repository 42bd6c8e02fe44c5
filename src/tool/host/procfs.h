/* What the samplers read from /proc. A process may vanish at any time, so nothing here fails: it
 * gives less. */
#pragma once

#include "tool/base/memory.h"

enum {
    TP_THREAD_NAME_BYTES = 16
};

typedef TP_VEC(uint32_t) tp_thread_ids;

/* An executable mapping. */
typedef struct tp_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    const char *path; /* "" if it is anonymous */
} tp_mapping;

/* Replaces the contents of `threads`. */
void tp_procfs_threads(uint32_t pid, tp_thread_ids *threads);
void tp_procfs_thread_name(uint32_t pid, uint32_t thread, char name[TP_THREAD_NAME_BYTES]);
bool tp_procfs_thread_cpu_ns(uint32_t pid, uint32_t thread, uint64_t *cpu_ns);
/* The same, and the time for which it has waited for a processor. Some kernels keep neither. */
bool tp_procfs_thread_waits(uint32_t pid, uint32_t thread, uint64_t *cpu_ns, uint64_t *wait_ns);

/* The id by which a thread knows itself, and its runtime reports it. It differs in a container. */
uint32_t tp_procfs_inner_id(uint32_t pid, uint32_t thread);

void tp_procfs_mappings(uint32_t pid, void (*found)(void *self, const tp_mapping *mapping),
                        void *self);

/* The mappings of one file, executable or not. `path` may lack an ending such as " (deleted)". */
void tp_procfs_mappings_of(uint32_t pid, const char *path,
                           void (*found)(void *self, const tp_mapping *mapping), void *self);

/* A number under /proc/sys/kernel. */
long tp_procfs_setting(const char *name, long otherwise);
