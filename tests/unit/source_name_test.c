#include "tool/model/filter.h"
#include "tool/model/source_name.h"
#include "tool/symbols/aot_names.h"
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

static void a_compilers_name_reads_as_the_author_wrote_it(void **state)
{
    (void)state;
    static const char *const NAMES[][2] = {
        {"Shop.Cart+Line.Total", "Shop.Cart+Line.Total"},
        {"Shop.Cart+<Total>d__4.MoveNext", "Shop.Cart.Total"},
        {"Shop.Cart+<Items>d__4.System.IDisposable.Dispose", "Shop.Cart.Items.Dispose"},
        {"Shop.Cart+<>c.<Total>b__3_1", "Shop.Cart.Total.lambda#2"},
        {"Shop.Cart+<>c__DisplayClass3_0.<Total>b__0", "Shop.Cart.Total.lambda#1"},
        {"Shop.Cart+<>c+<<Total>b__3_0>d.MoveNext", "Shop.Cart.Total.lambda#1"},
        {"Shop.Cart.<Total>g__Add|3_0", "Shop.Cart.Total.Add"},
        {"Shop.Cart+<<Total>g__Add|3_0>d.MoveNext", "Shop.Cart.Total.Add"},
        {"Shop.Cart+<>c.<.ctor>b__0_0", "Shop.Cart..ctor.lambda#1"},
        {"Shop.Cart`1+<Total>d__4[System.Int32[]].MoveNext", "Shop.Cart`1[System.Int32[]].Total"},
        {"Shop.Cart+<Total>d__4`1[System.__Canon].MoveNext", "Shop.Cart.Total"},
        {"Shop.Cart+<Shop-IBill-Total>d__4.MoveNext", "Shop.Cart.Shop.IBill.Total"},
        {"Program.<Main>$", "Program.Main"},
        {"Program+<>c.<<Main>$>b__0_0", "Program.Main.lambda#1"},
        {"Shop.Cart+VB$StateMachine_1_Total.MoveNext", "Shop.Cart.Total"},
        {"Shop+total@12.MoveNext", "Shop.total"},
        {"Shop+total@12-1.Invoke", "Shop.total.lambda@12"},
        {"Shop.Cart+<>c..cctor", "Shop.Cart+<>c..cctor"},
        {"Box`1[Shop.Cart+<Total>d__4].MoveNext", "Box`1[Shop.Cart+<Total>d__4].MoveNext"},
        {"<PrivateImplementationDetails>.Hash", "<PrivateImplementationDetails>.Hash"},
    };
    tp_buffer scratch = {0};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        assert_string_equal(tp_written_name(NAMES[i][0], &scratch), NAMES[i][1]);
    tp_buffer_free(&scratch);
}

static void a_native_aot_symbol_reads_as_csharp(void **state)
{
    (void)state;
    static const char *const METHODS[][3] = {
        {"my_shop_Shop_Cart__Total", "my.shop", "Shop.Cart.Total"},
        {"my_shop_Shop_Cart___ctor_0", "my.shop", "Shop.Cart..ctor"},
        {"my_shop_Shop_Cart__get_Items", "my.shop", "Shop.Cart.get_Items"},
        {"my_shop_Shop_Cart__Total_d__4__MoveNext", "my.shop", "Shop.Cart.Total"},
        {"my_shop_Shop_Cart___c___Total_b__4_0", "my.shop", "Shop.Cart.Total.lambda#1"},
        {"my_shop_Shop_Cart___c__DisplayClass4_0___Total_b__1", "my.shop",
         "Shop.Cart.Total.lambda#2"},
        {"my_shop_Shop_Cart___Total_g__Add_4_0", "my.shop", "Shop.Cart.Total.Add"},
        {"my_shop_Program___Main__", "my.shop", "Program.Main"},
        {"Int32__ToString_1", "System.Private.CoreLib", "System.Int32.ToString"},
        {"S_P_CoreLib_System_Collections_Generic_List_1<System___Canon>__AddWithResize",
         "System.Private.CoreLib", "System.Collections.Generic.List`1.AddWithResize"},
        {"System_Linq_System_Linq_Enumerable__Sum<Int32>", "System.Linq",
         "System.Linq.Enumerable.Sum"},
    };
    tp_aot_name name = {0};
    tp_buffer scratch = {0};
    for (size_t i = 0; i < sizeof METHODS / sizeof *METHODS; i++) {
        assert_true(tp_aot_demangle_method(METHODS[i][0], "my.shop", &name));
        assert_string_equal(tp_buffer_cstring(&name.assembly), METHODS[i][1]);
        assert_string_equal(tp_written_name(tp_buffer_cstring(&name.name), &scratch),
                            METHODS[i][2]);
    }
    assert_false(tp_aot_demangle_method("RhpNewFast", "my.shop", &name));
    assert_true(tp_aot_demangle_type(
        "_ZTV9__Array<S_P_CoreLib_System_Tuple_2<String__my_shop_Shop_Cart>>", "my.shop", &name));
    assert_string_equal(tp_buffer_cstring(&name.name), "System.Tuple`2[System.String,Shop.Cart][]");
    tp_aot_name_free(&name);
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
        cmocka_unit_test(a_compilers_name_reads_as_the_author_wrote_it),
        cmocka_unit_test(a_native_aot_symbol_reads_as_csharp),
        cmocka_unit_test(a_whole_name_begins_after_a_dot),
        cmocka_unit_test(filters_find_the_body_of_an_async_method),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
