#include "tool/record/session.h"

#include "tool/base/units.h"

#include <inttypes.h>

/* The runtime sends what it has ten times a second. */
static const int64_t quiet_ns = 150LL * TP_NS_PER_MS;
static const int64_t stop_patience_ns = 60LL * TP_NS_PER_S;
/* The reply to a stop follows the stream's end, and a process that cannot reply is exiting. */
static const int64_t answered_stop_patience_ns = 5LL * TP_NS_PER_S;

tp_remote_session *tp_remote_session_new(tp_runtime *runtime, const tp_feed *feed)
{
    tp_remote_session *session = tp_alloc(1, sizeof *session);
    *session = (tp_remote_session){.feed = *feed, .runtime = runtime};
    session->feed.sinks = NULL;
    tp_ipc_collect *request = &session->feed.request;
    request->format = TP_IPC_FORMAT_NETTRACE;
    request->buffer_mb = request->buffer_mb ? request->buffer_mb : TP_DEFAULT_BUFFER_MB;
    request->providers = (tp_provider_list){0};
    for (size_t i = 0; i < feed->request.providers.count; i++)
        if (tp_provider_list_add(&request->providers, &feed->request.providers.items[i]) < 0)
            tp_out_of_memory();
    session->reader = tp_reader_new(&(tp_reader_options){.name = "the live stream",
                                                         .sinks = feed->sinks,
                                                         .sink_count = feed->sink_count,
                                                         .time_order = feed->time_order});
    return session;
}

void tp_remote_session_free(tp_remote_session *session)
{
    tp_remote_session_abandon(session);
    tp_reader_free(session->reader);
    tp_provider_list_free(&session->feed.request.providers);
    free(session->failure);
    free(session);
}

static void fail(tp_remote_session *session, const tp_error *error)
{
    session->failure = tp_alloc(1, sizeof *error);
    *session->failure = *error;
    session->state = TP_SESSION_ENDED;
}

void tp_remote_session_abandon(tp_remote_session *session)
{
    tp_runtime_forget(session->runtime, session);
    session->state = TP_SESSION_ENDED;
    if (!session->stream)
        return;
    tp_connection_close(&session->stream);
    tp_error error;
    if (tp_reader_finish(session->reader, &error)) {
        session->complete = tp_reader_trace(session->reader)->complete;
        return;
    }
    if (!session->bytes)
        tp_error_set(&error, TP_EXIT_FAILED,
                     "process %" PRIu64 " accepted a session and sent nothing. It has died, or "
                     "still waits at start-up for some tool to resume it.",
                     session->runtime->pid);
    fail(session, &error);
}

static void on_stream_bytes(void *self, const uint8_t *bytes, size_t size)
{
    tp_remote_session *session = self;
    session->bytes += size;
    if (size == 0 || !tp_reader_push(session->reader, bytes, size))
        tp_remote_session_abandon(session);
    session->heard_ns = tp_now_ns();
}

static void on_start_reply(void *self, tp_reply *reply)
{
    tp_remote_session *session = self;
    tp_runtime *runtime = session->runtime;
    bool is_unknown = reply->refusal == TP_IPC_E_UNKNOWN_COMMAND;
    if (is_unknown && session->command > TP_IPC_COLLECT_TRACING) {
        runtime->newest_collect = TP_MIN(runtime->newest_collect, session->command - 1);
        tp_remote_session_start(session);
        return;
    }
    session->id = tp_cursor_u64(&reply->payload);
    session->was_refused = reply->refusal != 0;
    if (!reply->failure && !reply->refusal && reply->payload.failed)
        reply->failure = UV_EPROTO;
    tp_error error;
    if (!tp_reply_check(runtime, reply, "start a session in", &error)) {
        fail(session, &error);
        return;
    }
    session->state = TP_SESSION_STREAMING;
    session->started = true;
    session->stream = reply->connection;
    reply->connection = NULL;
    tp_connection_read(session->stream, on_stream_bytes, session);
}

void tp_remote_session_start(tp_remote_session *session)
{
    session->state = TP_SESSION_STARTING;
    session->command = session->runtime->newest_collect;
    tp_buffer message = {0};
    tp_error error;
    if (session->feed.request.block_when_full && session->command < TP_IPC_COLLECT_TRACING6) {
        tp_error_set(&error, TP_EXIT_UNREACHED,
                     "process %" PRIu64 " cannot block when its buffer is full, which takes .NET "
                     "11. Use --buffering-mode Drop, with a larger --buffersize.",
                     session->runtime->pid);
    } else if (tp_ipc_write_collect(&message, session->command, &session->feed.request) < 0) {
        tp_error_set(&error, TP_EXIT_USAGE,
                     "the providers and their arguments exceed the protocol's 64 KiB.");
    } else {
        tp_runtime_send(session->runtime, message, on_start_reply, session);
        return;
    }
    tp_buffer_free(&message);
    session->was_refused = true;
    fail(session, &error);
}

static void on_stop_reply(void *self, tp_reply *reply)
{
    tp_remote_session *session = self;
    if (reply->failure == UV_ETIMEDOUT)
        return;
    session->heard_ns = tp_now_ns();
    session->patience_ns = answered_stop_patience_ns;
}

void tp_remote_session_stop(tp_remote_session *session)
{
    if (session->state < TP_SESSION_STREAMING)
        tp_remote_session_abandon(session);
    if (session->state != TP_SESSION_STREAMING)
        return;
    session->state = TP_SESSION_STOPPING;
    session->heard_ns = tp_now_ns();
    session->patience_ns = stop_patience_ns;
    tp_buffer message = {0};
    (void)tp_ipc_write_u64(&message, TP_IPC_STOP_TRACING, session->id);
    tp_runtime_send(session->runtime, message, on_stop_reply, session);
}

void tp_remote_session_check_silence(tp_remote_session *session)
{
    int64_t silent_ns = tp_now_ns() - session->heard_ns;
    if (session->stream && session->feed.time_order && silent_ns > quiet_ns)
        tp_reader_flush(session->reader);
    if (session->state == TP_SESSION_STOPPING && silent_ns > session->patience_ns)
        tp_remote_session_abandon(session);
}
