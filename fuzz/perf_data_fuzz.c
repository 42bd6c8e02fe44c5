/* Reads a perf.data, and writes a changed copy. */
#include "tool/record/perf/perf_data.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void change(void *self, const tp_perf_data_record *mapping, tp_buffer *out)
{
    (void)self;
    tp_perf_put_changed_mapping(mapping, "[changed]", 1, out);
}

static bool keeps_build_id(void *self, const char *path)
{
    (void)self;
    return strlen(path) % 2 == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_perf_data file;
    tp_error error;
    FILE *out = tp_perf_data_open(&file, tp_cursor_over(data, size), "input", &error)
                    ? fopen("/dev/null", "w")
                    : NULL;
    if (out) {
        tp_buffer first = {0};
        tp_perf_put_jitdump_mapping(&file, 1, "/jit-1.dump", &first);
        tp_perf_data_write(
            &file, &(tp_perf_edit){NULL, tp_buffer_cursor(&first), change, keeps_build_id}, out);
        (void)fclose(out);
        tp_buffer_free(&first);
    }
    tp_perf_data_close(&file);
    return 0;
}
