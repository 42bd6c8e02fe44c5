/* From events and an assembly to a profile, which must then be readable. The input is a u16 size
 * and an assembly, which stands for every module; then a run of u16 id, u16 size and payload. */
#include "tool/symbols/mibc.h"
#include "tool/write/mibc/builder.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/tracepipe-fuzz-XXXXXX";
static char *assembly_path;

static void remove_folder(void)
{
    unlink(assembly_path);
    rmdir(folder);
}

static void store_assembly(tp_cursor bytes)
{
    if (!assembly_path) {
        if (!mkdtemp(folder) || atexit(remove_folder) != 0)
            abort();
        assembly_path = tp_format("%s/a.dll", folder);
    }
    FILE *file = fopen(assembly_path, "wb");
    if (!file || fwrite(bytes.at, 1, tp_cursor_left(&bytes), file) != tp_cursor_left(&bytes) ||
        fclose(file) != 0)
        abort();
}

static void deliver(tp_cursor input, tp_sink sink)
{
    while (tp_cursor_left(&input) > 0) {
        tp_schema schema = {.source = TP_SOURCE_RUNTIME, .id = tp_cursor_u16(&input), .name = ""};
        tp_cursor payload = tp_cursor_split(&input, tp_cursor_u16(&input));
        if (sink.wants(sink.self, &schema))
            sink.event(sink.self, &(tp_event){.schema = &schema,
                                              .pointer_bytes = sizeof(uint64_t),
                                              .payload = payload.at,
                                              .payload_bytes = (uint32_t)tp_cursor_left(&payload)});
    }
    sink.end(sink.self, &(tp_trace){0});
}

static bool keeps_all(void *self, const tp_run_method *method)
{
    (void)self;
    (void)method;
    return true;
}

static void check_readable(tp_mibc_builder *builder)
{
    tp_buffer bytes = {0};
    tp_mibc_builder_finish(builder, "a.mibc", &bytes);
    tp_mibc mibc;
    tp_error error;
    if (!tp_mibc_read(&mibc, tp_buffer_cursor(&bytes), "a.mibc", &error) ||
        mibc.methods.count != builder->entries.count)
        abort();
    tp_mibc_free(&mibc);
    tp_buffer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_cursor input = tp_cursor_over(data, size);
    store_assembly(tp_cursor_split(&input, tp_cursor_u16(&input)));
    tp_references references = {0};
    TP_PUSH(references.files, tp_strdup(assembly_path));
    tp_pgo_run run = {0};
    tp_code_map *code = tp_code_map_new();
    deliver(input, tp_pgo_run_sink(&run));
    deliver(input, tp_code_map_sink(code));

    tp_mibc_builder builder = {0};
    for (int twice = 0; twice < 2; twice++)
        tp_mibc_builder_add(&builder, &(tp_mibc_source){&run, code, &references, keeps_all, NULL});
    check_readable(&builder);

    tp_mibc_builder_free(&builder);
    tp_code_map_free(code);
    tp_pgo_run_free(&run);
    tp_references_free(&references);
    return 0;
}
