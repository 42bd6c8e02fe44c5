/* Encodes what a browser tells of a page as an ordinary NetTrace. A browser knows functions by
 * name, so each is given an address, and the events that name code. */
#pragma once

#include "common/buffer.h"
#include "tool/model/page_events.h"

enum {
    TP_PAGE_MAX_FRAMES = 1024
};

typedef struct tp_page_trace tp_page_trace;

typedef struct tp_page_clock {
    int64_t start_ns; /* time 0, on the clock of all times here */
    int64_t start_unix_ns;
    int64_t period_ns;
} tp_page_clock;

/* Appends whole blocks to `out`, which the caller may empty between calls. */
tp_page_trace *tp_page_trace_new(tp_page_clock clock, uint32_t pid, tp_buffer *out);
void tp_page_trace_flush(tp_page_trace *trace);
/* Promises that no event to come is older than the newest so far, so that readers may forget. */
void tp_page_trace_settle(tp_page_trace *trace);
/* Writes the ending, and frees the trace. */
void tp_page_trace_end(tp_page_trace *trace, int64_t time_ns);

/* Returns the id of a new thread. */
uint32_t tp_page_trace_thread(tp_page_trace *trace, const char *name);

/* These return the frame that stands for a function. */
uint64_t tp_page_trace_function(tp_page_trace *trace, const char *module, const char *name);
uint64_t tp_page_trace_method(tp_page_trace *trace, const char *assembly, const char *type,
                              const char *name);

typedef struct tp_page_stack {
    uint64_t frames[TP_PAGE_MAX_FRAMES]; /* leaf first */
    uint32_t depth;
} tp_page_stack;

/* Adds a caller, if there is room. */
static inline void tp_page_stack_push(tp_page_stack *stack, uint64_t frame)
{
    if (stack->depth < TP_PAGE_MAX_FRAMES)
        stack->frames[stack->depth++] = frame;
}

/* An empty stack says that the thread is idle. */
void tp_page_trace_sample(tp_page_trace *trace, uint32_t thread, int64_t time_ns, int64_t weight_ns,
                          const tp_page_stack *stack);

typedef struct tp_page_collection {
    int64_t start_ns;
    int64_t pause_ns;
    uint32_t generation;
    uint32_t reason; /* as in the runtime's GCStart event */
    uint64_t promoted_bytes;
    uint64_t old_bytes; /* in use afterwards; 0 if unknown */
    uint64_t large_bytes;
} tp_page_collection;

void tp_page_trace_collection(tp_page_trace *trace, uint32_t thread,
                              const tp_page_collection *collection);
void tp_page_trace_startup(tp_page_trace *trace, int64_t time_ns, uint64_t download_bytes,
                           const int64_t phases_ns[TP_STARTUP_PHASES]);
/* Returns false, and writes nothing, if the trace has that note already. */
bool tp_page_trace_note(tp_page_trace *trace, const char *key, const char *text);
