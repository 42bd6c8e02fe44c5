/* Reading a trace for a verb: open, add sinks, read, use the results, close. */
#pragma once

#include "tool/cli/args.h"
#include "tool/query/samples.h"
#include "tool/read/reader.h"

/* --strict. */
extern const tp_option tp_input_options[];
/* --from, --to, --thread, --state, --include and --exclude. */
extern const tp_option tp_filter_options[];

/* The name of the first of those that was given, other than `except` (or NULL); else NULL. */
const char *tp_given_filter(const tp_args *args, const char *except);

static inline bool tp_args_are_filtered(const tp_args *args)
{
    return tp_given_filter(args, NULL) != NULL;
}

typedef struct tp_input {
    const tp_args *args;
    const char *path;
    tp_filter filter;      /* from the options; its states are all, unless --state was given */
    bool time_order;       /* set before reading, to get events sorted by time */
    tp_buffer *gcdump;     /* set before reading, to take a .gcdump too: its plain bytes go here */
    const tp_trace *trace; /* after reading a trace */

    TP_VEC(tp_sink) sinks;
    TP_VEC(uint64_t) threads;
    tp_texts includes;
    tp_texts excludes;
    tp_code_map *code;
    tp_samples *samples;
    tp_reader *reader;
} tp_input;

void tp_input_open(tp_input *input, const tp_args *args, const char *path);
void tp_input_close(tp_input *input);

void tp_input_add(tp_input *input, tp_sink sink);
/* The input's code map. The first call adds its sink. */
tp_code_map *tp_input_code(tp_input *input);
/* Options for a tally over this input, with its code map and filter. */
tp_tally_options tp_input_tally(tp_input *input, int64_t time_slice_ns);
/* Makes `input->samples`, and adds its sink. */
void tp_input_want_samples(tp_input *input, int64_t time_slice_ns);

/* Fills `code` ahead of reading, for a sink that names each event as it comes. Names come last in a
 * trace, so a file is read once for them alone; a pipe gets a warning instead. */
bool tp_input_learn_names(tp_input *input, tp_code_map *code, tp_error *error);

/* Reads it all. A cut or damaged trace gets one warning, or is an error under --strict. */
bool tp_input_read(tp_input *input, tp_error *error);

/* The profile of the samples in the states that --state names, or else in `otherwise`. */
tp_profile *tp_input_profile(tp_input *input, tp_state otherwise, tp_lines *lines);
