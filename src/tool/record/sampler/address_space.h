/* Follows what one sampled process has mapped, and names its native code as samples land in it. */
#pragma once

#include "tool/record/sampler/kernel_symbols.h"
#include "tool/record/sampler/managed_names.h"

#define TP_KERNEL_START (UINT64_C(1) << 63)
/* The runtime keeps code and its headers in shared memory, so as to map them twice. */
#define TP_RUNTIME_MEMORY_PATH "/memfd:doublemapper"

typedef struct tp_region {
    tp_mapping mapping;
    /* The rest is filled in when a sample first lands here. */
    bool is_sampled;
    uint64_t file_version;
    const tp_native_image *image; /* NULL for managed code */
    uint64_t module_id;           /* once it has been announced */
} tp_region;

typedef TP_VEC(tp_region) tp_regions; /* by address */

typedef struct tp_named_function {
    uint64_t module_id;
    uint64_t start;
    uint64_t size;
    const char *name; /* mangled */
} tp_named_function;

/* Zero it, and set the first three members. */
typedef struct tp_address_space {
    tp_own_stream *stream;
    tp_native_symbols *symbols;
    tp_managed_names *managed;

    tp_regions regions;        /* of code */
    tp_regions runtime_memory; /* whatever it holds */
    uint64_t generation;       /* changes when sampled code is replaced */
    tp_map seen;               /* the addresses that have been dealt with */
    tp_map named_starts;
    TP_VEC(tp_named_function) named;
    tp_region kernel;
    tp_region markers;
    tp_region labels;
    TP_VEC(uint64_t) kernel_addresses;
    uint64_t module_count;
} tp_address_space;

void tp_address_space_free(tp_address_space *space);

void tp_address_space_map(tp_address_space *space, const tp_mapping *mapping);
void tp_address_space_map_runtime_memory(tp_address_space *space, const tp_mapping *mapping);
/* After exec, with a NULL parent, or after fork. */
void tp_address_space_reset(tp_address_space *space, const tp_address_space *parent);

bool tp_is_generated_code(const char *path);
/* The code at an address, or NULL. Like the next, it lasts until something is mapped. */
const tp_region *tp_address_space_region(tp_address_space *space, uint64_t address);
const tp_mapping *tp_address_space_runtime_memory(const tp_address_space *space, uint64_t address);

/* The frame that stands for the runtime's code by one of the symbols' labels. */
uint64_t tp_address_space_label(uint32_t label);

/* Writes the names that a stack needs, and returns how many of its frames are real: a walk through
 * code without frame pointers ends in addresses that are not code. */
uint32_t tp_address_space_name_stack(tp_address_space *space, const uint64_t *frames,
                                     uint32_t depth);

/* Writes the closing names, and forgets that any were written. */
void tp_address_space_finish(tp_address_space *space, tp_kernel_symbols *kernel);
