/* Reads a jitdump, and writes again what it holds, which must then read without a problem. */
#include "tool/record/perf/dumped_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_all(const uint8_t *data, size_t size, tp_dumped_code *set, bool *whole)
{
    tp_jitdump_reader reader;
    tp_error error;
    (void)tp_jitdump_open(&reader, data, size);
    *whole = tp_dumped_code_add(set, &reader, "input", &error) && !reader.cut;
    return set->bodies.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_dumped_code set = {0};
    bool whole;
    size_t count = read_all(data, size, &set, &whole);
    tp_buffer copy = {0};
    tp_buffer name = {0};
    TP_VEC(tp_jitdump_line) rows = {0};
    tp_jitdump_put_header(&copy, 0, 0, 0);
    TP_EACH (body, set.bodies) {
        if (body->code.size > 0 && !tp_dumped_code_find(&set, body->code.address, 0))
            abort();
        tp_dumped_name(body->code.name, &name);
        rows.count = 0;
        for (tp_jitdump_line row = {0}; tp_jitdump_next_line(&body->lines, &row);)
            TP_PUSH(rows, row);
        tp_jitdump_put_code(&copy, &body->code, rows.items, rows.count);
    }
    set.bodies.count = 0;
    if (read_all(copy.bytes, copy.size, &set, &whole) != count || !whole)
        abort();
    TP_VEC_FREE(rows);
    TP_VEC_FREE(set.bodies);
    tp_buffer_free(&name);
    tp_buffer_free(&copy);
    return 0;
}
