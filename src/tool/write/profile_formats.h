/* Writers of a profile for other tools. Each may reshape the profile's stacks. A failed write shows
 * in the stream's error flag. */
#pragma once

#include "common/buffer.h"
#include "tool/model/process.h"
#include "tool/model/profile.h"

#include <stdio.h>

typedef struct tp_export_info {
    const char *title;
    const char *measure; /* "cpu", "wall", "elapsed", or the name of a measure other than time */
    tp_pprof_type pprof;
    int64_t start_unix_ns; /* the date of time 0 */
    tp_time_range span;    /* that the profile covers */
    const tp_traced_processes *processes;
    const char *only_label; /* for pprof: the one key of labels to keep; NULL keeps all */
    bool is_unabridged;     /* a writer may leave nothing out to keep its output small */
    const struct tp_request_report *requests; /* or NULL */
    tp_buffer *warning; /* for a writer to say what is amiss with its output */
} tp_export_info;

typedef void tp_profile_writer(FILE *out, tp_profile *profile, const tp_export_info *info);

/* These two show time, and want a profile that kept every event. */
tp_profile_writer tp_speedscope_write;
tp_profile_writer tp_chromium_write;

tp_profile_writer tp_folded_write;
tp_profile_writer tp_pprof_write;

/* Appends the gzipped profile to `out`. It reads only `measure`, `pprof`, the times, `only_label`
 * and `processes`, which may be NULL. */
void tp_pprof_encode(tp_buffer *out, const tp_profile *profile, const tp_export_info *info);
