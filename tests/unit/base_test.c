#include "unit.h"

#include "common/utf.h"
#include "tool/base/intern.h"
#include "tool/base/json.h"
#include "tool/base/radix_sort.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

#include <math.h>

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    enum {
        KEYS = 300
    };
    for (uint64_t seed = 1, round = 0; round < 20; round++) {
        tp_map map = {0};
        uint64_t expected[KEYS] = {0};
        for (int step = 0; step < 3000; step++) {
            uint64_t key = random_below(&seed, KEYS);
            expected[key] = random_below(&seed, 2) ? 0 : random_next(&seed) | 1;
            if (expected[key])
                *tp_map_at(&map, key << 33) = expected[key];
            else
                tp_map_remove(&map, key << 33);
        }
        size_t present = 0;
        for (uint64_t key = 0; key < KEYS; key++) {
            assert_int_equal(tp_map_get(&map, key << 33), expected[key]);
            present += expected[key] != 0;
        }
        assert_int_equal(map.count, present);
        for (size_t position = 0; tp_map_next(&map, &position);)
            present--;
        assert_int_equal(present, 0);
        tp_map_free(&map);
    }
}

static void varints_and_text_survive_a_round_trip(void **state)
{
    (void)state;
    tp_buffer text = {0};
    tp_buffer wire = {0};
    tp_buffer back = {0};
    for (uint64_t seed = 2, round = 0; round < 2000; round++) {
        tp_buffer_clear(&text);
        tp_buffer_clear(&wire);
        for (int i = 0; i < 8; i++) {
            uint32_t character = 1 + (random_below(&seed, 0x10FFFF) >> random_below(&seed, 16));
            tp_utf8_put(&text, character >= 0xD800 && character < 0xE000 ? 'x' : character);
        }
        uint64_t number = random_next(&seed) >> random_below(&seed, 64);
        tp_buffer_varint(&wire, number);
        tp_buffer_utf16z(&wire, tp_buffer_cstring(&text));

        tp_cursor whole = tp_buffer_cursor(&wire);
        assert_int_equal(tp_cursor_varint(&whole), number);
        assert_string_equal(tp_utf16_cstring(&back, tp_cursor_utf16z(&whole)), (char *)text.bytes);
        assert_false(whole.failed);

        tp_cursor cut = tp_cursor_over(wire.bytes, random_below(&seed, wire.size));
        tp_cursor_varint(&cut);
        assert_int_equal(tp_cursor_utf16z(&cut).units, 0);
        assert_true(cut.failed);
    }
    tp_buffer_free(&text);
    tp_buffer_free(&wire);
    tp_buffer_free(&back);
}

static void assert_spelled(void (*spell)(tp_buffer *, const char *), const char *text,
                           const char *expected)
{
    tp_buffer out = {0};
    spell(&out, text);
    assert_string_equal(tp_buffer_cstring(&out), expected);
    tp_buffer_free(&out);
}

static void fit_in_nine(tp_buffer *out, const char *text)
{
    tp_text_fit(out, text, 9);
}

static void text_from_a_trace_stays_text(void **state)
{
    (void)state;
    assert_spelled(tp_text_terminal, "a\033[2J\n\xc2\x9b", "a\\x1b[2J\\n\\x9b");
    assert_spelled(tp_text_terminal, "\xc0\xaf\xed\xa0\x80\xff", "\uFFFD\uFFFD\uFFFD");
    assert_spelled(tp_text_csv, "=SUM(A1)", "'=SUM(A1)");
    assert_spelled(tp_text_csv, " @cmd", "' @cmd");
    assert_spelled(tp_text_csv, "-1+2", "'-1+2");
    assert_spelled(tp_text_csv, "-1.5", "-1.5");
    assert_spelled(tp_text_csv, "a;b=1", "a;b=1");
    assert_spelled(tp_text_csv, "a;=1", "\"a;=1\"");
    assert_spelled(tp_text_csv, "a,\"b\"", "\"a,\"\"b\"\"\"");
    assert_spelled(fit_in_nine, "Shop.Cart.Totäl", "Sho…Totäl");
    assert_spelled(fit_in_nine, "Cart.Totä", "Cart.Totä");
    assert_spelled(fit_in_nine, "注文の在庫の数", "注…の数");
    assert_int_equal(tp_text_width("注文 e\u0301"), 6);
}

static void json_is_valid_inside_a_script(void **state)
{
    (void)state;
    char *text = NULL;
    size_t size = 0;
    tp_json json = {.out = open_memstream(&text, &size)};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "a\"", "</script>\n\xff");
    tp_json_begin_array(&json, "b");
    tp_json_int(&json, NULL, INT64_MIN);
    tp_json_number(&json, NULL, 0.1 + 0.2);
    tp_json_number(&json, NULL, NAN);
    tp_json_end_array(&json);
    tp_json_end_object(&json);
    fclose(json.out);
    assert_string_equal(text, "{\"a\\\"\":\"\\u003c/script>\\u000a\\ufffd\","
                              "\"b\":[-9223372036854775808,0.30000000000000004,null]}\n");
    free(text);
}

static void durations_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ms;
    } GOOD[] = {{"10s", 10000},
                {"250ms", 250},
                {"2m", 120000},
                {"1m30s", 90000},
                {"1.5", 1500},
                {"5 S", 5000},
                {"01:30", 90000},
                {"00:00:00:05", 5000},
                {"1:00:00", 3600000},
                {"1:0:0:0", 86400000},
                {"1.00:00:00", 86400000},
                {"2.01:00:00.5", 176400500}};
    for (size_t i = 0; i < TP_COUNT_OF(GOOD); i++) {
        int64_t ns = 0;
        assert_true(tp_parse_duration(GOOD[i].text, &ns));
        assert_int_equal(ns, GOOD[i].ms * TP_NS_PER_MS);
    }
    static const char *const BAD[] = {"",     "s", "-1s",  "1e3",       "1,5s",      "1x",
                                      "1::2", ".", "1m30", "1:2:3:4:5", "999999999d"};
    for (size_t i = 0; i < TP_COUNT_OF(BAD); i++)
        assert_false(tp_parse_duration(BAD[i], &(int64_t){0}));
}

static void numbers_are_shown_briefly(void **state)
{
    (void)state;
    assert_string_equal(tp_show_count(1234567).text, "1,234,567");
    assert_string_equal(tp_show_bytes(1536).text, "1.50 KiB");
    assert_string_equal(tp_show_duration(-12.34e6).text, "-12.3 ms");
    assert_string_equal(tp_show_duration(999.4e6).text, "999 ms");
    assert_string_equal(tp_show_duration(999.6e6).text, "1.00 s");
    assert_string_equal(tp_show_share(0.0001).text, "<0.1%");
}

static void patterns_take_brackets_literally(void **state)
{
    (void)state;
    assert_true(tp_text_matches("System.Byte[]", "byte[]"));
    assert_true(tp_text_matches("List`1[System.Int32].Add", "list*[*].add"));
    assert_false(tp_text_matches("Shop.Cart.Total", "Cart*"));
    assert_true(tp_text_matches_path("C:\\dotnet\\dotnet/sdk\\a.dll", "*dotnet?sdk?*"));
    assert_false(tp_text_matches_path("/Dotnet/sdk/dotnet.sdk/a.dll", "*dotnet?sdk?*"));
}

static void interning_gives_dense_ids(void **state)
{
    (void)state;
    tp_intern_table table = {0};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t value = 0; value < 50000; value++)
            assert_int_equal(tp_intern(&table, &value, sizeof value), value);
    tp_intern_free(&table);
}

typedef struct {
    uint64_t key;
    size_t position;
} sorted_item;

static uint64_t key_of(const void *item)
{
    return ((const sorted_item *)item)->key;
}

static int by_key_then_position(const void *left, const void *right)
{
    const sorted_item *a = left;
    const sorted_item *b = right;
    return a->key != b->key ? TP_COMPARE(a->key, b->key) : TP_COMPARE(a->position, b->position);
}

static void radix_sort_is_stable_and_agrees_with_qsort(void **state)
{
    (void)state;
    enum {
        MOST = 3000
    };
    static sorted_item items[MOST];
    static sorted_item spare[MOST];
    static sorted_item expected[MOST];
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        size_t count = random_below(&seed, round % 2 ? MOST : 50);
        /* Keys of every size make uneven buckets, and many ties. */
        for (size_t i = 0; i < count; i++) {
            uint64_t key = random_next(&seed);
            items[i] = expected[i] = (sorted_item){key >> random_below(&seed, 64), i};
        }
        tp_radix_sort(items, spare, count, sizeof *items, key_of);
        qsort(expected, count, sizeof *expected, by_key_then_position);
        assert_memory_equal(items, expected, count * sizeof *items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(varints_and_text_survive_a_round_trip),
        cmocka_unit_test(text_from_a_trace_stays_text),
        cmocka_unit_test(json_is_valid_inside_a_script),
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(numbers_are_shown_briefly),
        cmocka_unit_test(patterns_take_brackets_literally),
        cmocka_unit_test(interning_gives_dense_ids),
        cmocka_unit_test(radix_sort_is_stable_and_agrees_with_qsort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
