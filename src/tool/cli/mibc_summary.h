/* What went into a profile, and why the rest did not. */
#pragma once

#include "tool/cli/args.h"
#include "tool/write/mibc/builder.h"

typedef struct tp_mibc_summary {
    const tp_mibc_builder *builder;
    const char *output;
    bool complete; /* every trace is */
    uint64_t lost;
} tp_mibc_summary;

/* One warning for each assembly that is missing or mismatched. */
void tp_mibc_warn_of_assemblies(const tp_mibc_builder *builder);

/* As text or JSON. `lists_each` makes the text name every method that was left out. */
void tp_mibc_summary_print(const tp_args *args, const tp_mibc_summary *summary, bool lists_each);
