/* The linear memory of a page's WebAssembly module, read from outside the page's process. */
#pragma once

#include "tool/base/memory.h"

enum {
    TP_PAGE_MARKER_BYTES = 16
};

/* Random bytes that the page has written into the memory, by which that is found. */
typedef struct tp_page_marker {
    uint8_t bytes[TP_PAGE_MARKER_BYTES];
    uint32_t address;
    uint32_t memory_bytes;
} tp_page_marker;

typedef struct tp_page_memory {
    int pid;
    uint64_t base; /* V8 reserves all of a memory's range, so it stays here as it grows */
} tp_page_memory;

/* False if that process does not hold it, or may not be read. */
bool tp_page_memory_find(tp_page_memory *memory, int pid, const tp_page_marker *marker);
bool tp_page_memory_read(const tp_page_memory *memory, uint32_t address, void *into, size_t size);
