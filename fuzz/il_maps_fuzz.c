/* The events that carry IL maps and inline trees. The input is a run of u8 source, u8 id, u16 size
 * and payload; the code that is then looked up is method 1 at address 1. */
#include "tool/symbols/il_maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_il_maps maps = {0};
    for (tp_cursor input = tp_cursor_over(data, size); tp_cursor_left(&input) > 0;) {
        tp_schema schema = {.source = (tp_source)(tp_cursor_u8(&input) % TP_SOURCE_SAMPLER)};
        schema.id = tp_cursor_u8(&input);
        tp_cursor payload = tp_cursor_split(&input, tp_cursor_u16(&input));
        if (!tp_il_maps_wants(&schema))
            tp_il_maps_loss(&maps, 0);
        tp_il_maps_event(&maps, &(tp_event){.schema = &schema,
                                            .pointer_bytes = sizeof(uint64_t),
                                            .payload = payload.at,
                                            .payload_bytes = (uint32_t)tp_cursor_left(&payload)});
    }
    tp_il_body body;
    tp_il_maps_find(&maps, &(tp_code){.start = 1, .method_id = 1, .unload_ns = INT64_MAX}, &body);
    for (uint32_t offset = 0; offset < 256; offset += 5) {
        tp_il_position positions[4];
        size_t depth = tp_il_body_positions(&body, offset, positions, TP_COUNT_OF(positions));
        if (positions[depth - 1].node != 0)
            abort();
    }
    tp_il_body_free(&body);
    tp_il_maps_free(&maps);
    return 0;
}
