#include "unit.h"

#include "common/ipc.h"
#include "tool/base/memory.h"

#include <errno.h>

static tp_cursor payload_of(const tp_buffer *message, tp_ipc_command command)
{
    tp_ipc_header header;
    assert_int_equal(tp_ipc_read_header(message->bytes, &header), 0);
    assert_int_equal(header.command, command);
    return tp_cursor_slice(tp_buffer_cursor(message), TP_IPC_HEADER_BYTES, header.payload_bytes);
}

static void a_stop_has_the_bytes_of_the_specification(void **state)
{
    (void)state;
    tp_buffer message = {0};
    assert_int_equal(tp_ipc_write_u64(&message, TP_IPC_STOP_TRACING, 0x0908), 0);
    assert_int_equal(message.size, 28);
    assert_memory_equal(message.bytes, "DOTNET_IPC_V1\0\x1C\0\x02\x01\0\0\x08\x09\0\0\0\0\0\0", 28);

    tp_ipc_header header;
    message.bytes[14] = TP_IPC_HEADER_BYTES - 1;
    assert_int_equal(tp_ipc_read_header(message.bytes, &header), -EINVAL);
    message.bytes[12] = '2';
    assert_int_equal(tp_ipc_read_header(message.bytes, &header), -EPROTO);
    tp_buffer_free(&message);
}

static tp_ipc_collect random_request(uint64_t *seed)
{
    static const char *const texts[] = {"A", "Caf\xC3\xA9", "k=\"\xF0\x9F\x90\xA2;\""};
    static const uint32_t ids[] = {1, 160, UINT32_MAX};
    tp_ipc_collect request = {.buffer_mb = 1 + (uint32_t)random_below(seed, 4096),
                              .format = TP_IPC_FORMAT_NETTRACE};
    request.rundown_keywords = random_below(seed, 3);
    request.stacks = random_below(seed, 2);
    request.block_when_full = random_below(seed, 2);
    for (uint64_t count = 1 + random_below(seed, 3); count > 0; count--) {
        tp_provider_config provider = {.keywords = random_next(seed), .event_ids = ids};
        provider.name = texts[random_below(seed, 2)];
        provider.arguments = random_below(seed, 2) ? texts[2] : NULL;
        provider.event_id_count = (uint32_t)random_below(seed, 4);
        assert_int_equal(tp_provider_list_add(&request.providers, &provider), 0);
    }
    return request;
}

static void assert_carried(const tp_ipc_collect *sent, const tp_ipc_collect *got, int command)
{
    bool has_rundown = sent->rundown_keywords || command < TP_IPC_COLLECT_TRACING2;
    uint64_t implied_rundown = has_rundown ? TP_IPC_DEFAULT_RUNDOWN : 0;
    assert_int_equal(got->rundown_keywords,
                     command >= TP_IPC_COLLECT_TRACING4 ? sent->rundown_keywords : implied_rundown);
    assert_int_equal(got->buffer_mb, sent->buffer_mb);
    assert_int_equal(got->stacks, sent->stacks || command < TP_IPC_COLLECT_TRACING3);
    assert_int_equal(got->block_when_full,
                     sent->block_when_full && command == TP_IPC_COLLECT_TRACING6);
    assert_int_equal(got->providers.count, sent->providers.count);
    for (size_t i = 0; i < sent->providers.count; i++) {
        const tp_provider_config *a = &sent->providers.items[i];
        const tp_provider_config *b = &got->providers.items[i];
        assert_string_equal(b->name, a->name);
        assert_string_equal(b->arguments ? b->arguments : "-", a->arguments ? a->arguments : "-");
        assert_int_equal(b->keywords, a->keywords);
        assert_int_equal(b->event_id_count,
                         command >= TP_IPC_COLLECT_TRACING5 ? a->event_id_count : 0);
        assert_memory_equal(b->event_ids, a->event_ids, b->event_id_count * sizeof(uint32_t));
    }
}

static void each_collect_carries_its_fields_and_no_cut_one_decodes(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 120; round++) {
        int command = TP_IPC_COLLECT_TRACING + round % 6;
        tp_ipc_collect sent = random_request(&seed);
        tp_ipc_collect got;
        tp_buffer message = {0};
        assert_int_equal(tp_ipc_write_collect(&message, command, &sent), 0);
        tp_cursor payload = payload_of(&message, command);
        for (size_t size = 0; size < tp_cursor_left(&payload); size++) {
            tp_cursor cut = tp_cursor_slice(payload, 0, size);
            assert_int_equal(tp_ipc_read_collect(&cut, command, &got), -EINVAL);
        }
        assert_int_equal(tp_ipc_read_collect(&payload, command, &got), 0);
        assert_carried(&sent, &got, command);
        tp_provider_list_free(&got.providers);
        tp_provider_list_free(&sent.providers);
        tp_buffer_free(&message);
    }
}

static void a_message_over_64_kib_is_refused(void **state)
{
    (void)state;
    char *name = tp_format("%*s", 40000, "A");
    tp_provider_config provider = {.name = name};
    tp_ipc_collect request = {.providers = {&provider, 1}};
    tp_buffer message = {0};
    assert_int_equal(tp_ipc_write_collect(&message, TP_IPC_COLLECT_TRACING2, &request), -EMSGSIZE);
    assert_int_equal(message.size, 0);
    tp_buffer_free(&message);
    free(name);
}

static void process_info_has_the_strings_of_its_version(void **state)
{
    (void)state;
    const tp_ipc_process_info sent = {7, {1}, "app -x", "Linux", "x64", NULL, "10.0", "linux-x64"};
    const tp_ipc_command commands[] = {TP_IPC_PROCESS_INFO, TP_IPC_PROCESS_INFO2,
                                       TP_IPC_PROCESS_INFO3};
    for (size_t i = 0; i < TP_COUNT_OF(commands); i++) {
        tp_buffer message = {0};
        assert_int_equal(tp_ipc_write_process_info(&message, commands[i], &sent), 0);
        tp_cursor payload = payload_of(&message, TP_IPC_OK);
        tp_ipc_process_info got;
        assert_int_equal(tp_ipc_read_process_info(&payload, commands[i], &got), 0);
        assert_int_equal(got.pid, 7);
        assert_string_equal(got.architecture, "x64");
        assert_string_equal(got.entry_assembly, "");
        assert_string_equal(got.runtime_version, i >= 1 ? "10.0" : "");
        assert_string_equal(got.runtime_identifier, i >= 2 ? "linux-x64" : "");
        tp_ipc_process_info_free(&got);
        tp_buffer_free(&message);
    }
}

static void the_environment_follows_its_reply(void **state)
{
    (void)state;
    tp_buffer message = {0};
    assert_int_equal(tp_ipc_write_environment(&message, (const char *[]){"A=1", "B=", NULL}), 0);
    tp_cursor payload = payload_of(&message, TP_IPC_OK);
    tp_cursor block = tp_cursor_over(payload.end, tp_cursor_u32(&payload));
    assert_ptr_equal(block.end, message.bytes + message.size);
    tp_buffer entries = {0};
    assert_int_equal(tp_ipc_read_environment(&block, &entries), 0);
    assert_int_equal(entries.size, sizeof "A=1\0B=");
    assert_memory_equal(entries.bytes, "A=1\0B=", entries.size);
    tp_buffer_free(&entries);
    tp_buffer_free(&message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stop_has_the_bytes_of_the_specification),
        cmocka_unit_test(each_collect_carries_its_fields_and_no_cut_one_decodes),
        cmocka_unit_test(a_message_over_64_kib_is_refused),
        cmocka_unit_test(process_info_has_the_strings_of_its_version),
        cmocka_unit_test(the_environment_follows_its_reply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
