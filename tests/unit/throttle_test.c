/* Samples that the kernel skips while it throttles an event count as lost. Only a machine-wide
 * setting makes a kernel do that, so the functions of perf_events.h are replaced here. */
#include "unit.h"

#include "tool/base/units.h"
#include "tool/record/sampler/perf_events.h"
#include "tool/record/sampler/sampler.h"

#include <unistd.h>

enum {
    ONE_SAMPLE_A_MS = 1000
};

struct tp_perf_events {
    tp_perf_records pending;
};

static tp_perf_events kernel;

tp_perf_events *tp_perf_events_new(uint32_t hz, bool from_exec, bool switches, tp_error *error)
{
    (void)hz, (void)from_exec, (void)switches, (void)error;
    return &kernel;
}

void tp_perf_events_free(tp_perf_events *events)
{
    TP_VEC_FREE(events->pending);
}

bool tp_perf_events_see_kernel(const tp_perf_events *events)
{
    (void)events;
    return false;
}

bool tp_perf_events_add(tp_perf_events *events, uint32_t thread, tp_error *error)
{
    (void)events, (void)thread, (void)error;
    return true;
}

void tp_perf_events_disable(tp_perf_events *events)
{
    (void)events;
}

void tp_perf_events_read(tp_perf_events *events, tp_perf_records *records)
{
    TP_EACH (record, events->pending)
        TP_PUSH(*records, *record);
    events->pending.count = 0;
}

static void add_record(tp_perf_kind kind, int64_t time_us)
{
    uint32_t pid = (uint32_t)getpid();
    tp_perf_record record = {
        .kind = kind, .time_ns = time_us * TP_NS_PER_US, .pid = pid, .thread = pid};
    TP_PUSH(kernel.pending, record);
}

static void throttle(int64_t from_us, int64_t to_us)
{
    add_record(TP_PERF_THROTTLE, from_us);
    add_record(TP_PERF_UNTHROTTLE, to_us);
}

static void add_losses(void *self, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    if (tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_SAMPLES_LOST))
        *(uint64_t *)self += tp_cursor_u64(&payload);
}

static bool open_process(void *self, uint32_t pid, tp_sink *sink)
{
    (void)pid;
    *sink = (tp_sink){.self = self, .event = add_losses};
    return true;
}

static uint64_t count_lost_samples(void)
{
    uint64_t lost = 0;
    tp_sampler_options options = {.pid = (uint32_t)getpid(),
                                  .hz = ONE_SAMPLE_A_MS,
                                  .self = &lost,
                                  .open_process = open_process};
    tp_error error;
    tp_sampler *sampler = tp_sampler_open(&options, &error);
    assert_non_null(sampler);
    tp_sampler_stop(sampler);
    tp_sampler_free(sampler);
    return lost;
}

static void parts_of_a_period_add_up(void **state)
{
    (void)state;
    throttle(1000, 3500);
    throttle(5000, 5400);
    throttle(9000, 9200);
    assert_int_equal(count_lost_samples(), 3);
}

/* The kernel lifts the throttle only when the thread runs again. */
static void a_thread_that_falls_asleep_loses_a_tick_at_most(void **state)
{
    (void)state;
    throttle(1000, 901000);
    assert_int_equal(count_lost_samples(), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_of_a_period_add_up),
        cmocka_unit_test(a_thread_that_falls_asleep_loses_a_tick_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
