/* One tab or worker of a recorded page: what its agent.js and V8's profiler say goes to the trace.
 * The page can say anything in their place. */
#pragma once

#include "tool/record/page/join.h"
#include "tool/target/browser/chromium.h"

typedef struct tp_page_thread {
    tp_chromium *chromium;
    char *session;
    tp_page_clock clock;
    tp_join join;
    tp_mono_sampler *sampler;
    json_t *runtime; /* the agent's report of one, while the browser lists its processes */
    tp_page_memory memory;
    size_t assembly_bytes_left; /* that may be read; 0 unless code was compiled ahead of time */
    int awaited_profiles;
    bool has_ended;
} tp_page_thread;

/* Sets up the session. The thread must outlive the browser. */
tp_page_thread *tp_page_thread_new(tp_chromium *chromium, const char *session, const char *name,
                                   tp_page_trace *trace, tp_page_clock clock);
void tp_page_thread_free(tp_page_thread *thread);

void tp_page_thread_on_event(tp_page_thread *thread, const char *method, const json_t *parameters);

/* Asks for V8's samples so far. They come between two tasks. */
void tp_page_thread_request_profile(tp_page_thread *thread, bool is_last);
/* Writes what is left. */
void tp_page_thread_end(tp_page_thread *thread);
