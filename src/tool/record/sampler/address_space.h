/* Follows what one sampled process has mapped, and names its native code as samples land in it. */
#pragma once

#include "tool/record/sampler/kernel_symbols.h"
#include "tool/record/sampler/managed_names.h"

typedef struct tp_region {
    tp_mapping mapping;
    /* The rest is filled in when a sample first lands here. */
    uint64_t module_id;
    const tp_native_image *image; /* NULL for managed code */
} tp_region;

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

    TP_VEC(tp_region) regions; /* by address */
    tp_map seen;               /* the addresses that have been dealt with */
    tp_map named_starts;
    TP_VEC(tp_named_function) named;
    tp_region kernel;
    TP_VEC(uint64_t) kernel_addresses;
    uint64_t module_count;
} tp_address_space;

void tp_address_space_free(tp_address_space *space);

void tp_address_space_map(tp_address_space *space, const tp_mapping *mapping);
/* After exec, with a NULL parent, or after fork. */
void tp_address_space_reset(tp_address_space *space, const tp_address_space *parent);

/* Writes the names that a stack needs, and returns how many of its frames are real: a walk through
 * code without frame pointers ends in addresses that are not code. */
uint32_t tp_address_space_name_stack(tp_address_space *space, const uint64_t *frames,
                                     uint32_t depth);

/* Writes the closing names. */
void tp_address_space_finish(tp_address_space *space, tp_kernel_symbols *kernel);
