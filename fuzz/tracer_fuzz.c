/* A CollectTracing payload, from the server's decoder into a live session: provider matching, and
 * the counters' intervals and lists of meters. The first byte picks the command's version. */
#include <fcntl.h>
#include <stdlib.h>
#include <tracepipe/tracepipe.h>

#include "library/tracer/commands.h"
#include "library/tracer/session.h"

TP_PROVIDER(fuzz, "Fuzz");
TP_EVENT(fuzz, event, 1, TP_LEVEL_INFO, 0x1, TP_I32(value));

static void start_once(void)
{
    static tp_counter *counter;
    const tp_init_options options = {.size = sizeof options,
                                     .flags = TP_INIT_NO_ENVIRONMENT | TP_INIT_NO_LISTEN};
    const tp_counter_options gauge = {.size = sizeof gauge, .name = "gauge"};
    if (!counter &&
        (tp_init(&options) != 0 || tp_counter_new(&counter, TP_PROVIDER_HANDLE(fuzz), &gauge) != 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    start_once();
    tp_cursor input = tp_cursor_over(data, size);
    uint16_t command = TP_IPC_COLLECT_TRACING + tp_cursor_u8(&input) % (TP_IPC_COLLECT_TRACING6 -
                                                                        TP_IPC_COLLECT_TRACING + 1);
    tp_buffer reply = {0};
    tp_exchange exchange = {.channel = open("/dev/null", O_WRONLY), .reply = &reply};

    tp_os_lock();
    uint64_t id = tp_session_next_id();
    tp_command_run(&exchange, command, input);
    tp_session_await_running(id);
    TP_WRITE(fuzz, event, 1);
    for (tp_session *session; (session = tp_session_find(id)); tp_os_wait(TP_NEVER))
        tp_session_ask_to_stop(session);
    tp_os_unlock();

    /* Either a session took the channel, or the client was told why not. */
    if ((exchange.channel == TP_NO_CHANNEL) == (reply.size > 0))
        abort();
    tp_os_close(exchange.channel);
    tp_buffer_free(&reply);
    return 0;
}
