#include "tool/target/browser/access.h"
#include "tool/target/browser/site.h"
#include "unit.h"

static const tp_access LOCAL = {.listen = {.host = "127.0.0.1"}};

static void reads_authorities(void **state)
{
    (void)state;
    tp_authority parsed;
    assert_true(tp_authority_parse("[::1]:65535", &parsed));
    assert_string_equal(parsed.host, "::1");
    assert_int_equal(parsed.port, 65535);
    assert_true(tp_authority_parse("localhost", &parsed));
    assert_int_equal(parsed.port, -1);

    const char *bad[] = {"", ":80", "a:", "a:65536", "a:-1", "a:80x", "[::1", "::1", "a/b", "a@b"};
    for (size_t i = 0; i < TP_COUNT_OF(bad); i++)
        assert_false(tp_authority_parse(bad[i], &parsed));
}

static void allows_only_names_of_this_server(void **state)
{
    (void)state;
    const char *ours[] = {"127.0.0.1:8088", "LOCALHOST:1", "[::1]:8088", "app.localhost"};
    for (size_t i = 0; i < TP_COUNT_OF(ours); i++)
        assert_true(tp_access_allows_host(&LOCAL, ours[i]));
    const char *others[] = {"", "a.example", "127.0.0.1.example", "localhost.example", "192.0.2.1"};
    for (size_t i = 0; i < TP_COUNT_OF(others); i++)
        assert_false(tp_access_allows_host(&LOCAL, others[i]));

    const tp_access everywhere = {.listen = {.host = "0.0.0.0"}};
    assert_true(tp_access_allows_host(&everywhere, "192.0.2.1:8088"));
    assert_false(tp_access_allows_host(&everywhere, "a.example:8088"));
}

static void allows_local_same_and_listed_origins(void **state)
{
    (void)state;
    const char *host = "127.0.0.1:8088";
    assert_true(tp_access_allows_origin(&LOCAL, "https://localhost:5001", host));
    assert_true(tp_access_allows_origin(&LOCAL, "http://192.0.2.1:8088", "192.0.2.1:8088"));
    const char *others[] = {"", "null", "http://localhost.example", "http://localhost@a.example",
                            "file://localhost"};
    for (size_t i = 0; i < TP_COUNT_OF(others); i++)
        assert_false(tp_access_allows_origin(&LOCAL, others[i], host));

    const tp_access listed = {.allowed_origins = "https://a.example/,,https://b.example"};
    assert_true(tp_access_allows_origin(&listed, "https://a.example", host));
    assert_true(tp_access_allows_origin(&listed, "https://b.example", host));
    assert_false(tp_access_allows_origin(&listed, "https://b.example:444", host));
    assert_false(tp_access_allows_origin(&listed, "https://a.ex", host));
    assert_false(tp_access_allows_origin(&listed, "", host));
}

static const char *after_script(const char *html)
{
    return html + tp_site_script_offset(tp_cursor_over(html, strlen(html)));
}

static void puts_the_script_after_the_doctype(void **state)
{
    (void)state;
    assert_string_equal(after_script("<!DOCTYPE html><p>"), "<p>");
    assert_string_equal(after_script("\xEF\xBB\xBF\n<!-- <!doctype> --><!doctype html><p>"), "<p>");
    assert_string_equal(after_script("\xEF\xBB\xBF<p>"), "<p>");
    assert_string_equal(after_script("<p><!doctype html>"), "<p><!doctype html>");
    assert_string_equal(after_script("<!-- open"), "<!-- open");
    assert_string_equal(after_script(""), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_authorities),
        cmocka_unit_test(allows_only_names_of_this_server),
        cmocka_unit_test(allows_local_same_and_listed_origins),
        cmocka_unit_test(puts_the_script_after_the_doctype),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
