#include "unit.h"

#include "tool/base/memory.h"
#include "tool/record/provider_set.h"

#include <errno.h>

/* One provider a line, as `name keywords level arguments`. */
static void assert_lists(const tp_provider_list *list, const char *expected)
{
    tp_buffer text = {0};
    for (size_t i = 0; i < list->count; i++) {
        const tp_provider_config *item = &list->items[i];
        tp_buffer_printf(&text, "%s %llx %u %s\n", item->name, (unsigned long long)item->keywords,
                         item->level, item->arguments ? item->arguments : "-");
    }
    assert_string_equal(tp_buffer_cstring(&text), expected);
    tp_buffer_free(&text);
}

static void assert_parses(const char *text, tp_provider_defaults defaults, const char *expected)
{
    tp_provider_list list = {0};
    assert_int_equal(tp_provider_list_parse(&list, text, defaults, NULL), 0);
    assert_lists(&list, expected);
    tp_provider_list_free(&list);
}

static void spellings_of_one_list_agree(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "A:0x1F:5,B",
        "A:1f:Verbose,B::",
        "A:1f:5\rB",
        " A : 0X001F : VERBOSE , B:0:informational,",
        "\xEF\xBB\xBF"
        "A:0x1F:9\r\n\r\nB\r\n",
        "A:0x1F:0x5,\xC2\xA0"
        "B:::,,",
    };
    for (size_t i = 0; i < TP_COUNT_OF(spellings); i++)
        assert_parses(spellings[i], TP_PROVIDER_DEFAULTS_TOOL, "A 1f 5 -\nB 0 4 -\n");
}

static void the_environment_has_its_own_defaults(void **state)
{
    (void)state;
    assert_parses("A,B:1", TP_PROVIDER_DEFAULTS_ENVIRONMENT, "A ffffffffffffffff 5 -\nB 1 5 -\n");
}

static void commas_stay_in_arguments_where_they_cannot_separate(void **state)
{
    (void)state;
    assert_parses("A:::k=\"x,y:z\",B:::m=1,2,3;n=http://h,C:1,D", TP_PROVIDER_DEFAULTS_TOOL,
                  "A 0 4 k=\"x,y:z\"\nB 0 4 m=1,2,3;n=http://h\nC 1 4 -\nD 0 4 -\n");
}

static void a_fault_points_at_its_field(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"A,B:0x10000000000000000", "0x10000000000000000"},
        {"A:0x", "0x"},
        {"A:1:-1", "-1"},
        {"A:1:4;B:1:4", "4;B"},
        {"A:1:4 B:1:4", "4 B"},
        {":1", ":1"},
        {"'A:1:4'", "'A"},
        {"\xE2\x80\x9C"
         "A\xE2\x80\x9D",
         "\xE2\x80\x9C"
         "A\xE2\x80\x9D"},
        {"A:::k=\"v,B", "A:::k=\"v,B"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        tp_provider_list list = {0};
        tp_provider_fault fault;
        assert_int_equal(
            tp_provider_list_parse(&list, cases[i][0], TP_PROVIDER_DEFAULTS_TOOL, &fault), -EINVAL);
        assert_int_equal(fault.length, strlen(cases[i][1]));
        assert_memory_equal(cases[i][0] + fault.offset, cases[i][1], fault.length);
        tp_provider_list_free(&list);
    }
}

static void a_set_widens_a_repeated_provider(void **state)
{
    (void)state;
    tp_provider_list set = {0};
    tp_error error;
    assert_true(tp_provider_set_parse(&set, "A:1:2,B:1:0,a:4:5:k=v,B:2:5", &error));
    assert_lists(&set, "A 5 5 k=v\nB 3 0 -\n");
    tp_provider_list_free(&set);
}

static void only_values_that_would_break_are_changed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a=1;b=\"x=y;z\";c=;", "a=1;b=\"x=y;z\";c=;"},
        {"path=C:\\new", "path=C:\\new"},
        {"a=x=y;b=p;q;c=1", "a=\"x=y\";b=\"p;q\";c=1"},
        {"FilterAndPayloadSpecs=\\\"L/E:-A;B\\r\\nL/F\\\"",
         "FilterAndPayloadSpecs=\"L/E:-A;B\r\nL/F\""},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        char *sent = tp_provider_arguments_protect(cases[i][0]);
        assert_string_equal(sent, cases[i][1]);
        free(sent);
    }
}

static void an_argument_is_found_without_its_quotes(void **state)
{
    (void)state;
    char value[6];
    assert_true(tp_provider_argument_get("a=\"b=c;\";b=\"1;2\"", "b", value, sizeof value));
    assert_string_equal(value, "1;2");
    assert_true(tp_provider_argument_get("b=1234567", "b", value, sizeof value));
    assert_string_equal(value, "12345");
    assert_false(tp_provider_argument_get("ab=1", "b", value, sizeof value));
    assert_false(tp_provider_argument_get(NULL, "b", value, sizeof value));
}

static void a_request_selects_by_keywords_level_and_id(void **state)
{
    (void)state;
    const uint32_t ids[] = {7};
    tp_provider_config config = {
        .keywords = 0x6, .level = 4, .event_id_count = 1, .event_ids = ids};
    assert_true(tp_provider_config_selects(&config, 1, 4, 0x3));
    assert_true(tp_provider_config_selects(&config, 1, 0, 0));
    assert_false(tp_provider_config_selects(&config, 1, 5, 0x2));
    assert_false(tp_provider_config_selects(&config, 1, 4, 0x1));
    assert_false(tp_provider_config_selects(&config, 7, 4, 0x2));
    config.only_listed = true;
    assert_true(tp_provider_config_selects(&config, 7, 4, 0x2));
    assert_false(tp_provider_config_selects(&config, 1, 4, 0x2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_list_agree),
        cmocka_unit_test(the_environment_has_its_own_defaults),
        cmocka_unit_test(commas_stay_in_arguments_where_they_cannot_separate),
        cmocka_unit_test(a_fault_points_at_its_field),
        cmocka_unit_test(a_set_widens_a_repeated_provider),
        cmocka_unit_test(only_values_that_would_break_are_changed),
        cmocka_unit_test(an_argument_is_found_without_its_quotes),
        cmocka_unit_test(a_request_selects_by_keywords_level_and_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
