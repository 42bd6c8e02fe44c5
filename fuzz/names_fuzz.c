/* The names that compilers make. Each line of the input is one. */
#include "tool/base/memory.h"
#include "tool/model/source_name.h"
#include "tool/symbols/aot_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = tp_format("%.*s", (int)size, size ? (const char *)data : "");
    tp_buffer scratch = {0};
    tp_aot_name aot = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *name = tp_strdup(line); /* so that reading past either end shows */
        (void)tp_written_name(name, &scratch);
        (void)tp_source_name(name, &scratch);
        if (tp_aot_demangle_method(name, "app", &aot))
            (void)tp_written_name(tp_buffer_cstring(&aot.name), &scratch);
        (void)tp_aot_demangle_type(name, "app", &aot);
        free(name);
    }
    tp_aot_name_free(&aot);
    tp_buffer_free(&scratch);
    free(text);
    return 0;
}
