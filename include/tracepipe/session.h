/* Sessions started by the program itself. The rules in tracepipe.h apply. */
#pragma once

#include <tracepipe/api.h>

TP_BEGIN_API_

#define TP_MAX_SESSIONS 64

/* Enable this provider to run the CPU sampler. */
#define TP_SAMPLER_PROVIDER "Microsoft-DotNETCore-SampleProfiler"

enum {
    TP_OUTPUT_FILE = 0,       /* `path`, created or truncated; "{pid}" becomes the process id */
    TP_OUTPUT_DESCRIPTOR = 1, /* a duplicate of `descriptor`, made non-blocking: a socket or pipe */
    TP_OUTPUT_MEMORY = 2,     /* returned by tp_session_stop(); up to about twice `buffer_bytes` */
    TP_OUTPUT_CALLBACK = 3    /* `write` */
};

enum {
    TP_SESSION_BLOCK = 1 << 0, /* writers wait for room, and lose nothing; not with memory output */
    TP_SESSION_NO_STACKS = 1 << 1, /* events carry no stack; CPU samples still do */
    TP_SESSION_NO_RUNDOWN = 1 << 2 /* leave out the names of code */
};

/* Narrows one provider to some event ids, after its keywords and level. */
typedef struct tp_id_filter {
    const char *provider;
    const uint32_t *ids;
    size_t id_count;
    bool exclude; /* keep every event but these, instead of these alone */
} tp_id_filter;

/* Takes a trace's next bytes. Returns how many, 0 to be asked again later, or a negative errno. */
typedef ptrdiff_t (*tp_output_callback)(void *context, const void *data, size_t size);

typedef struct tp_session_options {
    size_t size;
    const char *providers; /* "Name:keywords:level:key=value;...,Name..."; the name * means all */
    const tp_id_filter *filters;
    size_t filter_count;
    const char *path;
    tp_output_callback write;
    /* Called once the trace is complete or has failed. It may call tp_session_stop(). */
    void (*ended)(void *context, uint64_t session);
    void *context;
    uint64_t buffer_bytes;   /* 256 MB by default, at least 256 KB; touched only as needed */
    uint32_t output;         /* TP_OUTPUT_... */
    int32_t descriptor;      /* stays the caller's to close */
    uint32_t format_version; /* of NetTrace: 4 (the default) or 6 */
    uint32_t flags;          /* TP_SESSION_... */
} tp_session_options;

typedef struct tp_session_result {
    size_t size;
    void *data; /* the trace of a memory session, which the caller releases with free() */
    uint64_t trace_bytes;
    uint64_t events; /* kept, apart from those that the session adds to name code */
    uint64_t lost;
    uint64_t retimed; /* kept, with a time from later in their write call: its thread stalled */
} tp_session_result;

/*
 * Starts a session and gives its id, which is never 0 and never reused. Enable callbacks have run
 * by the time it returns, unless it is called from one. Fails with -ESRCH before tp_init(), -EMFILE
 * if TP_MAX_SESSIONS are running, -EINVAL, -ENOMEM, or the error of opening the output.
 */
TP_API int tp_session_start(const tp_session_options *options, uint64_t *session);

/* Asks a session to complete its trace, without waiting. Fails with -ENOENT for an unknown id. */
TP_API int tp_session_request_stop(uint64_t session);

/*
 * Completes a session's trace and releases the session, after which neither of its callbacks runs.
 * `result` may be NULL.
 *
 * Returns the error that ended the trace early, if any (such as -ENOSPC, -EPIPE, or -ETIMEDOUT for
 * a reader that stopped reading), with `result` filled in. Fails with -ENOENT for an unknown id,
 * which includes every id after tp_shutdown(). Where it cannot wait, as in a callback, it requests
 * the stop and fails with -EINPROGRESS.
 */
TP_API int tp_session_stop(uint64_t session, tp_session_result *result);

TP_END_API_
