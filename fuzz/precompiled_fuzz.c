/* The tables of entry points in a ReadyToRun image, and the signatures that they lead to. */
#include "tool/symbols/precompiled.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    ROWS_DESCRIBED = 256
};

static const tp_metadata *find_itself(void *self, const char *name)
{
    return *name ? self : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_assembly assembly;
    tp_error error;
    if (!tp_assembly_open(&assembly, tp_cursor_over(data, size), "input", &error))
        return 0;
    tp_precompiled image;
    tp_precompiled_open(&image, &assembly);
    tp_assembly_source source = {&assembly.metadata, find_itself};
    tp_method_text text = {0};
    for (uint32_t row = 0; row < ROWS_DESCRIBED; row++)
        (void)tp_precompiled_describe(&image, row, &source, &text);
    tp_buffer_free(&text.type);
    tp_buffer_free(&text.signature);
    tp_precompiled_close(&image);
    return 0;
}
