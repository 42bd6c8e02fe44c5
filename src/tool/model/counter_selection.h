/* Which counters a user asked for: `Provider[a,b],Other,EventCounters\Third`. */
#pragma once

#include "tool/base/arena.h"
#include "tool/base/error.h"
#include "tool/base/memory.h"

typedef struct tp_counter_choice {
    const char *provider;
    bool event_counters_only;   /* else a Meter of that name wins */
    TP_VEC(const char *) names; /* none means all */
} tp_counter_choice;

typedef struct tp_counter_selection {
    TP_VEC(tp_counter_choice) choices;
    tp_arena texts;
} tp_counter_selection;

/* Adds to a selection that starts zeroed. */
bool tp_counter_selection_parse(tp_counter_selection *selection, const char *text, tp_error *error);
void tp_counter_selection_free(tp_counter_selection *selection);

typedef enum tp_counter_verdict {
    TP_NOT_SELECTED,
    TP_SELECTED_UNLESS_METER, /* an EventCounter, for which a Meter of the same name may stand */
    TP_SELECTED,
} tp_counter_verdict;

/* Letter case is ignored, and `*` stands for anything. */
tp_counter_verdict tp_counter_selection_test(const tp_counter_selection *selection,
                                             const char *provider, const char *name, bool is_meter);
bool tp_counter_choice_covers(const tp_counter_choice *choice, const char *provider,
                              const char *name);
