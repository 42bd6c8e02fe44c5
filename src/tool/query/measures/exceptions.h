/* Thrown exceptions, caught or not. */
#pragma once

#include "tool/query/measures/measure.h"

/* In a profile of tp_measure_exceptions, each throw weighs 1 and is labelled with its type and
 * message. Stacks end at the code that threw, without the runtime's helpers. */

/* The throws of one type from one line. */
typedef struct tp_throw_site {
    const char *type;
    const char *message;    /* the most frequent */
    uint64_t message_count; /* of different ones; a floor, if there are very many */
    uint32_t stack;         /* as tp_profile_keep_sites leaves it */
    const tp_frame *frame;  /* its innermost */
    uint64_t count;
} tp_throw_site;

typedef TP_VEC(tp_throw_site) tp_throw_sites;

/* Cuts the profile's stacks down to sites, and returns them, most frequent first. Their frames and
 * strings are the profile's. Release with TP_VEC_FREE. */
tp_throw_sites tp_throw_sites_of(tp_profile *profile);
