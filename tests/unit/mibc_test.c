#include "unit.h"

#include "tool/symbols/mibc.h"
#include "tool/symbols/signature.h"
#include "tool/write/mibc/builder.h"

enum {
    EDGE_32 = 0x181,
    INT32_ELEMENT = 0x08
};

static void add_entry(tp_mibc_builder *builder, uint32_t number)
{
    tp_image *image = &builder->image;
    char *name = tp_format("T%u", number);
    uint32_t type = tp_image_type(image, tp_image_assembly(image, "A"), "N", name);
    free(name);
    tp_buffer signature = {0};
    tp_buffer_put(&signature, (const uint8_t[]){0, 1, 1, TP_ELEMENT_CLASS}, 4);
    tp_signature_put_token(&signature, type);
    uint32_t token = tp_image_member(image, type, "M", tp_buffer_cursor(&signature));
    tp_buffer_free(&signature);
    const uint8_t arguments[] = {TP_SIGNATURE_INSTANTIATION, 1, INT32_ELEMENT};
    token = tp_image_method_spec(image, token, tp_cursor_over(arguments, sizeof arguments));
    TP_PUSH(builder->entries, (tp_mibc_entry){.token = token, .group = "A;"});
}

/* Each coded index widens at its own number of rows. */
static void every_width_of_index_reads_back(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {1, 8191, 8192, 16383, 16384, 32767, 32768};
    for (size_t i = 0; i < TP_COUNT_OF(sizes); i++) {
        tp_mibc_builder builder = {.os = "Linux", .architecture = "x64"};
        for (uint32_t number = 1; number <= sizes[i]; number++)
            add_entry(&builder, number);
        tp_buffer bytes = {0};
        tp_mibc_builder_finish(&builder, "a.mibc", &bytes);
        tp_mibc mibc;
        tp_error error;
        assert_true(tp_mibc_read(&mibc, tp_buffer_cursor(&bytes), "a.mibc", &error));
        assert_int_equal(mibc.methods.count, sizes[i]);
        char *last = tp_format("N.T%u.M<int32>(N.T%u)", sizes[i], sizes[i]);
        assert_string_equal(mibc.methods.items[sizes[i] - 1].name, last);
        free(last);
        tp_mibc_free(&mibc);
        tp_buffer_free(&bytes);
        tp_mibc_builder_free(&builder);
    }
}

/* As the runtime wrote it for a branch taken 5 times in 20. */
static const uint8_t BRANCH[] = {14, 10, 131, 2, 2, 10, 2, 4, 20, 4, 188, 255};

static void counts_that_are_cut_anywhere_are_refused(void **state)
{
    (void)state;
    tp_pgo_records records = {0};
    for (size_t size = 0; size < sizeof BRANCH; size++) {
        assert_false(tp_pgo_from_event(tp_cursor_over(BRANCH, size), &records));
        assert_int_equal(records.count, 0);
    }
    assert_true(tp_pgo_from_event(tp_cursor_over(BRANCH, sizeof BRANCH), &records));
    assert_int_equal(records.count, 2);
    assert_int_equal(records.items[1].il_offset, 7);
    assert_int_equal(records.items[1].values[0], 15);
    tp_pgo_free(&records);
}

static tp_pgo_records one_edge(int64_t offset, int64_t count)
{
    const int64_t numbers[] = {TP_PGO_HAS_OFFSET | TP_PGO_HAS_KIND | TP_PGO_HAS_COUNT, offset,
                               EDGE_32, 1, count};
    tp_pgo_records records = {0};
    assert_true(tp_pgo_from_numbers(numbers, TP_COUNT_OF(numbers), &records));
    return records;
}

static void counters_stop_at_their_limit_and_other_probes_do_not_merge(void **state)
{
    (void)state;
    tp_pgo_records total = one_edge(5, 7);
    tp_pgo_records wrapped = one_edge(5, -2);
    tp_pgo_records elsewhere = one_edge(6, 1);
    assert_false(tp_pgo_add(&total, &elsewhere));
    assert_int_equal(total.items[0].values[0], 7);
    assert_true(tp_pgo_add(&total, &wrapped));
    assert_int_equal(total.items[0].values[0], INT32_MAX);
    tp_pgo_free(&total);
    tp_pgo_free(&wrapped);
    tp_pgo_free(&elsewhere);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_of_index_reads_back),
        cmocka_unit_test(counts_that_are_cut_anywhere_are_refused),
        cmocka_unit_test(counters_stop_at_their_limit_and_other_probes_do_not_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
