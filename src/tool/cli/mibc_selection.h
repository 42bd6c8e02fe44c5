/* Which of the methods that ran go into a profile, by dotnet-pgo's options. */
#pragma once

#include "tool/cli/args.h"
#include "tool/query/pgo_run.h"

#include <regex.h>

extern const tp_option tp_mibc_selection_options[];

typedef struct tp_mibc_selection {
    uint32_t pid;     /* 0 keeps all */
    regex_t *include; /* each of these four may be NULL */
    regex_t *exclude;
    regex_t *first;
    regex_t *last;
    int64_t from_ns; /* of a method's first use; both ends count */
    int64_t to_ns;
} tp_mibc_selection;

tp_mibc_selection tp_mibc_selection_parse(const tp_args *args);
void tp_mibc_selection_free(tp_mibc_selection *selection);

/* A copy whose times lie within those of the `first` and `last` methods. It needs no freeing. */
tp_mibc_selection tp_mibc_selection_for(const tp_mibc_selection *selection, const tp_pgo_run *run,
                                        const char *path);
bool tp_mibc_selection_keeps(void *selection, const tp_run_method *method);
