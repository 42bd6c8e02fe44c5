/* The kernel's functions in a file, for the next recording: the kernel takes some 50 ms to list
 * them. Its addresses are secret, so the file is the user's alone, in a folder of theirs. */
#pragma once

#include "tool/record/sampler/native_symbols.h"

/* A zeroed one finds nothing and saves nothing. */
typedef struct tp_kernel_cache {
    char *path;    /* NULL if there is no place for it, or no telling when it is out of date */
    tp_buffer key; /* the state of the kernel, with which a file that is up to date begins */
    tp_mapped_file file; /* only if it is */
    tp_cursor rows;
    tp_cursor names;
} tp_kernel_cache;

/* `root` is the folder that holds /proc, /sys and /run: "", except in tests. */
void tp_kernel_cache_open(tp_kernel_cache *cache, const char *root);
void tp_kernel_cache_close(tp_kernel_cache *cache);

/* A damaged entry is not found. The function's name lasts until the cache is closed. */
bool tp_kernel_cache_find(const tp_kernel_cache *cache, uint64_t address,
                          tp_native_function *function);

/* Saves functions in order of address, read since the cache was opened, unless it was up to date.
 * A failure only costs the next recording time, and is not reported. */
void tp_kernel_cache_save(const tp_kernel_cache *cache, const tp_native_function *functions,
                          size_t count);
