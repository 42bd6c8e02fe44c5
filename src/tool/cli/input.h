/* A verb's query: made from its operands and options, and run with its warnings printed. */
#pragma once

#include "tool/cli/args.h"
#include "tool/cli/paths.h"
#include "tool/query/query.h"

/* --strict. */
extern const tp_option tp_input_options[];
/* --from, --to, --process, --thread, --state, --include, --exclude, --route, --request and
 * --slower-than. */
extern const tp_option tp_filter_options[];
/* --mine and --my-code. */
extern const tp_option tp_my_code_options[];

/* The name of the first filter that was given, other than `except` (or NULL); else NULL. */
const char *tp_given_filter(const tp_args *args, const char *except);

static inline bool tp_args_are_filtered(const tp_args *args)
{
    return tp_given_filter(args, NULL) != NULL;
}

/* The states that --state names, or else `otherwise`. */
tp_state tp_args_states(const tp_args *args, tp_state otherwise);

/* The operands of `report` are FILE... [VIEW [NAME]]. This many are files. */
size_t tp_report_file_count(const tp_args *args);
/* That NAME, or NULL. */
const char *tp_report_operand(const tp_args *args);

typedef struct tp_input {
    const tp_args *args;
    tp_query *query;       /* its filter's states are all, unless --state was given */
    char *path;            /* the one input, or else `typed` */
    char *typed;           /* the inputs, as they would be typed again */
    const tp_trace *trace; /* after reading: the query's */

    TP_VEC(uint64_t) threads;
    tp_texts my_modules;
    tp_texts routes;
    tp_texts includes;
    tp_texts excludes;
} tp_input;

/* Each path is a trace or a folder of them. With none, only the filter is of use. */
void tp_input_open_all(tp_input *input, const tp_args *args, const char *const *paths,
                       size_t count);
void tp_input_open(tp_input *input, const tp_args *args, const char *path);
/* For a view of `report`. */
void tp_input_open_report(tp_input *input, const tp_args *args);
void tp_input_close(tp_input *input);

/* The sink sees every file, and ends once. */
static inline void tp_input_add(tp_input *input, tp_sink sink)
{
    tp_query_add_sink(input->query, sink);
}

/* Asks for a profile, of the states that --state names or else of `otherwise`. */
tp_result *tp_input_measure(tp_input *input, const tp_measure *measure, tp_state otherwise);

/* Runs the query. A cut or damaged trace gets one warning, or is an error under --strict. */
bool tp_input_read(tp_input *input, tp_error *error);

/* A short name for the inputs, such as "app.nettrace and 2 more". Free it. */
char *tp_input_title(const tp_input *input);
