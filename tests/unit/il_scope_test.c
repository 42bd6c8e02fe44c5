/* Which IL an address may have come from, and the maps of precompiled code. */
#include "unit.h"

#include "tool/symbols/il_scope.h"
#include "tool/symbols/precompiled_maps.h"

/*  0: a = x + x;   4: b = a * a;   8: while (x)   11: x = x - b;   18: return b; */
static const uint8_t BODY[] = {20 << 2 | 2, 0x02, 0x02, 0x58, 0x0A, 0x06, 0x06,
                               0x5A,        0x0B, 0x02, 0x2C, 7,    0x02, 0x07,
                               0x59,        0x10, 0,    0x2B, 0xF6, 0x07, 0x2A};

typedef struct map_row {
    uint32_t native_offset;
    int32_t il_offset;
} map_row;

/* `expected` is the IL offsets of the first and the last instruction in the scope. */
static void assert_scope(const map_row *rows, size_t count, uint32_t offset, bool is_call,
                         const char *expected)
{
    tp_il_method il = {0};
    tp_il_method_decode(&il, &(tp_metadata){0}, tp_cursor_over(BODY, sizeof BODY));
    tp_il_body body = {0};
    for (size_t i = 0; i < count; i++)
        tp_il_body_add(&body, rows[i].native_offset, rows[i].il_offset);
    tp_il_body_finish(&body);
    tp_il_scope scope = tp_il_scope_of(&il, &body, tp_il_body_region(&body, offset, is_call));
    char *text = tp_format("%s %u-%u", scope.is_mapped ? "mapped" : "silent",
                           il.instructions.items[scope.main.first].offset,
                           il.instructions.items[scope.main.end - 1].offset);
    assert_string_equal(text, expected);
    free(text);
    tp_il_body_free(&body);
    tp_il_method_free(&il);
}

static void a_local_without_a_row_joins_the_statement_after_it(void **state)
{
    (void)state;
    static const map_row all[] = {{0, 0}, {4, 4}, {8, 8}, {12, 11}, {20, 18}};
    assert_scope(all, TP_COUNT_OF(all), 5, false, "mapped 4-7");
    assert_scope(all + 1, TP_COUNT_OF(all) - 1, 5, false, "mapped 0-7");
}

static void silent_code_is_between_its_neighbours_or_in_their_loop(void **state)
{
    (void)state;
    static const map_row rows[] = {
        {0, 0}, {4, 4}, {8, 8}, {10, TP_IL_UNKNOWN}, {12, 11}, {20, 18}, {22, TP_IL_EPILOG}};
    assert_scope(rows, TP_COUNT_OF(rows), 10, false, "silent 8-16");
    assert_scope(rows, TP_COUNT_OF(rows), 24, true, "silent 0-19");
}

static void bounds_are_read_in_both_encodings(void **state)
{
    (void)state;
    /* Two rows: a prolog at 0, and IL offset 6 at 19. */
    static const uint8_t nibbles[] = {0x05, 0x02, 0x01, 0x3A, 0x19, 0x00};
    static const uint8_t packed[] = {0x05, 0x42, 0x03, 0x80, 0x60, 0x26};
    for (int i = 0; i < 2; i++) {
        tp_il_body body = {0};
        tp_cursor info = tp_cursor_over(i ? packed : nibbles, sizeof packed);
        assert_true(tp_precompiled_bounds_read(info, i ? 16 : 10, &body));
        assert_int_equal(body.plain.count, 2);
        assert_int_equal(body.plain.items[0].il_offset, TP_IL_PROLOG);
        assert_int_equal(body.plain.items[1].native_offset, 19);
        assert_int_equal(body.plain.items[1].il_offset, 6);
        tp_il_body_free(&body);
        assert_false(tp_precompiled_bounds_read(info, 17, &(tp_il_body){0}));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_local_without_a_row_joins_the_statement_after_it),
        cmocka_unit_test(silent_code_is_between_its_neighbours_or_in_their_loop),
        cmocka_unit_test(bounds_are_read_in_both_encodings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
