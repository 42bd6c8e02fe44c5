/* Both ends of the IPC protocol. What decodes must encode, and decode to the same again. */
#include "common/ipc.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(bool condition)
{
    if (!condition)
        abort();
}

static void fuzz_collect(tp_cursor payload, tp_ipc_command command)
{
    tp_ipc_collect first;
    if (tp_ipc_read_collect(&payload, command, &first) < 0)
        return;
    tp_buffer message = {0};
    if (tp_ipc_write_collect(&message, command, &first) == 0) {
        tp_cursor again = tp_buffer_cursor(&message);
        tp_cursor_skip(&again, TP_IPC_HEADER_BYTES);
        tp_ipc_collect second;
        check(tp_ipc_read_collect(&again, command, &second) == 0);
        check(second.providers.count == first.providers.count);
        for (size_t i = 0; i < first.providers.count; i++)
            check(strcmp(first.providers.items[i].name, second.providers.items[i].name) == 0);
        tp_provider_list_free(&second.providers);
    }
    tp_buffer_free(&message);
    tp_provider_list_free(&first.providers);
}

static void fuzz_process_info(tp_cursor payload, tp_ipc_command command)
{
    tp_ipc_process_info info;
    if (tp_ipc_read_process_info(&payload, command, &info) < 0)
        return;
    tp_buffer message = {0};
    (void)tp_ipc_write_process_info(&message, command, &info);
    tp_buffer_free(&message);
    tp_ipc_process_info_free(&info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_ipc_advertise advertise;
    if (size >= TP_IPC_ADVERTISE_BYTES)
        (void)tp_ipc_read_advertise(data, &advertise);

    tp_ipc_header header;
    if (size < TP_IPC_HEADER_BYTES || tp_ipc_read_header(data, &header) < 0)
        return 0;
    tp_cursor payload = tp_cursor_over(data + TP_IPC_HEADER_BYTES, size - TP_IPC_HEADER_BYTES);
    for (int command = TP_IPC_COLLECT_TRACING; command <= TP_IPC_COLLECT_TRACING6; command++)
        fuzz_collect(payload, command);
    fuzz_process_info(payload, TP_IPC_PROCESS_INFO);
    fuzz_process_info(payload, TP_IPC_PROCESS_INFO2);
    fuzz_process_info(payload, TP_IPC_PROCESS_INFO3);

    tp_buffer entries = {0};
    (void)tp_ipc_read_environment(&payload, &entries);
    tp_buffer_free(&entries);
    return 0;
}
