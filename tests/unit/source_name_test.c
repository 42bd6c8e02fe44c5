#include "tool/model/filter.h"
#include "tool/model/source_name.h"
#include "unit.h"

static void a_function_is_named_after_the_method_that_it_is_written_in(void **state)
{
    (void)state;
    static const char *const NAMES[][2] = {
        {"Shop.Cart.Total", "Shop.Cart.Total"},
        {"Shop.Cart+Line.Total", "Shop.Cart.Line.Total"},
        {"Shop.Cart+<Total>d__4.MoveNext", "Shop.Cart.Total"},
        {"Shop.Cart+<>c.<Total>b__0", "Shop.Cart.Total"},
        {"Shop.Cart.<Total>g__Add|0", "Shop.Cart.Total"},
        {"Shop.Cart`1[System.__Canon].Total", "Shop.Cart.Total"},
        {"Shop.Cart`1+<Total>d__4[System.Int32[]].MoveNext", "Shop.Cart.Total"},
        {"Program+<<Main>$>d__0.MoveNext", "Program.Main"},
        {"Tasks.Box`1[Shop.Cart+<Total>d__4].MoveNext", "Tasks.Box.MoveNext"},
        {"Shop.Cart+<>c..cctor", "Shop.Cart+<>c..cctor"},
        {"std::vector<int>::size", "std::vector<int>::size"},
    };
    tp_buffer scratch = {0};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        assert_string_equal(tp_source_name(NAMES[i][0], &scratch), NAMES[i][1]);
    tp_buffer_free(&scratch);
}

static void a_whole_name_begins_after_a_dot(void **state)
{
    (void)state;
    assert_true(tp_function_is_called("Shop.Cart+<Total>d__4.MoveNext", "cart.total"));
    assert_true(tp_function_is_called("Shop.Cart+<Total>d__4.MoveNext", "<Total>d__4.MoveNext"));
    assert_false(tp_function_is_called("Shop.Cart+<SubTotal>d__4.MoveNext", "Total"));
}

static void filters_find_the_body_of_an_async_method(void **state)
{
    (void)state;
    const char *const patterns[] = {"Cart.Total"};
    tp_filter filter = {.includes = patterns, .include_count = 1};
    assert_true(tp_filter_includes(&filter, "Shop.Cart+<Total>d__4.MoveNext", "shop"));
    assert_false(tp_filter_includes(&filter, "Shop.Order+<Total>d__4.MoveNext", "shop"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_is_named_after_the_method_that_it_is_written_in),
        cmocka_unit_test(a_whole_name_begins_after_a_dot),
        cmocka_unit_test(filters_find_the_body_of_an_async_method),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
