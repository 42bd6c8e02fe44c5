/* Runs every analysis over a trace, and ranks a sentence from each by the delay that it causes. */
#pragma once

#include "tool/query/hot_line.h"
#include "tool/query/query.h"

/* Of this one, `heap report` says more. */
#define TP_HEAP_HIGHLIGHT "heap"

typedef struct tp_highlight {
    const char *view; /* the view of `report` that says more, or TP_HEAP_HIGHLIGHT */
    char *text;
    double stake; /* roughly, the share of the run by which it delays the program's own threads */
} tp_highlight;

typedef TP_VEC(tp_highlight) tp_highlights;
void tp_highlights_free(tp_highlights *highlights);

typedef struct tp_survey tp_survey;

/* Adds its measures and sinks to the query. */
tp_survey *tp_survey_new(tp_query *query);
void tp_survey_free(tp_survey *survey);

/* After the run. `samples` are those of the running threads, with their functions marked as the
 * user's or not, and `own` is the hottest line in them. */
tp_highlights tp_survey_highlights(tp_survey *survey, const tp_profile *samples,
                                   const tp_hot_line *own);
