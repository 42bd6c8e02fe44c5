/* Thrown exceptions, caught or not. */
#pragma once

#include "tool/query/tally.h"

typedef struct tp_exceptions tp_exceptions;

tp_exceptions *tp_exceptions_new(const tp_tally_options *options);
void tp_exceptions_free(tp_exceptions *exceptions);
tp_sink tp_exceptions_sink(tp_exceptions *exceptions);

/* Each throw weighs 1 and is labelled with its type. Stacks end at the code that threw, without the
 * runtime's helpers. `lines` may be NULL. The caller frees the profile. */
tp_profile *tp_exceptions_profile(tp_exceptions *exceptions, tp_lines *lines);

/* The throws of one type from one line. */
typedef struct tp_throw_site {
    const char *type;
    const char *message;    /* the most frequent */
    uint64_t message_count; /* of different ones; a floor, if there are very many */
    uint32_t stack;         /* as tp_profile_keep_sites leaves it */
    const tp_frame *frame;  /* its innermost */
    uint64_t count;
} tp_throw_site;

typedef struct tp_throws {
    tp_profile *profile;         /* owns the frames and strings */
    TP_VEC(tp_throw_site) sites; /* most frequent first */
} tp_throws;

tp_throws tp_exceptions_sites(tp_exceptions *exceptions, tp_lines *lines);
void tp_throws_free(tp_throws *throws);
