/* Named sets of providers (--profile), and the runtime's keywords by name (--clrevents). */
#pragma once

#include "common/cursor.h"

typedef enum tp_sampling {
    TP_SAMPLING_AUTO, /* the OS sampler where the kernel allows it, else the runtime's */
    TP_SAMPLING_OS,
    TP_SAMPLING_RUNTIME,
    TP_SAMPLING_NONE,
} tp_sampling;

typedef struct tp_collect_profile {
    const char *name;
    const char *summary;
    const char *providers; /* in the syntax of --providers */
    tp_sampling sampling;
} tp_collect_profile;

/* The first is the default. The list ends with {0}. */
extern const tp_collect_profile tp_collect_profiles[];

typedef struct tp_clr_keyword {
    const char *name;
    uint64_t mask;
} tp_clr_keyword;

/* Ends with {0}. */
extern const tp_clr_keyword tp_clr_keywords[];
