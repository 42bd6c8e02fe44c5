/* Verbs, report views and convert formats. Each is one file that defines one constant, named after
 * the file, and the build lists them:
 *
 *   commands/heap_report.c   const tp_command tp_command_heap_report
 *   views/top.c              const tp_variant tp_view_top
 *   formats/pprof.c          const tp_variant tp_format_pprof
 *
 * Parsing, help, the man page and shell completion all come from these. */
#pragma once

#include "tool/base/error.h"
#include "tool/cli/args.h"

#include <stdio.h>

enum {
    TP_MAX_OPTION_GROUPS = 8,
    TP_MAX_EXAMPLES = 5
};

/* A view of `report`, or a format of `convert`. */
typedef struct tp_variant {
    const char *name;
    const char *operand; /* a view's required operand, such as "NAME"; or NULL */
    const char *summary;
    int rank;                                       /* help lists the lowest first */
    const tp_option *options[TP_MAX_OPTION_GROUPS]; /* beyond the verb's own */

    /* A view. See tp_input_open_report for its operands. Returns the exit code. */
    int (*run)(const tp_args *args);

    /* A format. The caller opens and closes `out`. */
    const char *ending; /* of the default output, such as ".speedscope.json" */
    bool (*write)(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error);
} tp_variant;

/* The headings of the list of verbs. */
typedef enum tp_topic {
    TP_TOPIC_RECORD,
    TP_TOPIC_READ,
    TP_TOPIC_MEMORY,
    TP_TOPIC_COUNTERS,
    TP_TOPIC_OTHER,
} tp_topic;

typedef struct tp_command {
    const char *name;                      /* one word or two: "info", "heap report" */
    const char *alias;                     /* the stock tool's spelling, if it differs; or NULL */
    const char *usage;                     /* what follows the name: "FILE [VIEW]" */
    const char *summary;                   /* a phrase for the list of verbs */
    const char *details;                   /* sentences for its own help, or NULL */
    const char *examples[TP_MAX_EXAMPLES]; /* whole command lines */
    tp_topic topic;
    int rank; /* within the topic */
    size_t min_operands;
    size_t max_operands;
    bool launches; /* takes "-- COMMAND..." */
    const tp_option *options[TP_MAX_OPTION_GROUPS];
    const tp_variant *const *(*variants)(void);
    const char *variant_noun;        /* "view" */
    int (*run)(const tp_args *args); /* returns the exit code; NULL if it needs Linux */
} tp_command;

/* Each list is in the order of help, and ends with NULL. */
const tp_command *const *tp_commands(void);
const tp_variant *const *tp_views(void);
const tp_variant *const *tp_formats(void);

/* The verb that `argv` starts with, and how many words spell it; or NULL. */
const tp_command *tp_command_find(char **argv, size_t *words);

/* The options of a verb and of its variants, each name once. Release with TP_VEC_FREE. */
tp_options tp_command_options(const tp_command *command);

/* Whether one of `groups` has the option `name`. */
bool tp_groups_have(const tp_option *const groups[TP_MAX_OPTION_GROUPS], const char *name);

/* The variant called `name`, in any letter case. A wrong name, or a given option that belongs only
 * to other variants, is a usage error. */
const tp_variant *tp_variant_choose(const tp_args *args, const tp_variant *const *variants,
                                    const char *noun, const char *name);

/* Writes `input` in `format` to `output`, or if that is NULL beside the input. */
bool tp_convert(const tp_args *args, const tp_variant *format, const char *input,
                const char *output, tp_error *error);
/* The same for one or more inputs, as one recording. */
bool tp_convert_all(const tp_args *args, const tp_variant *format, const tp_texts *inputs,
                    const char *output, tp_error *error);
