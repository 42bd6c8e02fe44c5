/* Makes the events of common/own_events.h and delivers them to a sink, as a reader would. */
#pragma once

#include "common/buffer.h"
#include "common/own_events.h"
#include "tool/model/event.h"

/* Times are CLOCK_MONOTONIC nanoseconds, which is also the runtime's clock. */
typedef struct tp_own_stream {
    tp_sink sink;
    uint32_t pid;
    int64_t origin_ns;
    int64_t time_ns; /* that the next event gets */
    uint64_t stacks; /* delivered so far */
    tp_buffer payload;
} tp_own_stream;

typedef struct tp_own_module {
    uint64_t id;
    uint64_t start;
    uint64_t size;
    uint64_t load_bias;
    tp_own_module_kind kind;
    const char *path;
    const char *build_id;
} tp_own_module;

typedef struct tp_own_method {
    uint64_t id;
    uint64_t module_id;
    uint64_t start;
    uint64_t size;
    uint32_t flags;   /* TP_METHOD_* */
    const char *type; /* NULL counts as "", here and below */
    const char *name;
    const char *signature;
} tp_own_method;

int64_t tp_monotonic_ns(void);
int64_t tp_thread_cpu_ns(void); /* of the caller */

/* The header of a trace of a local process, whose time 0 is `start_ns`. */
tp_trace_header tp_own_header(uint32_t pid, int64_t start_ns);

/* Delivers the header. */
void tp_own_open(tp_own_stream *stream, tp_sink sink, uint32_t pid, int64_t start_ns);
void tp_own_end(tp_own_stream *stream);
void tp_own_free(tp_own_stream *stream);

/* Sets the time of the events that follow. It never moves back. */
void tp_own_advance(tp_own_stream *stream, int64_t time_ns);
/* The same, and tells the sink. */
void tp_own_watermark(tp_own_stream *stream, int64_t time_ns);

void tp_own_sampler_info(tp_own_stream *stream, int64_t period_ns);
/* With no frames, the idle marker. */
void tp_own_sample(tp_own_stream *stream, uint32_t thread, const uint64_t *frames, uint32_t depth);
void tp_own_samples_lost(tp_own_stream *stream, uint64_t count);
void tp_own_sampling_ends(tp_own_stream *stream);
void tp_own_context_switch(tp_own_stream *stream, uint32_t thread, tp_own_thread_state state);
void tp_own_thread_name(tp_own_stream *stream, uint32_t thread, const char *name);
void tp_own_thread_cpu_time(tp_own_stream *stream, uint32_t thread, uint64_t cpu_ns);
void tp_own_cpu_wait(tp_own_stream *stream, uint64_t interval_ns, uint64_t cpu_ns,
                     uint64_t wait_ns);
void tp_own_mapping(tp_own_stream *stream, const tp_own_module *module);

/* These three write the rundown provider's events, which the stock tools understand. */
void tp_own_rundown_module(tp_own_stream *stream, uint64_t module_id, const char *path);
void tp_own_rundown_method(tp_own_stream *stream, const tp_own_method *method);
/* Repeats a method event of the runtime's. */
void tp_own_rundown_copy(tp_own_stream *stream, uint32_t version, tp_cursor payload);
