/* Joins one WebSocket to one connection to the tool's port. */
#include "common/ipc.h"
#include "tool/base/memory.h"
#include "tool/host/socket.h"
#include "tool/target/browser/server.h"

#include <errno.h>

enum {
    /* With this much unread by the tool, the page is left to hold the rest. */
    BACKLOG_LIMIT_BYTES = 4 << 20,
    READ_BYTES = 4096,
};

/* Lives until both ends have closed. */
typedef struct tp_relay {
    struct lws *page;
    struct lws *tool;
    tp_buffer to_tool;
    tp_buffer to_page;
} tp_relay;

static void release_if_unused(tp_relay *relay)
{
    if (relay->page || relay->tool)
        return;
    tp_buffer_free(&relay->to_tool);
    tp_buffer_free(&relay->to_page);
    free(relay);
}

static bool open_relay(struct lws *page, tp_page_request *request)
{
    tp_bridge *bridge = tp_bridge_of(page);
    bridge->page_seen = true;
    int fd = tp_socket_connect(bridge->port_path);
    if (fd < 0)
        return false;
    request->relay = tp_alloc(1, sizeof *request->relay);
    request->relay->page = page;
    request->relay->tool = lws_adopt_descriptor_vhost_via_info(&(lws_adopt_desc_t){
        .vh = bridge->web.vhost,
        .type = LWS_ADOPT_RAW_FILE_DESC,
        .fd.filefd = fd,
        .vh_prot_name = TP_RELAY_PROTOCOL,
        .opaque = request->relay,
    });
    return request->relay->tool != NULL;
}

static void resume_reading(struct lws *page)
{
    lws_rx_flow_control(page, LWS_RXFLOW_REASON_APPLIES_ENABLE | LWS_RXFLOW_REASON_USER_BOOL |
                                  LWS_RXFLOW_REASON_FLAG_PROCESS_NOW);
}

static bool write_to_tool(tp_relay *relay)
{
    tp_buffer *backlog = &relay->to_tool;
    ptrdiff_t sent = tp_socket_send(lws_get_socket_fd(relay->tool), backlog->bytes, backlog->size);
    if (sent < 0 && sent != -EAGAIN)
        return false;
    tp_buffer_consume(backlog, (size_t)TP_MAX(sent, 0));
    /* libwebsockets 4.1 forgets a request to write to a file that is made from this callback. */
    if (backlog->size > 0)
        lws_set_timer_usecs(relay->tool, 1);
    else if (relay->page)
        resume_reading(relay->page);
    return relay->page || backlog->size > 0;
}

static bool read_from_page(tp_relay *relay, const void *bytes, size_t size)
{
    tp_buffer_put(&relay->to_tool, bytes, size);
    if (relay->to_tool.failed)
        tp_out_of_memory();
    if (!relay->tool)
        return false;
    if (relay->to_tool.size >= BACKLOG_LIMIT_BYTES)
        lws_rx_flow_control(relay->page, false);
    lws_callback_on_writable(relay->tool);
    return true;
}

static bool read_from_tool(tp_relay *relay)
{
    uint8_t bytes[READ_BYTES];
    ptrdiff_t size = tp_socket_receive(lws_get_socket_fd(relay->tool), bytes, sizeof bytes);
    if (size <= 0)
        return size == -EAGAIN;
    if (!relay->page)
        return true;
    tp_buffer_put(&relay->to_page, bytes, (size_t)size);
    lws_callback_on_writable(relay->page);
    return !relay->to_page.failed && relay->to_page.size <= BACKLOG_LIMIT_BYTES;
}

/* How many of `bytes` make the next message, or 0 if more must come. The runtime never joins two
 * messages, so a command has to travel whole. What is no command is left for it to refuse. */
static size_t next_message_size(const tp_buffer *bytes)
{
    tp_ipc_header header;
    if (bytes->size < TP_IPC_HEADER_BYTES)
        return 0;
    if (tp_ipc_read_header(bytes->bytes, &header) != 0)
        return bytes->size;
    size_t size = TP_IPC_HEADER_BYTES + header.payload_bytes;
    return bytes->size >= size ? size : 0;
}

static bool write_to_page(tp_relay *relay)
{
    size_t size = next_message_size(&relay->to_page);
    if (size == 0)
        return relay->tool != NULL;
    uint8_t *frame = tp_alloc(LWS_PRE + size, 1);
    memcpy(frame + LWS_PRE, relay->to_page.bytes, size);
    int written = lws_write(relay->page, frame + LWS_PRE, size, LWS_WRITE_BINARY);
    free(frame);
    tp_buffer_consume(&relay->to_page, size);
    lws_callback_on_writable(relay->page);
    return written >= 0;
}

int tp_relay_on_page(struct lws *page, enum lws_callback_reasons reason, void *user, void *bytes,
                     size_t size)
{
    tp_page_request *request = user;
    if (reason == LWS_CALLBACK_ESTABLISHED)
        return open_relay(page, request) ? 0 : -1;
    tp_relay *relay = request ? request->relay : NULL;
    if (!relay)
        return 0;
    switch (reason) {
    case LWS_CALLBACK_RECEIVE:
        return read_from_page(relay, bytes, size) ? 0 : -1;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        if (write_to_page(relay))
            return 0;
        lws_close_reason(page, LWS_CLOSE_STATUS_NORMAL, NULL, 0);
        return -1;
    case LWS_CALLBACK_CLOSED:
        request->relay = NULL;
        relay->page = NULL;
        if (relay->tool) /* it still gets the backlog */
            lws_callback_on_writable(relay->tool);
        release_if_unused(relay);
        return 0;
    default:
        return 0;
    }
}

int tp_relay_on_tool(struct lws *tool, enum lws_callback_reasons reason, void *user, void *bytes,
                     size_t size)
{
    (void)user, (void)bytes, (void)size;
    tp_relay *relay = tool ? lws_get_opaque_user_data(tool) : NULL;
    if (!relay || relay->tool != tool)
        return 0;
    switch (reason) {
    case LWS_CALLBACK_RAW_RX_FILE:
        return read_from_tool(relay) ? 0 : -1;
    case LWS_CALLBACK_RAW_WRITEABLE_FILE:
        return write_to_tool(relay) ? 0 : -1;
    case LWS_CALLBACK_TIMER:
        lws_callback_on_writable(tool);
        return 0;
    case LWS_CALLBACK_RAW_CLOSE_FILE:
        lws_set_opaque_user_data(tool, NULL);
        relay->tool = NULL;
        if (relay->page) {
            resume_reading(relay->page);
            lws_callback_on_writable(relay->page);
        }
        release_if_unused(relay);
        return 0;
    default:
        return 0;
    }
}
