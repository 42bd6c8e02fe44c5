/* Takes the text that may hold secrets out of events. policy.c says what stays. */
#pragma once

#include "tool/model/event.h"
#include "tool/query/scrub/text.h"

/* One field of one kind of event, and how often something was taken out of it. */
typedef struct tp_removal {
    const char *what; /* "text", "user name" and so on */
    const char *provider;
    const char *event;
    const char *field;
    uint64_t count;
} tp_removal;

typedef struct tp_scrubber {
    bool keeps_file_paths; /* for a reader that must still find the files */
    TP_VEC(tp_removal) removals;

    tp_text_scrubber texts;
    tp_intern_table removal_ids;
    tp_intern_table paths;
    tp_map request_paths; /* from the activity of each open request to an id in `paths` */
    tp_buffer payload;
    tp_buffer text;
    tp_buffer replacement;
    tp_buffer key;
    TP_VEC(tp_label) labels;
    tp_arena label_texts;
} tp_scrubber;

tp_scrubber *tp_scrubber_new(void);
void tp_scrubber_free(tp_scrubber *scrubber);

/* Points the event at a payload and labels that last until the next call. */
void tp_scrub_event(tp_scrubber *scrubber, tp_event *event);
/* The result lasts until the next call. */
const char *tp_scrub_thread_name(tp_scrubber *scrubber, const char *name);

/* Scrubbing learns the fixed words of routes as requests end. For a file, this sink learns them
 * beforehand, so that the first requests keep theirs too. */
tp_sink tp_scrubber_learning_sink(tp_scrubber *scrubber);
