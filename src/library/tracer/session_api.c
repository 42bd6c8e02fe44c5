/* The public functions for sessions. */
#include "library/tracer/library.h"
#include "library/tracer/options.h"
#include "library/tracer/pool.h"
#include "library/tracer/session.h"

enum {
    KNOWN_FLAGS = TP_SESSION_BLOCK | TP_SESSION_NO_STACKS | TP_SESSION_NO_RUNDOWN
};

static bool is_valid(const tp_session_options *options)
{
    bool has_output =
        (options->output == TP_OUTPUT_FILE && options->path) ||
        options->output == TP_OUTPUT_DESCRIPTOR ||
        (options->output == TP_OUTPUT_MEMORY && !(options->flags & TP_SESSION_BLOCK)) ||
        (options->output == TP_OUTPUT_CALLBACK && options->write);
    uint32_t version = options->format_version;
    return has_output && options->providers && (options->filters || options->filter_count == 0) &&
           !(options->flags & ~(uint32_t)KNOWN_FLAGS) &&
           (version == 0 || version == 4 || version == 6) &&
           (options->buffer_bytes == 0 || options->buffer_bytes >= TP_POOL_MIN_BYTES);
}

/* Moves each provider's filter into a copy of its configuration, which the first of a name wins. */
static int read_providers(const tp_session_options *options, tp_provider_list *list)
{
    tp_provider_list parsed = {0};
    int error =
        tp_provider_list_parse(&parsed, options->providers, TP_PROVIDER_DEFAULTS_ENVIRONMENT, NULL);
    for (size_t at = 0; !error && at < options->filter_count; at++) {
        const tp_id_filter *filter = &options->filters[at];
        const tp_provider_config *named =
            filter->provider ? tp_provider_list_find(&parsed, filter->provider) : NULL;
        if (!named || (!filter->ids && filter->id_count != 0) || filter->id_count > UINT16_MAX) {
            error = -EINVAL;
            break;
        }
        tp_provider_config config = *named;
        config.only_listed = !filter->exclude;
        config.event_ids = filter->ids;
        config.event_id_count = (uint32_t)filter->id_count;
        error = tp_provider_list_add(list, &config);
    }
    for (size_t at = 0; !error && at < parsed.count; at++)
        error = tp_provider_list_add(list, &parsed.items[at]);
    tp_provider_list_free(&parsed);
    return error;
}

static int open_output(const tp_session_options *options, tp_output *output)
{
    output->context = options->context;
    switch (options->output) {
    case TP_OUTPUT_FILE:
        return tp_output_create_file(output, options->path, TP_FILE_OVERWRITE);
    case TP_OUTPUT_DESCRIPTOR:
        return tp_output_use_channel(output, tp_os_adopt(options->descriptor));
    case TP_OUTPUT_CALLBACK:
        output->kind = TP_OUTPUT_KIND_CALLBACK;
        output->write = options->write;
        return 0;
    default:
        return 0;
    }
}

static int start(const tp_session_options *options, uint64_t *id)
{
    if (!tp_library_is_running())
        return -ESRCH;
    if (tp_session_slots() == UINT64_MAX)
        return -EMFILE; /* before a file is truncated for nothing */
    if (options->format_version == 6)
        tp_feature_use(&tp_nettrace_v6);
    tp_session_spec spec = {
        .owner = TP_OWNER_PROGRAM,
        .buffer_bytes = options->buffer_bytes ? options->buffer_bytes : TP_DEFAULT_BUFFER_BYTES,
        .format_version = options->format_version,
        .flags = options->flags,
        .ended = options->ended,
    };
    int error = read_providers(options, &spec.providers);
    if (!error)
        error = open_output(options, &spec.output);
    if (error) {
        tp_session_spec_free(&spec);
        return error;
    }
    return tp_session_open(&spec, id);
}

int tp_session_start(const tp_session_options *options, uint64_t *session)
{
    tp_session_options known;
    int error = tp_options_read(&known, sizeof known, options);
    if (error || !session || !is_valid(&known))
        return error ? error : -EINVAL;
    tp_os_lock();
    error = start(&known, session);
    if (!error)
        tp_session_await_running(*session);
    tp_os_unlock();
    return error;
}

static tp_session *find_own(uint64_t id)
{
    tp_session *session = tp_session_find(id);
    return session && session->spec.owner == TP_OWNER_PROGRAM ? session : NULL;
}

int tp_session_request_stop(uint64_t session)
{
    tp_os_lock();
    tp_session *found = find_own(session);
    if (found)
        tp_session_ask_to_stop(found);
    tp_os_unlock();
    return found ? 0 : -ENOENT;
}

static void hand_over(tp_session *session, tp_session_result *result)
{
    tp_output *output = &session->spec.output;
    tp_session_result ours = {.trace_bytes = output->sent_bytes,
                              .events = session->kept,
                              .lost = session->lost,
                              .retimed = session->retimed};
    if (output->kind == TP_OUTPUT_KIND_MEMORY) {
        ours.data = output->pending.bytes;
        ours.trace_bytes = output->pending.size;
        output->pending = (tp_buffer){0};
    }
    tp_options_write(result, &ours, sizeof ours);
}

static int stop(uint64_t id, tp_session_result *result)
{
    tp_session *session = NULL;
    while ((session = find_own(id)) && session->phase != TP_SESSION_ENDED) {
        tp_session_ask_to_stop(session);
        if (!tp_os_wait(TP_NEVER))
            return -EINPROGRESS;
    }
    if (!session)
        return -ENOENT;
    int error = tp_session_error(session);
    if (result)
        hand_over(session, result);
    tp_session_release(session);
    tp_session_await_ended_callback(id); /* the caller may free its context next */
    return error;
}

int tp_session_stop(uint64_t session, tp_session_result *result)
{
    if (result && result->size < offsetof(tp_session_result, events))
        return -EINVAL;
    tp_os_lock();
    int error = stop(session, result);
    tp_os_unlock();
    return error;
}
