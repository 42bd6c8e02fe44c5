/* The unwind rule at any address of a sampled process, found once. */
#pragma once

#include "tool/record/sampler/address_space.h"
#include "tool/record/sampler/unwind/walk.h"

/* What all sampled processes share. A zeroed one is empty. */
typedef struct tp_unwind_files {
    tp_intern_table file_keys;
    TP_VEC(struct unwind_file *) files;
    tp_intern_table rule_keys;
    TP_VEC(tp_unwind_rule) rules; /* the distinct ones, which are few */
} tp_unwind_files;

void tp_unwind_files_free(tp_unwind_files *files);

/* Zero it, and set the first two members. */
typedef struct tp_unwind_rules {
    tp_unwind_files *files;
    tp_address_space *space;

    tp_map found;        /* to an index + 1 of the files' rules */
    uint64_t generation; /* of the address space, when they were found */
    bool has_code_file;
    int code_file; /* the runtime's shared memory */
} tp_unwind_rules;

void tp_unwind_rules_free(tp_unwind_rules *rules);
tp_rule_source tp_unwind_rules_source(tp_unwind_rules *rules);
/* Speeds up the walk of a sample, most of whose callers the kernel's chain foretells. */
void tp_unwind_rules_prefetch(const tp_unwind_rules *rules, const tp_user_sample *sample);

/* Call it when the process has mapped TP_RUNTIME_MEMORY_PATH, which can be opened only while the
 * process lives. */
void tp_unwind_rules_open_code(tp_unwind_rules *rules, uint32_t pid);
/* The runtime has freed this code. */
void tp_unwind_rules_forget(tp_unwind_rules *rules, uint64_t start, uint64_t size);
