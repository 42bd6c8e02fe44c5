/* Answers a page's HTTP requests, and decides which may become WebSockets. */
#include "tool/base/log.h"
#include "tool/base/memory.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/target/browser/advice.h"
#include "tool/target/browser/server.h"

#include <strings.h>

enum {
    HEADER_BYTES = 1024,
    HTML_LIMIT_BYTES = 256 << 20,
    REFUSALS_REPORTED = 5,
};

/* How long a page may take from its HTML to its WebSocket, and from there to its advertise. */
static const int64_t load_limit_ns = 30LL * TP_NS_PER_S;
static const int64_t advertise_limit_ns = 3LL * TP_NS_PER_S;

/* Isolation gives the page threads, and a clock with steps of 5 microseconds in place of 100. */
static const char HEADERS[] = "cross-origin-opener-policy: same-origin\r\n"
                              "cross-origin-embedder-policy: require-corp\r\n"
                              "cross-origin-resource-policy: same-origin\r\n"
                              "x-content-type-options: nosniff\r\n"
                              "cache-control: no-store\r\n";

static const char *const START_NAMES[] = {
    [TP_PAGE_HELD] = "held",
    [TP_PAGE_RUNNING] = "running",
    [TP_PAGE_SETTLED] = "settled",
};

typedef struct header {
    char text[HEADER_BYTES]; /* empty if it is missing or too long */
    bool present;
} header;

static header read_header(struct lws *connection, enum lws_token_indexes token)
{
    header value = {.present = lws_hdr_total_length(connection, token) > 0};
    if (lws_hdr_copy(connection, value.text, sizeof value.text, token) < 0)
        value.text[0] = '\0';
    return value;
}

/* A request with no Origin comes from a program or from the address bar, not from another site. */
static bool admit(struct lws *connection)
{
    tp_bridge *bridge = tp_bridge_of(connection);
    header host = read_header(connection, WSI_TOKEN_HOST);
    header origin = read_header(connection, WSI_TOKEN_ORIGIN);
    bool our_host = tp_access_allows_host(&bridge->access, host.text);
    if (our_host &&
        (!origin.present || tp_access_allows_origin(&bridge->access, origin.text, host.text)))
        return true;

    if (bridge->refusals < REFUSALS_REPORTED) {
        bridge->refusals++;
        if (our_host)
            tp_log_warning("refused a page from '%s'. If it is yours, name it in --allow-origin.",
                           origin.text);
        else
            tp_log_warning("refused a request for the host '%s'. Use %s, or name it in --listen.",
                           host.text, bridge->web.authority);
    }
    return false;
}

static int finish(struct lws *connection)
{
    return lws_http_transaction_completed(connection) ? -1 : 0;
}

static bool send_headers(struct lws *connection, unsigned status, const char *type, size_t size)
{
    uint8_t block[LWS_PRE + HEADER_BYTES];
    uint8_t *start = block + LWS_PRE;
    uint8_t *at = start;
    uint8_t *end = block + sizeof block - sizeof HEADERS;
    if (lws_add_http_common_headers(connection, status, type, size, &at, end))
        return false;
    at = mempcpy(at, HEADERS, strlen(HEADERS));
    return lws_finalize_write_http_header(connection, start, &at, block + sizeof block) == 0;
}

static void begin_body(tp_page_request *request)
{
    tp_buffer_clear(&request->body);
    tp_buffer_zeros(&request->body, LWS_PRE);
}

static bool is_head(struct lws *connection)
{
    return lws_hdr_total_length(connection, WSI_TOKEN_HEAD_URI) > 0;
}

/* Sends the headers now, and the body once the connection can take it. */
static int reply(struct lws *connection, tp_page_request *request, unsigned status,
                 const char *type)
{
    if (request->body.failed ||
        !send_headers(connection, status, type, request->body.size - LWS_PRE))
        return -1;
    if (is_head(connection)) {
        tp_buffer_free(&request->body);
        return finish(connection);
    }
    lws_callback_on_writable(connection);
    return 0;
}

static int send_body(struct lws *connection, tp_page_request *request)
{
    if (!request || request->body.size == 0)
        return 0;
    int written = lws_write(connection, request->body.bytes + LWS_PRE, request->body.size - LWS_PRE,
                            LWS_WRITE_HTTP_FINAL);
    tp_buffer_free(&request->body);
    return written < 0 ? -1 : finish(connection);
}

static int reply_with_text(struct lws *connection, tp_page_request *request, unsigned status,
                           const char *text)
{
    begin_body(request);
    tp_buffer_printf(&request->body, "%s\n", text);
    return reply(connection, request, status, TP_MIME_TEXT);
}

static int reply_with_script(struct lws *connection, tp_page_request *request)
{
    begin_body(request);
    tp_buffer_text(&request->body, tp_connect_script);
    return reply(connection, request, HTTP_STATUS_OK, TP_MIME_SCRIPT);
}

static int reply_with_page(struct lws *connection, tp_page_request *request, const char *file)
{
    tp_buffer html = {0};
    tp_error error;
    if (!tp_file_read(file, HTML_LIMIT_BYTES, &html, &error)) {
        tp_buffer_free(&html);
        tp_log_warning("%s", error.message);
        return reply_with_text(connection, request, HTTP_STATUS_INTERNAL_SERVER_ERROR,
                               "Unreadable.");
    }
    tp_bridge *bridge = tp_bridge_of(connection);
    bridge->page_due_ns = tp_now_ns() + load_limit_ns;
    tp_cursor rest = tp_buffer_cursor(&html);
    size_t offset = tp_site_script_offset(rest);
    begin_body(request);
    tp_buffer_put(&request->body, tp_cursor_take(&rest, offset), offset);
    tp_buffer_printf(&request->body,
                     "<script src=\"" TP_SCRIPT_PATH "\" data-start=\"%s\"></script>",
                     START_NAMES[bridge->options.start]);
    tp_buffer_put(&request->body, rest.at, tp_cursor_left(&rest));
    tp_buffer_free(&html);
    return reply(connection, request, HTTP_STATUS_OK, TP_MIME_HTML);
}

static int reply_with_file(struct lws *connection, tp_page_request *request, const char *file)
{
    const char *type = tp_site_mime_type(file);
    if (strcmp(type, TP_MIME_HTML) == 0)
        return reply_with_page(connection, request, file);
    int result = lws_serve_http_file(connection, file, type, HEADERS, (int)strlen(HEADERS));
    return result > 0 ? finish(connection) : result;
}

static int answer(struct lws *connection, tp_page_request *request, const char *path)
{
    const tp_bridge *bridge = tp_bridge_of(connection);
    if (!admit(connection))
        return reply_with_text(connection, request, HTTP_STATUS_FORBIDDEN, "Forbidden.");
    if (lws_hdr_total_length(connection, WSI_TOKEN_GET_URI) == 0 && !is_head(connection))
        return reply_with_text(connection, request, HTTP_STATUS_METHOD_NOT_ALLOWED, "Only GET.");
    if (!bridge->options.serve)
        return reply_with_text(connection, request, HTTP_STATUS_NOT_FOUND,
                               "tracepipe takes only WebSockets here. --serve DIR serves an app.");
    if (strcmp(path, TP_SCRIPT_PATH) == 0)
        return reply_with_script(connection, request);

    header accepted = read_header(connection, WSI_TOKEN_HTTP_ACCEPT);
    char *file = tp_site_find(&bridge->site, path, strstr(accepted.text, "text/html") != NULL);
    int result = file ? reply_with_file(connection, request, file)
                      : reply_with_text(connection, request, HTTP_STATUS_NOT_FOUND, "Not found.");
    free(file);
    return result;
}

/* Returns 0 to let the upgrade go on, and 1 after answering in its place. */
static int confirm_upgrade(struct lws *connection, const char *protocol)
{
    if (strcasecmp(protocol, "websocket") != 0 || !admit(connection))
        return send_headers(connection, HTTP_STATUS_FORBIDDEN, TP_MIME_TEXT, 0) ? 1 : -1;
    tp_bridge *bridge = tp_bridge_of(connection);
    header path = read_header(connection, WSI_TOKEN_GET_URI);
    if (strcmp(path.text, TP_NO_DIAGNOSTICS_PATH) == 0)
        bridge->page_error = TP_ADVICE_NO_DIAGNOSTICS;
    else if (strcmp(path.text, TP_OTHER_PORT_PATH) == 0)
        bridge->page_error = TP_ADVICE_OTHER_PORT;
    int64_t advertise_due_ns = tp_now_ns() + advertise_limit_ns;
    if (advertise_due_ns < bridge->page_due_ns)
        bridge->page_due_ns = advertise_due_ns;
    return 0;
}

int tp_http_on_event(struct lws *connection, enum lws_callback_reasons reason, void *user,
                     void *bytes, size_t size)
{
    tp_page_request *request = user;
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        return answer(connection, request, bytes);
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return send_body(connection, request);
    case LWS_CALLBACK_HTTP_FILE_COMPLETION:
        return finish(connection);
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return confirm_upgrade(connection, bytes);
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL:
    case LWS_CALLBACK_CLOSED_HTTP:
        if (request)
            tp_buffer_free(&request->body);
        return 0;
    case LWS_CALLBACK_ESTABLISHED:
    case LWS_CALLBACK_RECEIVE:
    case LWS_CALLBACK_SERVER_WRITEABLE:
    case LWS_CALLBACK_CLOSED:
        return tp_relay_on_page(connection, reason, user, bytes, size);
    default:
        return 0;
    }
}
