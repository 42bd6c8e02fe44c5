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

typedef struct tp_highlight_finder tp_highlight_finder;

/* Adds its measures and sinks to the query. */
tp_highlight_finder *tp_highlight_finder_new(tp_query *query);
void tp_highlight_finder_free(tp_highlight_finder *finder);

/* After the run. `samples` are those of the running threads, with their functions marked as the
 * user's or not, and `own` is the hottest line in them. */
tp_highlights tp_highlight_finder_finish(tp_highlight_finder *finder, const tp_profile *samples,
                                         const tp_hot_line *own);
