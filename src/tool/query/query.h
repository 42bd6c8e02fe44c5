/* A question put to a recording: its inputs, a filter, measures and a grouping. Every view, export,
 * page, slice and diff runs one, so a filter selects the same samples in all of them.
 *
 *   file > reader > measure > stages > filter > tally > names > reshape > merge > profile
 *
 * Files are read one at a time, in the order of their starts, on one clock. Each is named by its
 * own code map, which is then freed, so memory does not grow with the number of files.
 *
 * Use: tp_query_new; set the options; add measures, sinks and analyses; tp_query_run. */
#pragma once

#include "tool/model/process.h"
#include "tool/query/inputs.h"
#include "tool/query/measures/measure.h"
#include "tool/query/requests/request.h"
#include "tool/read/reader.h"
#include "tool/symbols/my_code.h"

typedef struct tp_query tp_query;

/* The reading of one file. */
typedef struct tp_pass {
    tp_query *query;
    const tp_input_file *file;
    uint32_t instance;     /* as in the header */
    tp_reader *reader;     /* while it is read, and after */
    const tp_trace *trace; /* after */
    bool is_continuation;  /* an earlier file holds the start of its process */

    TP_VEC(tp_sink) sinks;
    tp_code_map *code;
    bool has_symbols;
    bool has_lines;
} tp_pass;

void tp_pass_add(tp_pass *pass, tp_sink sink);
/* The file's code map, and its lines. Ask before the file is read, or they stay empty. */
tp_code_map *tp_pass_code(tp_pass *pass);
tp_lines *tp_pass_lines(tp_pass *pass);
/* Options for a tally over the file, with the query's filter, grouping and stages. */
tp_tally_options tp_pass_tally(tp_pass *pass);

/* After the file is read: sets `mine` in the functions of a profile that its code map named. */
void tp_pass_mark_mine(tp_pass *pass, tp_profile *profile);

/* Work that needs more than a sink. Every function may be NULL. */
typedef struct tp_analysis {
    void *self;
    /* Adds sinks for a first round over all the files, for what a stage must know in advance. */
    void (*scan)(void *self, tp_pass *pass);
    /* Between the two rounds. */
    void (*scanned)(void *self, tp_query *query);
    /* Before a file is read: adds sinks. */
    void (*begin)(void *self, tp_pass *pass);
    /* Changes the named stacks of each of the file's profiles, before it joins the other files'. */
    void (*reshape)(void *self, tp_pass *pass, tp_profile *profile);
    /* After the file is read, while its code map lasts. In either round, and for a file that proved
     * unreadable too: `pass->trace` is then NULL. */
    void (*end)(void *self, tp_pass *pass);
    /* After the last file. */
    void (*finish)(void *self, tp_query *query);
    /* When the query is freed. */
    void (*free)(void *self);
} tp_analysis;

/* One profile that a query makes. */
typedef struct tp_result {
    const tp_measure *measure;
    tp_state states;
    bool with_own_lines; /* set before the run: the user's code gets lines, in this profile */
    tp_profile *profile; /* after the run; the query frees it */
} tp_result;

struct tp_query {
    tp_inputs inputs;
    tp_filter filter;           /* its lists are borrowed */
    tp_request_filter requests; /* likewise */
    bool follows_requests;      /* an analysis applies `requests` by itself */
    bool lacks_requests;        /* as the scan has found */
    tp_grouping grouping;
    tp_symbol_search symbols; /* the query frees it */
    bool with_lines;          /* in the profiles */
    tp_my_code my_code;       /* set its patterns; the query frees it */
    bool marks_mine;          /* the profiles' functions say whether they are the user's */
    bool only_mine;           /* and stacks keep only those */
    bool times_processes;     /* each process gets its running time and hottest function */
    bool strict;              /* a cut or damaged file is an error */
    bool time_order;          /* sinks get each file's events sorted by time */
    bool names_first; /* a file is read for its names alone first, for sinks that name events */
    tp_event_editor editor; /* or zeroed */
    tp_buffer *gcdump;      /* takes the plain bytes of a lone input that proves to be a .gcdump */

    /* The answer. */
    const tp_trace *trace; /* all the files as one; NULL for a .gcdump */
    tp_traced_processes processes;
    tp_recorded_events recorded;
    tp_notes notes;    /* about the recording; `trace` points to them */
    tp_notes warnings; /* about reading it, for standard error */
    tp_lines *lines;   /* of all the files; NULL if none was asked for */
    tp_pass last;      /* the file being read; afterwards the last one, still open */

    TP_VEC(tp_stage) stages;
    struct tp_query_state *state;
};

/* Finds the files and settles the selection's times into `filter`. If that fails, so will the run.
 */
tp_query *tp_query_new(const tp_selection *selection, const tp_filter *filter);
void tp_query_free(tp_query *query);

/* Asks for a profile of the samples in `states`. The result lasts as long as the query. */
tp_result *tp_query_measure(tp_query *query, const tp_measure *measure, tp_state states);
/* The sink sees every file, with a header and new schemas for each. It ends once, after the last.
 */
void tp_query_add_sink(tp_query *query, tp_sink sink);
void tp_query_add_analysis(tp_query *query, tp_analysis analysis);
/* The samples of every measure pass through the stages, in the order in which they were added. */
void tp_query_add_stage(tp_query *query, tp_stage stage);

bool tp_query_run(tp_query *query, tp_error *error);
/* For a sink that has seen enough. */
void tp_query_stop(tp_query *query);
