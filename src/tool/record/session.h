/* One EventPipe session: started with the newest command that the runtime knows, read into sinks,
 * and stopped. It moves on while the loop turns. */
#pragma once

#include "tool/read/reader.h"
#include "tool/target/runtime.h"

enum {
    TP_DEFAULT_BUFFER_MB = 256
};

/* What to ask a runtime for, and where the events go. Sessions copy all of it. */
typedef struct tp_feed {
    /* `format` is ours to set, and a `buffer_mb` of 0 is the default. An older runtime may ignore
     * the event id filters and `stacks`, and give its standard rundown. */
    tp_ipc_collect request;
    const tp_sink *sinks;
    size_t sink_count;
    bool time_order;
    bool is_snapshot;       /* wanted for its rundown alone: it stops as soon as it has started */
    bool is_awaited;        /* a snapshot that must end before the next session starts */
    bool is_optional;       /* failing to start it is no error */
    bool stops_first;       /* before the other sessions of its runtime */
    const bool *wants_stop; /* or NULL. Once it is true this session stops, and the others go on. */
} tp_feed;

typedef enum tp_remote_session_state {
    TP_SESSION_IDLE,
    TP_SESSION_STARTING,
    TP_SESSION_STREAMING,
    TP_SESSION_STOPPING,
    TP_SESSION_ENDED,
} tp_remote_session_state;

typedef struct tp_remote_session {
    tp_remote_session_state state;
    tp_feed feed; /* without its sinks, which the reader has */
    tp_reader *reader;
    uint64_t bytes;
    bool started;
    bool complete;     /* once it has ended: the stream came to its proper end */
    bool was_refused;  /* the runtime answered, with an error */
    tp_error *failure; /* why it did not start, or why its stream is unusable; or NULL */

    tp_runtime *runtime;
    tp_ipc_command command;
    uint64_t id;
    tp_connection *stream;
    int64_t heard_ns;    /* the last sign of life */
    int64_t patience_ns; /* how much silence to bear while it stops */
} tp_remote_session;

tp_remote_session *tp_remote_session_new(tp_runtime *runtime, const tp_feed *feed);
void tp_remote_session_free(tp_remote_session *session);

void tp_remote_session_start(tp_remote_session *session);
/* Asks for the rundown and the end of the stream. A session that has not started just ends. */
void tp_remote_session_stop(tp_remote_session *session);
/* Ends it now, keeping what has arrived. */
void tp_remote_session_abandon(tp_remote_session *session);
/* Does what depends on time: delivers events held for sorting once the stream has fallen quiet,
 * and abandons a stop that has been silent for too long. */
void tp_remote_session_check_silence(tp_remote_session *session);
