#include "tool/base/units.h"
#include "tool/record/stall_detector.h"
#include "unit.h"

enum {
    START_MS = 100000,
    TICK_MS = 10,
};

static int64_t ns_at(int64_t ms)
{
    return (START_MS + ms) * TP_NS_PER_MS;
}

static void add(tp_stall_detector *detector, tp_request_event kind, int64_t ms,
                const uint32_t payload[4])
{
    tp_event event = {.thread = 7, .payload = (const uint8_t *)payload, .payload_bytes = 16};
    tp_stall_detector_add(detector, kind, &event, ns_at(ms));
}

static void set_in_request(tp_stall_detector *detector, int64_t ms, bool is_in)
{
    add(detector, TP_EVENT_SET_ACTIVITY, ms, (uint32_t[4]){is_in});
}

static void add_thread(tp_stall_detector *detector, int64_t ms, uint32_t reason)
{
    add(detector, TP_EVENT_POOL_ADJUSTMENT, ms, (uint32_t[4]){[3] = reason});
    add(detector, TP_EVENT_WORKER_START, ms, (uint32_t[4]){0});
}

/* When it next takes stacks, or -1 if not within a minute. */
static int64_t next_take_ms(tp_stall_detector *detector, int64_t from_ms)
{
    for (int64_t ms = from_ms; ms < from_ms + 60000; ms += TICK_MS)
        if (tp_stall_detector_take(detector, ns_at(ms)))
            return ms;
    return -1;
}

static void short_stays_take_no_stacks(void **state)
{
    (void)state;
    tp_stall_detector detector = {0};
    for (int64_t ms = 0; ms < 2000; ms += 20) {
        set_in_request(&detector, ms, true);
        assert_false(tp_stall_detector_take(&detector, ns_at(ms + 100)));
        set_in_request(&detector, ms + 19, false);
    }
    assert_int_equal(next_take_ms(&detector, 2100), -1);
    tp_stall_detector_free(&detector);
}

static void a_thread_that_hangs_is_looked_at_ever_more_rarely(void **state)
{
    (void)state;
    static const int64_t TAKES_MS[] = {170, 490, 1130, 2410, 4970};
    tp_stall_detector detector = {0};
    set_in_request(&detector, 0, true);
    for (size_t i = 0; i < TP_COUNT_OF(TAKES_MS); i++)
        assert_int_equal(next_take_ms(&detector, i ? TAKES_MS[i - 1] : 0), TAKES_MS[i]);
    tp_stall_detector_forget(&detector);
    assert_int_equal(next_take_ms(&detector, 5000), -1);
    tp_stall_detector_free(&detector);
}

static void after_a_short_stall_the_next_request_is_looked_at(void **state)
{
    (void)state;
    tp_stall_detector detector = {0};
    set_in_request(&detector, 0, true);
    set_in_request(&detector, 20, false);
    assert_false(tp_stall_detector_take(&detector, ns_at(500)));
    set_in_request(&detector, 600, true);
    assert_int_equal(next_take_ms(&detector, 600), 600);
    tp_stall_detector_free(&detector);
}

static void endless_stays_have_a_budget_that_a_very_long_one_overrides(void **state)
{
    (void)state;
    enum {
        HOUR_MS = 3600000
    };
    tp_stall_detector detector = {0};
    int takes = 0;
    for (int64_t ms = 0; ms <= HOUR_MS + 1000; ms += 100) {
        set_in_request(&detector, ms, true);
        takes += tp_stall_detector_take(&detector, ns_at(ms));
    }
    assert_int_equal(takes, 100 + 1 + HOUR_MS / 10000);
    assert_int_equal(next_take_ms(&detector, HOUR_MS + 1000), HOUR_MS + 1650);
    tp_stall_detector_free(&detector);
}

static void many_frames_make_for_a_long_rest(void **state)
{
    (void)state;
    tp_stall_detector detector = {0};
    add_thread(&detector, 0, TP_POOL_REASON_STARVATION);
    assert_int_equal(next_take_ms(&detector, 0), 0);
    add_thread(&detector, 1, TP_POOL_REASON_STARVATION);
    assert_int_equal(next_take_ms(&detector, 10), 250);
    detector.frames = 10000;
    add_thread(&detector, 251, TP_POOL_REASON_STARVATION);
    assert_int_equal(next_take_ms(&detector, 260), 2250);
    assert_int_equal(next_take_ms(&detector, 2260), -1);
    tp_stall_detector_free(&detector);
}

static void blocking_takes_stacks_only_where_no_event_has_its_line(void **state)
{
    (void)state;
    tp_stall_detector detector = {0};
    add_thread(&detector, 0, TP_POOL_REASON_BLOCKING);
    assert_int_equal(next_take_ms(&detector, 0), 0);
    add(&detector, TP_EVENT_WAIT_START, 10, (uint32_t[4]){0});
    add_thread(&detector, 20, TP_POOL_REASON_BLOCKING);
    assert_int_equal(next_take_ms(&detector, 20), -1);
    tp_stall_detector_free(&detector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_stays_take_no_stacks),
        cmocka_unit_test(a_thread_that_hangs_is_looked_at_ever_more_rarely),
        cmocka_unit_test(after_a_short_stall_the_next_request_is_looked_at),
        cmocka_unit_test(endless_stays_have_a_budget_that_a_very_long_one_overrides),
        cmocka_unit_test(many_frames_make_for_a_long_rest),
        cmocka_unit_test(blocking_takes_stacks_only_where_no_event_has_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
