#include "tool/model/sql_mask.h"
#include "tool/query/requests/route.h"
#include "unit.h"

static void assert_masked(const char *sql, const char *expected)
{
    tp_buffer out = {0};
    tp_sql_mask(&out, sql);
    assert_string_equal(tp_buffer_cstring(&out), expected);
    tp_buffer_free(&out);
}

static void values_leave_sql_and_names_stay(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"SELECT \"p\".\"Id\"\r\n  FROM t1 WHERE a = @p0 AND b = $1 AND c = ?2",
         "SELECT \"p\".\"Id\" FROM t1 WHERE a = @p0 AND b = $1 AND c = ?2"},
        {"a = 'it''s' AND b = N'x' AND c = x'ff'", "a = ? AND b = ? AND c = ?"},
        {"a IN (1, 2.5e-3, 0xFF,'x') LIMIT 5", "a IN (?) LIMIT ?"},
        {"a = $$x'$$ OR b = $t$ $$ $t$ OR [c] = `d`", "a = ? OR b = ? OR [c] = `d`"},
        {"a -- it's\n/* x /* y */ z */ b", "a b"},
        {"a = \"ada@example.com\" AND b = \"1234\"", "a = ? AND b = ?"},
        /* Dialects disagree on where these end. */
        {"a = 'x\\' AND b = 'y' AND c", "a = ?"},
        {"[it's] = 'x' AND c", "[?"},
        {"a = 'open", "a = ?"},
        {"a /* open", "a"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(CASES); i++)
        assert_masked(CASES[i][0], CASES[i][1]);
}

static void no_string_survives_whatever_it_holds(void **state)
{
    (void)state;
    static const char *const PIECES[] = {"''", "\\", "--", "/*", "*/",
                                         "\n", "\"", "$$", "`",  "SECRET"};
    uint32_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        tp_buffer sql = {0};
        tp_buffer out = {0};
        for (int string = 0; string < 3; string++) {
            tp_buffer_text(&sql, " AND a = '");
            for (int piece = 0; piece < 4; piece++) {
                seed = seed * 1664525 + 1013904223;
                tp_buffer_text(&sql, PIECES[(seed >> 16) % TP_COUNT_OF(PIECES)]);
            }
            tp_buffer_text(&sql, "'");
        }
        tp_sql_mask(&out, tp_buffer_cstring(&sql));
        assert_null(strstr(tp_buffer_cstring(&out), "SECRET"));
        tp_buffer_free(&sql);
        tp_buffer_free(&out);
    }
}

static void a_route_is_rebuilt_from_its_values(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"/users/users", "[name, users]", "GET /users/{name}"},
        {"/v1/a/1/b/1", "[a, 1],[b, 1]", "GET /v1/a/{a}/b/{b}"},
        {"/f/caf%C3%A9%2F.txt", "[kind, txt],[name, café%2F]", "GET /f/{name}.{kind}"},
        {"/f/1.1", "[kind, 1],[name, 1]", "GET /f/{name}.{kind}"},
        {"/Home/Item/3", "[controller, Home],[action, Item],[id, 3]", "GET /Home/Item/{id}"},
        {"/list/2", "[page, 2],[sort, ]", "GET /list/{page}"},
        {"/wiki/ada/edit", "[page, ada],[action, edit]", "GET /wiki/{page}/{action}"},
        {"/Admin/Users/7", "[area, Admin],[page, /Users],[id, 7]", "GET /Admin/Users/{id}"},
        {"/Users/Edit", "[page, /Users/Edit]", "GET /Users/Edit"},
        {"/orders/", "", "GET /orders"},
        {"/", "", "GET /"},
        {"/a/b, c", "[x, b, c]", "GET /a/{x}"},
        {"/a/17/3f2504e0-4f89-11d3-9a0c-0305e82c3301/cafe", NULL, "GET /a/{id}/{id}/cafe"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(CASES); i++) {
        tp_buffer out = {0};
        tp_route_name(&out, &(tp_route_facts){"GET", CASES[i][0], "", CASES[i][1], 200});
        assert_string_equal(tp_buffer_cstring(&out), CASES[i][2]);
        tp_buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_leave_sql_and_names_stay),
        cmocka_unit_test(no_string_survives_whatever_it_holds),
        cmocka_unit_test(a_route_is_rebuilt_from_its_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
