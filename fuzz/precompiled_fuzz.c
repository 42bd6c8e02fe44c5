/* The tables of entry points in a ReadyToRun image, the signatures that they lead to, and its maps.
 */
#include "tool/symbols/precompiled_maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    ROWS_DESCRIBED = 256
};

static const tp_metadata *find_itself(void *self, const char *name)
{
    return *name ? self : NULL;
}

static void find_map(const tp_precompiled_maps *maps, tp_precompiled_extent extent,
                     tp_method_text *text)
{
    tp_buffer_printf(&text->type, ".%s", text->name);
    tp_code code = {.start = extent.start,
                    .size = extent.end - extent.start,
                    .name = tp_buffer_cstring(&text->type),
                    .arguments = ""};
    tp_precompiled_match match;
    tp_il_body body = {0};
    (void)tp_precompiled_maps_find(maps, &code, &match, &body);
    tp_il_body_free(&body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_assembly assembly;
    tp_error error;
    if (!tp_assembly_open_composite(&assembly, tp_cursor_over(data, size)) &&
        !tp_assembly_open(&assembly, tp_cursor_over(data, size), "input", &error))
        return 0;
    tp_precompiled image;
    tp_precompiled_open(&image, &assembly);
    tp_assembly_source source = {&assembly.metadata, find_itself};
    tp_method_text text = {0};
    tp_precompiled_maps *maps = tp_precompiled_maps_new(&assembly, &assembly.metadata, &source);
    for (uint32_t row = 0; row < ROWS_DESCRIBED; row++) {
        tp_il_body body = {0};
        (void)tp_precompiled_bounds_read(tp_precompiled_debug_info(&image, row), image.version,
                                         &body);
        tp_il_body_free(&body);
        if (tp_precompiled_describe(&image, row, &source, &text))
            find_map(maps, tp_precompiled_extent_of(&image, row), &text);
    }
    (void)tp_precompiled_holds(&image, &assembly.metadata);
    tp_precompiled_maps_free(maps);
    tp_buffer_free(&text.type);
    tp_buffer_free(&text.signature);
    tp_precompiled_close(&image);
    return 0;
}
