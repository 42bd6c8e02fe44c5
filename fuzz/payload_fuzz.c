/* Decodes a payload by the runtime's tables: u8 provider, u16 id, u8 version, then the payload.
 * Self-describing payloads need a trace around them, which nettrace_fuzz.c provides. */
#include "common/clr_events.h"
#include "tool/model/payload.h"
#include "tool/read/known_events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const providers[] = {TP_RUNTIME_PROVIDER, TP_RUNDOWN_PROVIDER,
                                            TP_PRIVATE_PROVIDER, TP_SAMPLE_PROVIDER};
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    tp_cursor input = tp_cursor_over(data, size);
    uint8_t choice = tp_cursor_u8(&input);
    tp_schema schema = {.provider = providers[choice % TP_COUNT_OF(providers)], .name = ""};
    schema.id = tp_cursor_u16(&input);
    schema.version = tp_cursor_u8(&input);
    tp_arena arena = {0};
    tp_known_events_complete(&schema, &arena);

    tp_event event = {.schema = &schema,
                      .pointer_bytes = choice > INT8_MAX ? sizeof(uint32_t) : sizeof(uint64_t),
                      .payload = input.at,
                      .payload_bytes = (uint32_t)tp_cursor_left(&input)};
    tp_buffer scratch = {0};
    tp_payload_json(&event, &(tp_json){.out = nowhere}, NULL, &scratch);
    if (schema.field_count > 0)
        tp_payload_text(&event, schema.fields[schema.field_count - 1].name, &scratch);
    tp_buffer_free(&scratch);
    tp_arena_free(&arena);
    return 0;
}
