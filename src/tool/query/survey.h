/* Runs every analysis over a trace, and ranks a sentence from each by the delay that it causes. */
#pragma once

#include "tool/query/tally.h"

/* Of this one, `heap report` says more. */
#define TP_HEAP_HIGHLIGHT "heap"

typedef struct tp_highlight {
    const char *view; /* the view of `report` that says more, or TP_HEAP_HIGHLIGHT */
    char *text;
    double stake; /* roughly, the share of the run by which it delays the program's own threads */
} tp_highlight;

typedef TP_VEC(tp_highlight) tp_highlights;
void tp_highlights_free(tp_highlights *highlights);

enum {
    TP_SURVEY_SINKS = 7
};
typedef struct tp_survey tp_survey;

tp_survey *tp_survey_new(const tp_tally_options *options);
void tp_survey_free(tp_survey *survey);
void tp_survey_sinks(tp_survey *survey, tp_sink sinks[TP_SURVEY_SINKS]);

/* After the trace has ended. `samples` are those of its running threads. */
tp_highlights tp_survey_highlights(tp_survey *survey, const tp_trace *trace,
                                   const tp_profile *samples);
