/* Reads the memory of another process, which goes on running. */
#pragma once

#include "tool/base/memory.h"

typedef struct tp_memory_region {
    uint64_t start;
    uint64_t size;
} tp_memory_region;

typedef TP_VEC(tp_memory_region) tp_memory_regions;

/* Appends its readable and writable regions. Both return false if that is denied or it has gone. */
bool tp_process_memory_regions(int pid, tp_memory_regions *regions);
bool tp_process_memory_read(int pid, uint64_t address, void *into, size_t size);
