/* Merges runs into one .mibc profile. */
#pragma once

#include "tool/model/pgo.h"
#include "tool/write/mibc/resolver.h"

typedef struct tp_mibc_entry {
    uint32_t token;
    const char *group;
    double weight;
    TP_VEC(tp_map_entry) calls; /* a callee's token, and a number of samples */
    tp_pgo_records records;     /* with tokens for their types and methods */
    int32_t runs;               /* that the records add up */
} tp_mibc_entry;

typedef struct tp_omitted {
    const char *method;
    tp_omission why;
    const char *assembly; /* the missing or mismatched one, or "" */
    const char *refusal;  /* a sentence on the mismatch, or "" */
} tp_omitted;

/* Start from a zeroed one. Its texts are interned, so equal ones have equal pointers. */
typedef struct tp_mibc_builder {
    TP_VEC(tp_mibc_entry) entries; /* in order of first use */
    TP_VEC(tp_omitted) omitted;    /* one that several runs share is listed once */
    uint64_t unusable_counts;      /* methods whose counts were cut, or unlike an earlier run's */
    uint64_t unnamed_handles;      /* classes and targets in the counts that became "unknown" */

    size_t runs;
    bool is_mono;
    const char *os;
    const char *architecture;

    tp_image image;
    tp_map entry_indexes; /* plus 1, by token */
    tp_map omitted_counts;
    tp_intern_table texts;
} tp_mibc_builder;

void tp_mibc_builder_free(tp_mibc_builder *builder);

typedef struct tp_mibc_source {
    const tp_pgo_run *run;
    const tp_code_map *code;
    const tp_references *references;
    bool (*keeps)(void *self, const tp_run_method *method);
    void *self;
} tp_mibc_source;

void tp_mibc_builder_add(tp_mibc_builder *builder, const tp_mibc_source *source);

/* Fills an empty `out` with the bare file, which is to be called `name`. Call it once. */
void tp_mibc_builder_finish(tp_mibc_builder *builder, const char *name, tp_buffer *out);
