/* Turns a run's ids into references in an image, by way of the assemblies that ran. */
#pragma once

#include "tool/query/pgo_run.h"
#include "tool/symbols/references.h"
#include "tool/write/mibc/image.h"

/* Why a method stays out of a profile. */
typedef enum tp_omission {
    TP_OMISSION_NONE,
    TP_OMISSION_MISSING,     /* an assembly */
    TP_OMISSION_MISMATCHED,  /* likewise */
    TP_OMISSION_NO_DETAILS,  /* its type arguments were not recorded */
    TP_OMISSION_UNDESCRIBED, /* nor was one of its types or modules */
    TP_OMISSION_UNSUPPORTED,
    TP_OMISSION_DYNAMIC,
    TP_OMISSION_FILTERED,
} tp_omission;

/* Set the first four, and zero the rest. */
typedef struct tp_resolver {
    tp_image *image;
    const tp_pgo_run *run;
    const tp_code_map *code;
    const tp_references *references;

    /* About the latest request. */
    tp_omission omission;
    const char *culprit;             /* the assembly that is missing or mismatched, or "" */
    const char *refusal;             /* a sentence on the mismatch */
    TP_VEC(const char *) assemblies; /* the defining one, then those of the type arguments */

    uint32_t pid;
    tp_map opened; /* from a tp_module to its tp_reference */
} tp_resolver;

void tp_resolver_free(tp_resolver *resolver);

/* These return a token, or 0 and set `omission`. */
uint32_t tp_resolver_method(tp_resolver *resolver, const tp_run_method *method);
uint32_t tp_resolver_type(tp_resolver *resolver, uint32_t pid, uint64_t type_id);
