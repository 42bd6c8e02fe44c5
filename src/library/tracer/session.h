/* Sessions, from start to release. Unless noted, every function here needs the lock. */
#pragma once

#include <tracepipe/session.h>

#include "common/providers.h"
#include "library/os/os.h"
#include "library/tracer/names.h"
#include "library/tracer/output.h"
#include "library/tracer/stream.h"

#define TP_DEFAULT_BUFFER_BYTES (UINT64_C(256) << 20)

/* Only the service moves a session on, so only it may keep one across a release of the lock. */
typedef enum tp_session_phase {
    TP_SESSION_STARTING, /* recording; callbacks and the sampler have yet to hear of it */
    TP_SESSION_RUNNING,
    TP_SESSION_PARTING,   /* still recording, while callbacks hear that it stops */
    TP_SESSION_QUIESCING, /* in no mask, but a writer may still be inside */
    TP_SESSION_EMPTYING,  /* its thread buffers, then rundown and the end of the trace */
    TP_SESSION_FLUSHING,
    TP_SESSION_ENDED /* waiting for tp_session_stop() */
} tp_session_phase;

typedef enum tp_session_owner {
    TP_OWNER_PROGRAM,
    TP_OWNER_ENVIRONMENT,
    TP_OWNER_CLIENT
} tp_session_owner;

typedef struct tp_session_spec {
    tp_session_owner owner;
    tp_provider_list providers;
    tp_output output; /* its buffer may hold bytes that go before the trace */
    uint64_t buffer_bytes;
    uint32_t format_version;
    uint32_t flags; /* TP_SESSION_... */
    void (*ended)(void *context, uint64_t session);
} tp_session_spec;

typedef struct tp_session {
    uint64_t id;
    unsigned slot;
    tp_session_phase phase;
    uint64_t stop_requested_ns; /* 0 while nobody has */
    uint64_t phase_began_ns;
    bool samples;
    bool names_code;
    tp_session_spec spec;
    tp_stream stream;
    tp_names names;
    /* The drainer's. Every event before the watermark is in the stream. */
    tp_instant watermark;
    double ns_per_tick;
    uint64_t kept;
    uint64_t lost;
    uint64_t retimed;
} tp_session;

/* The id that the next session will get. */
uint64_t tp_session_next_id(void);
/* Takes over the providers and the output of `spec`, even if it fails. */
int tp_session_open(tp_session_spec *spec, uint64_t *id);
void tp_session_spec_free(tp_session_spec *spec);

tp_session *tp_session_at(unsigned slot);
tp_session *tp_session_find(uint64_t id);
/* The slots that hold a session. */
uint64_t tp_session_slots(void);
/* Whether nothing is left that a record or a writer could refer to. */
bool tp_sessions_are_gone(void);
/* What the session asks of a provider, or NULL. */
const tp_provider_config *tp_session_config(const tp_session *session, const char *provider);

/* Waits, where it may, until the callbacks and the sampler have heard of a new session. */
void tp_session_await_running(uint64_t id);
/* Waits, where it may, until the session's `ended` callback is not running. */
void tp_session_await_ended_callback(uint64_t id);
void tp_session_ask_to_stop(tp_session *session);
/* The error that ended its trace early, or 0. */
int tp_session_error(const tp_session *session);
/* Releases a session that has ended. */
void tp_session_release(tp_session *session);

/* For the service. With `hurry`, a reader that has stalled is given up sooner. */
uint64_t tp_sessions_poll(bool hurry);
/* In the child of a fork: drops every session without a word to its output. */
void tp_sessions_forget(void);

/* For a writer, without the lock: waits a little for room, or drains. False if that cannot help. */
bool tp_session_make_room(unsigned slot);
