#include "unit.h"

#include "tool/read/dispatch.h"

typedef struct arrivals {
    uint64_t count;
    int64_t time_ns;
    uint64_t serial;
} arrivals;

static void expect_order(void *self, const tp_event *event)
{
    arrivals *seen = self;
    tp_cursor payload = tp_event_payload(event);
    uint64_t serial = tp_cursor_u64(&payload);
    assert_true(event->time_ns > seen->time_ns ||
                (event->time_ns == seen->time_ns && serial > seen->serial));
    *seen = (arrivals){seen->count + 1, event->time_ns, serial};
}

static void sorting_is_stable_and_keeps_up_with_watermarks(void **state)
{
    (void)state;
    const uint64_t total = 20000;
    uint64_t seed = 1;
    arrivals seen = {0};
    tp_sink sink = {.self = &seen, .event = expect_order};
    tp_dispatch dispatch;
    tp_dispatch_init(&dispatch,
                     &(tp_reader_options){.sinks = &sink, .sink_count = 1, .time_order = true});
    int64_t watermark = 0;
    for (uint64_t serial = 1; serial <= total; serial++) {
        tp_event event = {.time_ns = watermark + (int64_t)random_below(&seed, 50),
                          .payload = (const uint8_t *)&serial,
                          .payload_bytes = sizeof serial};
        tp_dispatch_hold(&dispatch, 1, &event);
        if (random_below(&seed, 100) > 0)
            continue;
        watermark += (int64_t)random_below(&seed, 60);
        tp_dispatch_watermark(&dispatch, watermark);
        TP_EACH (held, dispatch.held)
            assert_true(held->time_ns > watermark);
    }
    tp_dispatch_release_all(&dispatch);
    assert_int_equal(seen.count, total);
    assert_int_equal(dispatch.held_bytes, 0);
    tp_dispatch_free(&dispatch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_is_stable_and_keeps_up_with_watermarks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
