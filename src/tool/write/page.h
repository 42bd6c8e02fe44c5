/* The viewer: one HTML page that holds its script and its data. web/viewer/types.js describes the
 * data as the script sees it. */
#pragma once

#include "tool/model/process.h"
#include "tool/query/compare.h"
#include "tool/symbols/lines.h"
#include "tool/write/page_requests.h"

#include <stdio.h>

/* A line about how far to trust the numbers. */
typedef struct tp_remark {
    tp_tone tone;
    const char *text;
    const char *key; /* of the note that it shows, or NULL */
} tp_remark;

typedef TP_VEC(tp_remark) tp_remarks;

typedef struct tp_page_fact {
    const char *name;
    const char *value;
} tp_page_fact;

typedef struct tp_page_profile {
    const char *measure; /* a key of web/viewer/measures.js */
    tp_profile *profile;
    tp_remarks remarks;
} tp_page_profile;

typedef struct tp_page_pause {
    int64_t time_ns;
    int64_t duration_ns;
    const char *text;
    uint32_t pid;
} tp_page_pause;

typedef struct tp_page_point {
    int64_t time_ns;
    double value;
} tp_page_point;

typedef struct tp_page_series {
    const char *name;
    const char *unit; /* "By" for bytes; anything else is shown as it is */
    bool counter;     /* folded away until asked for */
    uint32_t pid;     /* 0 if it is of no one process */
    TP_VEC(tp_page_point) points;
} tp_page_series;

typedef struct tp_page_line {
    uint32_t number;
    const char *text;
} tp_page_line;

typedef struct tp_page_source {
    const char *path;    /* as in the frames */
    const char *problem; /* why it has no lines, or NULL */
    TP_VEC(tp_page_line) lines;
} tp_page_source;

/* Start from a zeroed page. It owns its arrays, and borrows its profiles and strings. */
typedef struct tp_page {
    const char *title;
    bool hides_user_names; /* in every path that it holds */
    int64_t start_ns;      /* pauses and points count from here; samples from the trace's start */
    int64_t duration_ns;   /* 0 for no timeline */
    int64_t time_slice_ns; /* of the profiles; a power of ten */
    TP_VEC(tp_page_fact) facts;
    const tp_traced_processes *processes; /* or NULL */
    tp_remarks remarks;
    TP_VEC(tp_page_profile) profiles;
    TP_VEC(tp_page_source) sources;
    TP_VEC(tp_page_pause) pauses;
    TP_VEC(tp_page_series) series;
    const tp_comparison *comparison;  /* or NULL; its merged profile must be the only one */
    const tp_page_requests *requests; /* or NULL */
    tp_intern_table texts;
} tp_page;

void tp_page_free(tp_page *page);

/* A string that lasts as long as the page. */
const char *tp_page_text(tp_page *page, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds the text around the lines of the profiles, where it can be found. */
void tp_page_add_sources(tp_page *page, tp_lines *lines);

/* Reshapes the profiles. A failed write shows in the stream's error flag. */
void tp_page_write(FILE *out, tp_page *page);
