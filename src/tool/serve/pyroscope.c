#include "tool/serve/pyroscope.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/host/text_file.h"
#include "tool/model/payload.h"
#include "tool/serve/http_client.h"
#include "tool/write/protobuf.h"

#include <ctype.h>
#include <libwebsockets.h>
#include <xxhash.h>

#define PUSH_PATH "/push.v1.PusherService/Push"

static const int64_t timeout_ns = 30LL * TP_NS_PER_S;

/* Field numbers, by message. */
enum {
    REQUEST_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    LABEL_NAME = 1,
    LABEL_VALUE = 2,
    SAMPLE_PROFILE = 1,
    SAMPLE_ID = 2,
};

/* Pyroscope allows 30 labels, and adds some for a profile's type and its samples. */
enum {
    MAX_LABELS = 20,
    MAX_LABEL_BYTES = 1024,
    MAX_CREDENTIALS_BYTES = 8192,
};

static bool is_label_key(const char *key, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalpha((unsigned char)key[i]) && key[i] != '_' &&
            !(i > 0 && isdigit((unsigned char)key[i])))
            return false;
    return length > 0 && strncmp(key, "__", 2) != 0;
}

static void remove_label(tp_series_labels *labels, const char *label, size_t key_length)
{
    size_t kept = 0;
    TP_EACH (known, *labels) {
        if (strncmp(*known, label, key_length + 1) == 0)
            free(*known);
        else
            labels->items[kept++] = *known;
    }
    labels->count = kept;
}

bool tp_series_labels_set(tp_series_labels *labels, const char *label, tp_error *error)
{
    size_t key_length = strcspn(label, "=");
    if (!label[key_length] || !is_label_key(label, key_length) || strlen(label) > MAX_LABEL_BYTES)
        return tp_fail(error, TP_EXIT_USAGE,
                       "cannot use the label '%.100s'. Write KEY=VALUE in at most %d bytes, with "
                       "letters, digits and _ in the key.",
                       label, MAX_LABEL_BYTES);
    remove_label(labels, label, key_length);
    if (labels->count >= MAX_LABELS)
        return tp_fail(error, TP_EXIT_USAGE, "there are more than %d labels.", MAX_LABELS);
    if (label[key_length + 1])
        TP_PUSH(*labels, tp_strdup(label));
    return true;
}

static void put_label(tp_buffer *series, const char *key, size_t key_length, const char *value)
{
    tp_buffer pair = {0};
    tp_protobuf_text(&pair, LABEL_NAME, key, key_length);
    tp_protobuf_text(&pair, LABEL_VALUE, value, strlen(value));
    tp_protobuf_nest(series, SERIES_LABEL, &pair);
    tp_buffer_free(&pair);
}

/* The id follows from the contents, so that the server can tell a second try from a new profile. */
static void put_sample(tp_buffer *series, tp_cursor profile)
{
    uint64_t seed = XXH3_64bits(series->bytes, series->size);
    XXH128_hash_t hash = XXH3_128bits_withSeed(profile.at, tp_cursor_left(&profile), seed);
    tp_buffer id = {0};
    tp_guid_text((const uint8_t *)&hash, &id);
    tp_buffer sample = {0};
    tp_protobuf_bytes(&sample, SAMPLE_PROFILE, profile.at, tp_cursor_left(&profile));
    tp_protobuf_nest(&sample, SAMPLE_ID, &id);
    tp_protobuf_nest(series, SERIES_SAMPLE, &sample);
    tp_buffer_free(&sample);
    tp_buffer_free(&id);
}

void tp_pyroscope_add_series(tp_buffer *request, const char *name, const tp_series_labels *labels,
                             tp_cursor profile)
{
    tp_buffer series = {0};
    put_label(&series, "__name__", strlen("__name__"), name);
    /* Otherwise it takes allocations for running totals, as Go's are, and stores differences. */
    put_label(&series, "__delta__", strlen("__delta__"), "false");
    TP_EACH (label, *labels)
        put_label(&series, *label, strcspn(*label, "="), strchr(*label, '=') + 1);
    put_sample(&series, profile);
    tp_protobuf_nest(request, REQUEST_SERIES, &series);
    tp_buffer_free(&series);
    if (request->failed)
        tp_out_of_memory();
}

static bool is_one_line(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            return false;
    return true;
}

static char *authorization_for(const char *credentials)
{
    if (!strchr(credentials, ':'))
        return tp_format("Bearer %s", credentials);
    char encoded[2 * MAX_CREDENTIALS_BYTES];
    lws_b64_encode_string(credentials, (int)strlen(credentials), encoded, sizeof encoded);
    return tp_format("Basic %s", encoded);
}

/* The file is read for each push, so its secret can be changed. Sets NULL if there is none. */
static bool read_authorization(const tp_pyroscope *server, char **authorization, tp_error *error)
{
    *authorization = NULL;
    const char *source = server->credentials_file;
    const char *variable = getenv(TP_PYROSCOPE_CREDENTIALS_VARIABLE);
    if (!source && !(variable && *variable))
        return true;
    tp_buffer text = {0};
    bool ok = !source || tp_file_read_text(source, MAX_CREDENTIALS_BYTES, &text, error);
    if (!source)
        tp_buffer_text(&text, variable);
    while (text.size > 0 && isspace(text.bytes[text.size - 1]))
        text.size--;
    const char *credentials = tp_buffer_cstring(&text);
    credentials += strspn(credentials, " \t\r\n");
    if (ok && (!*credentials || !is_one_line(credentials) || text.size > MAX_CREDENTIALS_BYTES))
        ok = tp_fail(error, TP_EXIT_FAILED,
                     "%s: cannot read credentials. Give one line: USER:PASSWORD, or a token.",
                     source ? source : TP_PYROSCOPE_CREDENTIALS_VARIABLE);
    *authorization = ok ? authorization_for(credentials) : NULL;
    tp_buffer_free(&text);
    return ok;
}

bool tp_pyroscope_check(const tp_pyroscope *server, tp_error *error)
{
    if (server->tenant && (!*server->tenant || !is_one_line(server->tenant)))
        return tp_fail(error, TP_EXIT_USAGE, "--tenant takes one word.");
    if (server->ca_file && !tp_file_is_regular(server->ca_file))
        return tp_fail(error, TP_EXIT_FAILED, "%s is no file. Name one with PEM certificates.",
                       server->ca_file);
    char *authorization = NULL;
    bool ok =
        tp_http_check_url(server->url, error) && read_authorization(server, &authorization, error);
    if (authorization && tp_http_is_exposed(server->url))
        tp_log_warning("the credentials go to %s unencrypted. Use https.", server->url);
    free(authorization);
    return ok;
}

/* Pyroscope answers 400 for a profile that it will never take, and 429 over its rate limits.
 * Credentials can be put right while a chunk waits. */
static bool judge_reply(const tp_pyroscope *server, tp_http_post *post, tp_error *error)
{
    unsigned status = post->status;
    if (status >= HTTP_STATUS_OK && status < HTTP_STATUS_MOVED_PERMANENTLY - 1)
        return true;
    enum {
        TOO_MANY_REQUESTS = 429
    };
    bool is_unauthorized = status == HTTP_STATUS_UNAUTHORIZED || status == HTTP_STATUS_FORBIDDEN;
    bool may_pass = is_unauthorized || status == HTTP_STATUS_REQUEST_TIMEOUT ||
                    status == TOO_MANY_REQUESTS || status >= HTTP_STATUS_INTERNAL_SERVER_ERROR;
    const char *reply = tp_buffer_cstring(&post->reply);
    return tp_fail(error, may_pass ? TP_EXIT_UNREACHED : TP_EXIT_FAILED, "%s answered %u%s%.*s. %s",
                   server->url, status, *reply ? ": " : "",
                   (int)TP_MIN(strcspn(reply, "\r\n"), (size_t)TP_ERROR_BYTES / 2), reply,
                   is_unauthorized ? "Check the credentials and the tenant."
                   : may_pass      ? "Check the server."
                                   : "Check the URL, and the server's limits.");
}

bool tp_pyroscope_push(const tp_pyroscope *server, tp_cursor request, tp_error *error)
{
    char *authorization;
    if (!read_authorization(server, &authorization, error))
        return false;
    tp_http_header headers[4] = {{"content-type:", "application/proto"},
                                 {"connect-protocol-version:", "1"}};
    tp_http_post post = {.url = server->url,
                         .path = PUSH_PATH,
                         .headers = headers,
                         .header_count = 2,
                         .body = request,
                         .ca_file = server->ca_file,
                         .timeout_ns = timeout_ns};
    if (authorization)
        headers[post.header_count++] = (tp_http_header){"authorization:", authorization};
    if (server->tenant)
        headers[post.header_count++] = (tp_http_header){"x-scope-orgid:", server->tenant};
    bool ok = tp_http_send(&post, error) && judge_reply(server, &post, error);
    tp_buffer_free(&post.reply);
    free(authorization);
    return ok;
}
