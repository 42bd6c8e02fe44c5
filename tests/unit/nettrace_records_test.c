#include "unit.h"

#include "common/nettrace_records.h"

#include <time.h>

#define LAST_UNIX_MS INT64_C(253402300799999)

static void assert_written_as(int64_t unix_ms, int64_t expected_ms)
{
    time_t seconds = expected_ms / 1000;
    struct tm utc;
    assert_non_null(gmtime_r(&seconds, &utc));
    const int parts[] = {
        utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_wday, utc.tm_mday,
        utc.tm_hour,        utc.tm_min,     utc.tm_sec,  (int)(expected_ms % 1000)};
    tp_buffer out = {0};
    tp_nettrace_encode_header(&out, &(tp_nettrace_header){.start_unix_ms = unix_ms});
    tp_cursor written = tp_buffer_cursor(&out);
    for (size_t at = 0; at < TP_COUNT_OF(parts); at++)
        assert_int_equal(tp_cursor_u16(&written), parts[at]);
    tp_buffer_free(&out);
}

static void the_start_time_agrees_with_libc(void **state)
{
    (void)state;
    /* Nearly a day at a step, so through every leap day up to 2100, which has none. */
    for (int64_t unix_ms = 0; unix_ms < INT64_C(4140000000000); unix_ms += 86399937)
        assert_written_as(unix_ms, unix_ms);
    assert_written_as(LAST_UNIX_MS, LAST_UNIX_MS);
}

static void a_start_time_that_readers_refuse_becomes_1970(void **state)
{
    (void)state;
    assert_written_as(-1, 0);
    assert_written_as(LAST_UNIX_MS + 1, 0);
    assert_written_as(INT64_MAX, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_start_time_agrees_with_libc),
        cmocka_unit_test(a_start_time_that_readers_refuse_becomes_1970),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
