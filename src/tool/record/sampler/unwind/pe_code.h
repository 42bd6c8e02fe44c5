/* Finds the unwind data of ReadyToRun code, in an assembly, a composite image or a single-file app.
 */
#pragma once

#include "tool/base/memory.h"
#include "tool/record/sampler/unwind/managed_rules.h"

typedef struct tp_pe_section {
    uint32_t address; /* relative to the image's */
    uint32_t size;
    uint64_t file_offset;
} tp_pe_section;

/* A zeroed one has no rules. */
typedef struct tp_pe_code {
    tp_byte_source file;
    TP_VEC(tp_pe_section) sections;
    TP_VEC(tp_function_row) rows;
} tp_pe_code;

/* Opens the image that holds the byte at `file_offset`. It keeps `file`. */
void tp_pe_code_open(tp_pe_code *image, tp_byte_source file, uint64_t file_offset);
void tp_pe_code_free(tp_pe_code *image);

/* For x86-64. See tp_x64_managed_rule. */
tp_unwind_rule tp_pe_rule_at(tp_pe_code *image, uint64_t file_offset, bool is_leaf);
