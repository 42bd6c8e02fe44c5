/* The kernel's functions, for all sampled processes: from the cache, else from /proc/kallsyms. */
#pragma once

#include "tool/record/sampler/kernel_cache.h"

/* A zeroed one has read nothing yet. */
typedef struct tp_kernel_symbols {
    const char *root; /* a test's stand-in for "/", or NULL */
    bool opened_cache;
    bool read_list;
    tp_kernel_cache cache;
    tp_native_image listed;
} tp_kernel_symbols;

void tp_kernel_symbols_free(tp_kernel_symbols *kernel);

/* Finds the function that holds an address. Its name lasts as long as `kernel`. */
bool tp_kernel_function_at(tp_kernel_symbols *kernel, uint64_t address,
                           tp_native_function *function);
