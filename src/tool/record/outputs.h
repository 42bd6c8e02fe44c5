/* The files of one recording: OUT for the first process, and STEM.PID.nettrace for each other. */
#pragma once

#include "tool/base/memory.h"
#include "tool/host/process.h"
#include "tool/record/event_filter.h"
#include "tool/record/sampler/sampler.h"
#include "tool/write/nettrace.h"

typedef struct tp_trace_output {
    uint64_t pid;
    char *path;
    char *title;           /* the program's name, or "" */
    tp_rewriter *rewriter; /* NULL once it is closed */
    tp_rewriter_totals totals;
    bool is_local;
    bool is_cut;
    bool has_failed;           /* so it holds fewer events than were counted */
    tp_backlog_filter backlog; /* its stream is NULL unless the file is a pipe or a device */
    TP_VEC(tp_event_filter *) filters;

    size_t writers;      /* runtimes that still write to it */
    tp_sampler *sampler; /* that covers the process, or NULL */
    int64_t gone_ns;     /* when the process was first seen to have ended; 0 before */
    bool awaits_exit;    /* the sampler will say when the process has ended */
} tp_trace_output;

typedef struct tp_outputs {
    const char *path;
    uint64_t first_pid; /* the process that gets `path`; if 0, the first to ask */
    int64_t start_ns;   /* time 0 of every local process's file */
    TP_VEC(tp_trace_output *) all;
    TP_VEC(tp_trace_output *) open;
    tp_map latest;     /* by pid: its file in `all` */
    size_t open_limit; /* that the descriptors allow */
    tp_map left_out;   /* the processes that got no file */
    tp_error failure;  /* the first; its code is 0 while there is none */
} tp_outputs;

/* Whether `path` is standard output, a pipe or a device. */
bool tp_outputs_is_stream(const char *path);
/* Whether `path` could be written. It leaves any file there as it is. */
bool tp_outputs_check_path(const char *path, tp_error *error);

/* The latest file of a process, open or closed, or NULL. */
tp_trace_output *tp_outputs_find(const tp_outputs *outputs, uint64_t pid);
/* Its open file, created if need be. `is_local` says that it shares our clock. NULL on failure, if
 * too many are open, or if OUT is no regular file and so leaves no name for another. */
tp_trace_output *tp_outputs_open(tp_outputs *outputs, uint64_t pid, bool is_local);

/* A sink for one more stream of events. See tp_rewriter_add_source. */
tp_sink tp_outputs_add_source(tp_trace_output *output);

/* Writes a caveat, for reports to print, into the open file of each process on this machine. */
void tp_outputs_add_note(tp_outputs *outputs, const char *key, const char *text);

/* Returns the bytes written so far, to all the files. */
uint64_t tp_outputs_flush(tp_outputs *outputs);
/* Closes the files of processes that have ended, but for the first, which may yet run another
 * program. */
void tp_outputs_close_finished(tp_outputs *outputs);
void tp_outputs_close_all(tp_outputs *outputs);
/* Removes the files, which must be closed, of a recording that never began. */
void tp_outputs_discard(tp_outputs *outputs);
void tp_outputs_free(tp_outputs *outputs);
