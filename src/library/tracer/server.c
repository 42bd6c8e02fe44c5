#include "library/tracer/server.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "library/os/os.h"
#include "library/tracer/commands.h"

#define FIRST_RETRY_NS (10 * TP_NS_PER_MS)
#define LONGEST_RETRY_NS (500 * TP_NS_PER_MS)
#define CLIENT_PATIENCE_NS (60 * TP_NS_PER_SECOND)

enum {
    MAX_PORTS = 16,
    MAX_CONNECTIONS = 64
};

typedef struct port {
    char *address;
    bool dials; /* else it listens */
    bool suspends;
    bool is_connected; /* it has dialled, and no command has come on that connection yet */
    int listener;
    uint64_t retry_at_ns;
    uint64_t retry_delay_ns;
} port;

typedef struct connection {
    port *port; /* NULL marks a free one */
    int channel;
    bool is_answered; /* it closes once `out` is sent */
    uint64_t deadline_ns;
    tp_buffer in;
    tp_buffer out;
    size_t out_sent;
} connection;

static port ports[MAX_PORTS];
static size_t port_count;
static connection connections[MAX_CONNECTIONS];

/* Of a port that has been added. */
static bool dials(const port *subject)
{
    return !TP_OS_LISTENS || subject->dials;
}

static void close_listener(const port *subject)
{
    if (TP_OS_LISTENS)
        tp_os_close(subject->listener);
}

/* Takes over the listener. */
static int add_port(const char *address, size_t length, port settings)
{
    settings.address = port_count < MAX_PORTS ? calloc(1, length + 1) : NULL;
    if (!settings.address) {
        close_listener(&settings);
        return port_count < MAX_PORTS ? -ENOMEM : -EMFILE;
    }
    memcpy(settings.address, address, length);
    if (!settings.dials && settings.listener == TP_NO_CHANNEL)
        settings.listener = tp_os_listen(settings.address);
    if (!settings.dials && settings.listener < 0) {
        free(settings.address);
        return settings.listener;
    }
    ports[port_count++] = settings;
    tp_os_wake();
    return 0;
}

void tp_server_listen_default(bool beside_dotnet, bool suspends)
{
    tp_buffer address = {0};
    int listener = tp_os_listen_default(beside_dotnet, &address);
    if (listener >= 0)
        add_port(address.failed ? "" : (const char *)address.bytes, address.size,
                 (port){.suspends = suspends, .listener = listener});
    tp_buffer_free(&address);
}

/* Up to a comma or a semicolon. strcspn() would weigh on a Wasm build. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    while (text[length] && text[length] != ',' && text[length] != ';')
        length++;
    return length;
}

static bool is_tag(const char *tag, const char *name)
{
    size_t length = strlen(name);
    return word_length(tag) == length && strncasecmp(tag, name, length) == 0;
}

int tp_server_add_ports(const char *text)
{
    int first_error = 0;
    while (*text) {
        if (*text == ';') {
            text++;
            continue;
        }
        const char *address = text;
        size_t length = word_length(text);
        port settings = {.dials = true, .suspends = true, .listener = TP_NO_CHANNEL};
        for (text += length; *text == ','; text += word_length(text)) {
            text++;
            settings.dials &= !is_tag(text, "listen");
            settings.suspends &= !is_tag(text, "nosuspend");
        }
        int error = length > 0 ? add_port(address, length, settings) : -EINVAL;
        first_error = first_error ? first_error : error;
    }
    return first_error;
}

bool tp_server_is_suspended(void)
{
    for (size_t at = 0; at < port_count; at++) {
        if (ports[at].suspends)
            return true;
    }
    return false;
}

static void retry_later(port *subject)
{
    uint64_t delay_ns = subject->retry_delay_ns + subject->retry_delay_ns / 4;
    subject->retry_delay_ns = TP_MIN(TP_MAX(delay_ns, FIRST_RETRY_NS), LONGEST_RETRY_NS);
    subject->retry_at_ns = tp_os_now_ns() + subject->retry_delay_ns;
}

static void close_connection(connection *client)
{
    if (dials(client->port) && !client->is_answered) {
        client->port->is_connected = false;
        retry_later(client->port);
    }
    tp_os_close(client->channel);
    tp_buffer_free(&client->in);
    tp_buffer_free(&client->out);
    *client = (connection){0};
}

/* When all are taken the one nearest its deadline goes, so silent clients cannot lock others out.
 */
static connection *open_connection(port *origin, int channel, uint64_t deadline_ns)
{
    connection *client = connections;
    for (connection *other = connections; other < connections + MAX_CONNECTIONS; other++) {
        if (other->deadline_ns < client->deadline_ns)
            client = other;
    }
    if (client->port)
        close_connection(client);
    *client = (connection){.port = origin, .channel = channel, .deadline_ns = deadline_ns};
    return client;
}

static void answer(connection *client, int header_error, const tp_ipc_header *header)
{
    tp_exchange exchange = {.channel = client->channel, .reply = &client->out};
    if (header_error)
        tp_command_refuse(&exchange,
                          header_error == -EPROTO ? TP_IPC_E_UNKNOWN_MAGIC : TP_IPC_E_BAD_ENCODING);
    else
        tp_command_run(
            &exchange, header->command,
            tp_cursor_over(client->in.bytes + TP_IPC_HEADER_BYTES, header->payload_bytes));
    client->channel = exchange.channel;
    client->is_answered = true;
    client->deadline_ns = tp_os_now_ns() + CLIENT_PATIENCE_NS;
    if (exchange.resumes) {
        client->port->suspends = false;
        tp_os_notify();
    }
    if (dials(client->port)) {
        client->port->is_connected = false;
        client->port->retry_at_ns = client->port->retry_delay_ns = 0;
    }
}

/* Reads toward one whole command, and answers it. False if the connection is finished. */
static bool receive(connection *client)
{
    for (;;) {
        tp_ipc_header header = {0};
        int error = client->in.size >= TP_IPC_HEADER_BYTES
                        ? tp_ipc_read_header(client->in.bytes, &header)
                        : 0;
        size_t missing = error ? 0 : TP_IPC_HEADER_BYTES + header.payload_bytes - client->in.size;
        if (missing == 0) {
            answer(client, error, &header);
            return client->channel != TP_NO_CHANNEL;
        }
        if (!tp_buffer_reserve(&client->in, missing))
            return false;
        ptrdiff_t count = tp_os_read(client->channel, client->in.bytes + client->in.size, missing);
        if (count <= 0)
            return count == 0;
        client->in.size += (size_t)count;
    }
}

/* False if the connection is finished. */
static bool transmit(connection *client)
{
    while (!client->out.failed && client->out_sent < client->out.size) {
        ptrdiff_t count = tp_os_write(client->channel, client->out.bytes + client->out_sent,
                                      client->out.size - client->out_sent);
        if (count <= 0)
            return count == 0;
        client->out_sent += (size_t)count;
    }
    client->out.size = client->out_sent = 0;
    return !client->out.failed && !client->is_answered;
}

static void serve(connection *client)
{
    bool is_open = transmit(client);
    if (is_open && client->out.size == 0)
        is_open = receive(client) && transmit(client);
    if (!is_open || tp_os_now_ns() >= client->deadline_ns)
        close_connection(client);
}

static void dial(port *subject)
{
    int channel = tp_os_connect(subject->address);
    if (channel < 0) {
        retry_later(subject);
        return;
    }
    subject->is_connected = true;
    connection *client = open_connection(subject, channel, TP_NEVER);
    tp_command_advertise(&client->out);
    serve(client);
}

static void accept_one(port *subject)
{
    int channel = tp_os_accept(subject->listener);
    if (channel >= 0) {
        subject->retry_delay_ns = 0;
        serve(open_connection(subject, channel, tp_os_now_ns() + CLIENT_PATIENCE_NS));
    } else if (channel != -EAGAIN) {
        retry_later(subject); /* out of descriptors, perhaps; the socket would stay ready */
    }
}

static uint64_t poll_port(port *subject)
{
    if (!subject->is_connected && tp_os_now_ns() >= subject->retry_at_ns)
        (dials(subject) ? dial : accept_one)(subject);
    if (dials(subject) || tp_os_now_ns() < subject->retry_at_ns)
        return subject->is_connected ? TP_NEVER : subject->retry_at_ns;
    tp_os_watch(subject->listener, TP_CHANNEL_READ);
    return TP_NEVER;
}

uint64_t tp_server_poll(void)
{
    for (connection *client = connections; client < connections + MAX_CONNECTIONS; client++) {
        if (client->port)
            serve(client);
    }
    uint64_t deadline_ns = TP_NEVER;
    for (size_t at = 0; at < port_count; at++) {
        uint64_t due_ns = poll_port(&ports[at]);
        deadline_ns = TP_MIN(deadline_ns, due_ns);
    }
    for (connection *client = connections; client < connections + MAX_CONNECTIONS; client++) {
        if (client->port) {
            tp_os_watch(client->channel, client->out.size > 0 ? TP_CHANNEL_WRITE : TP_CHANNEL_READ);
            deadline_ns = TP_MIN(deadline_ns, client->deadline_ns);
        }
    }
    return deadline_ns;
}

void tp_server_close(bool remove_addresses)
{
    for (connection *client = connections; client < connections + MAX_CONNECTIONS; client++) {
        if (client->port)
            close_connection(client);
    }
    for (; port_count > 0; port_count--) {
        const port *closed = &ports[port_count - 1];
        if (remove_addresses && !closed->dials)
            tp_os_remove_address(closed->address);
        close_listener(closed);
        free(closed->address);
    }
}
