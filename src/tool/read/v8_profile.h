/* V8's sampled profile of one thread, as the DevTools protocol and DevTools' files hold it. */
#pragma once

#include "tool/base/arena.h"
#include "tool/base/memory.h"
#include "tool/read/page_trace.h"

#include <jansson.h>

/* What names a WebAssembly function whose module has no name section: this, its index and "]". */
#define TP_V8_UNNAMED_WASM "wasm-function["

typedef struct tp_v8_node {
    const char *name;
    const char *url;
    uint32_t line; /* from 1; 0 if there is none */
    bool is_wasm;
    bool is_hidden;  /* the root, or glue between JavaScript and WebAssembly */
    uint64_t frame;  /* 0 until tp_v8_frame has made it */
    uint64_t caller; /* an id */
} tp_v8_node;

typedef struct tp_v8_sample {
    int64_t time_ns;
    uint64_t node; /* an id */
} tp_v8_sample;

/* Starts zeroed. */
typedef struct tp_v8_profile {
    int64_t start_ns;
    int64_t end_ns;
    TP_VEC(tp_v8_node) nodes;
    TP_VEC(tp_v8_sample) samples;
    tp_map indexes; /* from a node's id to its index + 1 */
    tp_arena texts;
} tp_v8_profile;

void tp_v8_profile_free(tp_v8_profile *profile);

/* Microseconds as nanoseconds, cut off at a size that sums of a few cannot overflow from. */
int64_t tp_v8_time_ns(double microseconds);

/* Adds the "nodes" and "samples" of `part`. Each delta is the time since the sample before, or
 * since `start_ns`. False if there is not one delta for each sample. */
bool tp_v8_profile_add(tp_v8_profile *profile, const json_t *part, const json_t *deltas);
/* Puts the samples in time order, once all are added. */
void tp_v8_profile_sort(tp_v8_profile *profile);
/* The three steps, for a whole profile. */
bool tp_v8_profile_read(tp_v8_profile *profile, const json_t *whole);

/* The time from a sample to the next one. */
int64_t tp_v8_weight_ns(const tp_v8_profile *profile, size_t sample);

typedef struct tp_v8_path {
    tp_v8_node *nodes[TP_PAGE_MAX_FRAMES]; /* leaf first, without the hidden ones */
    uint32_t depth;                        /* 0 if the thread was idle */
} tp_v8_path;

void tp_v8_path_of(tp_v8_profile *profile, size_t sample, tp_v8_path *path);
/* The last part of its address, without a query. Free it. */
char *tp_v8_module(const tp_v8_node *node);
/* Also leaves a note in the trace, if it is WebAssembly without a name. */
uint64_t tp_v8_frame(tp_v8_node *node, tp_page_trace *trace);

void tp_v8_write_sample(tp_v8_profile *profile, size_t sample, tp_page_trace *trace,
                        uint32_t thread);
