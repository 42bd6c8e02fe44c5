#include "unit.h"

#include "tool/record/perf/dumped_code.h"

enum {
    MAX_ROWS = 5,
    MAX_CODE_BYTES = 40,
    BODIES = 20
};

typedef struct body {
    tp_jitdump_code code;
    uint8_t bytes[MAX_CODE_BYTES];
    tp_jitdump_line rows[MAX_ROWS];
    size_t row_count;
    size_t end_offset;
} body;

static void write_bodies(uint64_t seed, body bodies[BODIES], tp_buffer *file)
{
    tp_jitdump_put_header(file, tp_jitdump_native_machine(), 42, 1);
    for (body *one = bodies; one < bodies + BODIES; one++) {
        *one = (body){.code = {.time_ns = random_below(&seed, 100),
                               .address = 0x1000 + random_below(&seed, 200),
                               .size = 1 + random_below(&seed, MAX_CODE_BYTES),
                               .index = (uint64_t)(one - bodies),
                               .name = "Shop.Cart.Total",
                               .bytes = one->bytes},
                      .row_count = random_below(&seed, MAX_ROWS)};
        for (size_t i = 0; i < one->code.size; i++)
            one->bytes[i] = (uint8_t)random_next(&seed);
        for (size_t i = 0; i < one->row_count; i++)
            one->rows[i] =
                (tp_jitdump_line){one->code.address + i, (uint32_t)random_next(&seed), "a.cs"};
        tp_jitdump_put_code(file, &one->code, one->rows, one->row_count);
        one->end_offset = file->size;
    }
    /* As the runtime ends its file: a record of kind 3 and 16 bytes, which the reader skips. */
    static const uint32_t closing[] = {3, 16, 100, 0};
    tp_buffer_put(file, closing, sizeof closing);
}

static void assert_read_back(const body *expected, const tp_jitdump_code *code, tp_cursor rows)
{
    assert_int_equal(code->address, expected->code.address);
    assert_int_equal(code->size, expected->code.size);
    assert_string_equal(code->name, expected->code.name);
    assert_memory_equal(code->bytes, expected->bytes, code->size);
    tp_jitdump_line row = {0};
    for (size_t i = 0; i < expected->row_count; i++) {
        assert_true(tp_jitdump_next_line(&rows, &row));
        assert_int_equal(row.address, expected->rows[i].address);
        assert_int_equal(row.line, expected->rows[i].line);
    }
    assert_int_equal(tp_jitdump_next_line(&rows, &row), expected->row_count > 0);
    if (expected->row_count > 0)
        assert_int_equal(row.address, code->address + code->size);
}

static void a_file_cut_anywhere_yields_its_whole_records(void **state)
{
    (void)state;
    body bodies[BODIES];
    tp_buffer file = {0};
    write_bodies(1, bodies, &file);
    for (size_t size = bodies[0].end_offset; size <= file.size; size++) {
        tp_jitdump_reader reader;
        assert_true(tp_jitdump_open(&reader, file.bytes, size));
        assert_int_equal(reader.pid, 42);
        tp_jitdump_code code;
        tp_cursor rows;
        for (const body *one = bodies; one < bodies + BODIES && one->end_offset <= size; one++) {
            assert_true(tp_jitdump_next(&reader, &code, &rows));
            assert_read_back(one, &code, rows);
        }
        assert_false(tp_jitdump_next(&reader, &code, &rows));
        assert_null(reader.problem);
        if (size + 1 >= file.size)
            assert_int_equal(reader.cut, size < file.size);
    }
    tp_buffer_free(&file);
}

/* The time of the latest body over the address up to `time_ns`, else of the first after; else -1.
 */
static int64_t search_all(const body bodies[BODIES], uint64_t address, int64_t time_ns)
{
    int64_t before = -1;
    int64_t after = -1;
    for (const body *one = bodies; one < bodies + BODIES; one++) {
        int64_t written = (int64_t)one->code.time_ns;
        if (address - one->code.address >= one->code.size)
            continue;
        if (written <= time_ns)
            before = TP_MAX(before, written);
        else if (after < 0 || written < after)
            after = written;
    }
    return before >= 0 ? before : after;
}

static void overlapping_code_is_told_apart_by_time(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        body bodies[BODIES];
        tp_buffer file = {0};
        write_bodies(seed, bodies, &file);
        tp_jitdump_reader reader;
        tp_dumped_code set = {0};
        tp_error error;
        assert_true(tp_jitdump_open(&reader, file.bytes, file.size));
        assert_true(tp_dumped_code_add(&set, &reader, "test", &error));
        uint64_t times = seed;
        for (uint64_t address = 0xFF0; address < 0x1100; address++) {
            uint64_t time_ns = random_below(&times, 100);
            const tp_dumped *found = tp_dumped_code_find(&set, address, time_ns);
            assert_int_equal(found ? (int64_t)found->code.time_ns : -1,
                             search_all(bodies, address, (int64_t)time_ns));
        }
        TP_VEC_FREE(set.bodies);
        tp_buffer_free(&file);
    }
}

static void the_runtimes_names_lose_their_signatures(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"uint64 [lines] Lines.Work::Plain(uint64)[OptimizedTier1]", "Lines.Work.Plain"},
        {"instance uint8[] [A] B`1[System.__Canon]::.ctor(int32[])[PreJIT]",
         "B`1[System.__Canon]..ctor"},
        {"shop::total(int)", "shop::total(int)"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(names); i++) {
        tp_buffer name = {0};
        tp_dumped_name(names[i][0], &name);
        assert_string_equal(tp_buffer_cstring(&name), names[i][1]);
        tp_buffer_free(&name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_anywhere_yields_its_whole_records),
        cmocka_unit_test(overlapping_code_is_told_apart_by_time),
        cmocka_unit_test(the_runtimes_names_lose_their_signatures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
