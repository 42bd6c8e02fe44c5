/* Naming and weighing, on streams of events whose right answer is known. */
#include "unit.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "common/utf.h"
#include "tool/base/units.h"
#include "tool/query/call_tree.h"
#include "tool/query/line_totals.h"
#include "tool/query/measures/samples.h"
#include "tool/query/totals.h"

enum {
    MS = TP_NS_PER_MS,
    CODE_BYTES = 0x100,
    MAIN = 0x1000,
    WORK = 0x2000,
    SLEEP = 0x3000,
    POLL = 0x4000
};

typedef struct stream {
    tp_code_map *code;
    tp_samples *samples;
    tp_buffer payload;
    uint64_t serial;
} stream;

static void send(stream *trace, tp_schema schema, tp_event event)
{
    schema.provider = schema.name = "";
    event.schema = &schema;
    event.pointer_bytes = sizeof(uint64_t);
    event.payload = trace->payload.bytes;
    event.payload_bytes = (uint32_t)trace->payload.size;
    const tp_sink sinks[] = {tp_code_map_sink(trace->code), tp_samples_sink(trace->samples)};
    for (size_t i = 0; i < TP_COUNT_OF(sinks); i++)
        if (sinks[i].wants(sinks[i].self, &schema))
            sinks[i].event(sinks[i].self, &event);
    tp_buffer_clear(&trace->payload);
}

static void method(stream *trace, tp_source source, uint32_t id, int64_t time_ns, uint64_t start,
                   uint32_t size, const char *name)
{
    tp_buffer_zeros(&trace->payload, 2 * sizeof(uint64_t));
    tp_buffer_u64(&trace->payload, start);
    tp_buffer_u32(&trace->payload, size);
    tp_buffer_zeros(&trace->payload, 2 * sizeof(uint32_t));
    tp_buffer_utf16z(&trace->payload, "");
    tp_buffer_utf16z(&trace->payload, name);
    tp_buffer_utf16z(&trace->payload, "void  ()");
    send(trace, (tp_schema){.source = source, .id = id}, (tp_event){.time_ns = time_ns});
}

static stream open_stream(void)
{
    stream trace = {.code = tp_code_map_new()};
    trace.samples =
        tp_samples_new(&(tp_tally_options){.code = trace.code, .filter = tp_filter_all()});
    static const char *const NAMES[] = {"Main", "Work", "System.Threading.Thread.Sleep",
                                        "System.Threading.Thread.PollGC"};
    for (size_t i = 0; i < TP_COUNT_OF(NAMES); i++)
        method(&trace, TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD, 0, MAIN * (i + 1), CODE_BYTES,
               NAMES[i]);
    return trace;
}

static void close_stream(stream *trace)
{
    tp_samples_free(trace->samples);
    tp_code_map_free(trace->code);
    tp_buffer_free(&trace->payload);
}

/* `frames` is leaf first, and ends with 0. */
static void sample(stream *trace, uint64_t thread, int64_t time_ns, const uint64_t *frames)
{
    uint64_t addresses[TP_RUNTIME_MAX_FRAMES];
    tp_stack stack = {.addresses = addresses, .serial = ++trace->serial};
    for (; frames[stack.depth]; stack.depth++)
        addresses[stack.depth] = frames[stack.depth] + 1;
    /* The runtime calls some samples in a sleep "managed". */
    tp_buffer_u32(&trace->payload,
                  frames[0] == SLEEP && time_ns % 7 == 0 ? TP_SAMPLE_MANAGED : TP_SAMPLE_EXTERNAL);
    send(trace, (tp_schema){.source = TP_SOURCE_SAMPLER},
         (tp_event){.time_ns = time_ns, .thread = thread, .stack = &stack});
}
#define SAMPLE(trace, thread, ms, ...) \
    sample(trace, thread, (int64_t)(ms)*MS, (const uint64_t[]){__VA_ARGS__, 0})

static void cpu_time(stream *trace, uint64_t thread, int64_t time_ms, uint64_t cpu_ms)
{
    tp_buffer_u64(&trace->payload, thread);
    tp_buffer_u64(&trace->payload, cpu_ms * MS);
    send(trace, (tp_schema){.source = TP_SOURCE_OWN, .id = TP_OWN_THREAD_CPU_TIME},
         (tp_event){.time_ns = time_ms * MS});
}

static long self_ms(stream *trace, tp_state states, const char *name)
{
    tp_profile *profile = tp_samples_profile(trace->samples, (tp_samples_view){.states = states});
    double weight = 0;
    TP_EACH (each, profile->samples)
        if (strcmp(tp_profile_function(profile, each->stack)->name, name) == 0)
            weight += each->weight;
    tp_profile_free(profile);
    return (long)(weight / MS + 0.5);
}

static void sleepers_wait_and_polls_go_to_their_caller(void **state)
{
    (void)state;
    stream trace = open_stream();
    for (int ms = 0; ms < 100; ms++) {
        SAMPLE(&trace, 1, ms, POLL, WORK, MAIN);
        SAMPLE(&trace, 2, ms, SLEEP, MAIN);
        SAMPLE(&trace, 3, ms, 0x9000, SLEEP, MAIN); /* through a stub with no name */
    }
    assert_int_equal(self_ms(&trace, TP_STATE_RUNNING, "Work"), 100);
    assert_int_equal(self_ms(&trace, TP_STATE_RUNNING, "System.Threading.Thread.Sleep"), 0);
    assert_int_equal(self_ms(&trace, TP_STATE_WAITING, "System.Threading.Thread.Sleep"), 100);
    assert_int_equal(self_ms(&trace, TP_STATE_WAITING, "[unknown]"), 100);
    close_stream(&trace);
}

static void only_the_stock_weights_include_a_threads_absence(void **state)
{
    (void)state;
    for (int as_stock = 0; as_stock < 2; as_stock++) {
        stream trace = open_stream();
        if (as_stock)
            tp_samples_match_stock(trace.samples);
        for (int ms = 0; ms <= 100; ms++) {
            SAMPLE(&trace, 1, ms, MAIN);
            if (ms < 10 || ms == 100)
                SAMPLE(&trace, 2, ms, WORK);
        }
        assert_int_equal(self_ms(&trace, TP_STATE_ALL, "Work"), as_stock ? 100 : 11);
        close_stream(&trace);
    }
}

static void cpu_time_goes_to_the_samples_that_can_have_used_it(void **state)
{
    (void)state;
    stream trace = open_stream();
    for (int ms = 0; ms < 100; ms++) {
        SAMPLE(&trace, 1, ms, ms % 10 < 2 ? WORK : SLEEP);
        SAMPLE(&trace, 2, ms, MAIN); /* blocked in a call that is on no list */
    }
    for (int ms = 0; ms <= 100; ms += 50) {
        cpu_time(&trace, 1, ms, 7 + ms / 5);
        cpu_time(&trace, 2, ms, 500);
    }
    assert_int_equal(self_ms(&trace, TP_STATE_RUNNING, "Work"), 20);
    assert_int_equal(self_ms(&trace, TP_STATE_RUNNING, "System.Threading.Thread.Sleep"), 0);
    assert_int_equal(self_ms(&trace, TP_STATE_RUNNING, "Main"), 0);
    assert_int_equal(self_ms(&trace, TP_STATE_WAITING, "Main"), 100);
    close_stream(&trace);
}

static void samples_that_each_ran_a_little_add_up(void **state)
{
    (void)state;
    stream trace = open_stream();
    for (uint64_t thread = 1; thread <= 40; thread++) {
        cpu_time(&trace, thread, 0, 0);
        SAMPLE(&trace, thread, 0, WORK, MAIN);
    }
    for (uint64_t thread = 1; thread <= 40; thread++) {
        SAMPLE(&trace, thread, 10, SLEEP, MAIN);
        cpu_time(&trace, thread, 20, 3);
    }
    tp_profile *profile =
        tp_samples_profile(trace.samples, (tp_samples_view){.states = TP_STATE_RUNNING});
    assert_int_equal(profile->count, 12); /* 40 of 10 ms, which each ran for 3 */
    tp_profile_free(profile);
    close_stream(&trace);
}

/* Methods of any size take turns at one address, and their events arrive shuffled and late. */
static void reused_addresses_are_named_by_time(void **state)
{
    (void)state;
    enum {
        TURNS = 40,
        TURN_MS = 100,
        REUSED = 0x8000
    };
    static const char *const NAMES[] = {"A", "B", "C"};
    for (uint64_t seed = 1, round = 0; round < 10; round++) {
        stream trace = open_stream();
        for (int ms = 0; ms < TURNS * TURN_MS; ms++)
            SAMPLE(&trace, 1, ms, REUSED);
        long expected[TP_COUNT_OF(NAMES)] = {0};
        for (int i = 0; i < TURNS; i++) {
            int64_t start_ns = (int64_t)((i * 7 + round) % TURNS) * TURN_MS * MS;
            size_t which = random_below(&seed, TP_COUNT_OF(NAMES));
            uint32_t before = (uint32_t)random_below(&seed, CODE_BYTES);
            method(&trace, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_UNLOAD, start_ns + TURN_MS * MS,
                   REUSED - before, before + CODE_BYTES, NAMES[which]);
            method(&trace, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD, start_ns, REUSED - before,
                   before + CODE_BYTES, NAMES[which]);
            expected[which] += TURN_MS;
        }
        for (size_t i = 0; i < TP_COUNT_OF(NAMES); i++)
            assert_int_equal(self_ms(&trace, TP_STATE_ALL, NAMES[i]), expected[i]);
        close_stream(&trace);
    }
}

static void recursion_counts_once(void **state)
{
    (void)state;
    stream trace = open_stream();
    for (int ms = 0; ms < 4; ms++)
        if (ms < 3)
            SAMPLE(&trace, 1, ms, WORK, WORK, WORK, MAIN);
        else
            SAMPLE(&trace, 1, ms, MAIN);
    tp_profile *profile =
        tp_samples_profile(trace.samples, (tp_samples_view){.states = TP_STATE_ALL});
    tp_totals totals = tp_totals_by_function(profile);
    assert_int_equal(totals.count, 2);
    assert_int_equal(totals.items[0].total, 3 * MS);
    assert_int_equal(totals.items[1].self, MS);
    assert_int_equal(totals.items[1].total, 4 * MS);

    tp_calls callers = tp_caller_tree(profile, totals.items[0].key, 0);
    assert_int_equal(callers.count, 2);
    assert_int_equal(callers.items[1].function, totals.items[1].key);
    assert_int_equal(callers.items[1].total, 3 * MS);
    TP_VEC_FREE(callers);
    TP_VEC_FREE(totals);
    tp_profile_free(profile);
    close_stream(&trace);
}

static void a_type_name_chooses_its_methods_beside_generated_ones(void **state)
{
    (void)state;
    static const char *const NAMES[] = {"Shop.Cart+<>c..cctor", "Shop.Cart.Total",
                                        "Shop.Cart+<>c.<Total>b__0"};
    tp_profile *profile = tp_profile_new(TP_UNIT_COUNT);
    for (size_t i = 0; i < TP_COUNT_OF(NAMES); i++)
        tp_profile_add_function(profile, (tp_function){.name = NAMES[i]});
    bool *by_type = tp_functions_of_source(profile, "Shop.Cart");
    bool *by_method = tp_functions_of_source(profile, "Cart.Total");
    assert_true(by_type[1] && by_type[2]);
    assert_true(!by_method[0] && by_method[1] && by_method[2]);
    free(by_type);
    free(by_method);
    tp_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleepers_wait_and_polls_go_to_their_caller),
        cmocka_unit_test(only_the_stock_weights_include_a_threads_absence),
        cmocka_unit_test(cpu_time_goes_to_the_samples_that_can_have_used_it),
        cmocka_unit_test(samples_that_each_ran_a_little_add_up),
        cmocka_unit_test(reused_addresses_are_named_by_time),
        cmocka_unit_test(recursion_counts_once),
        cmocka_unit_test(a_type_name_chooses_its_methods_beside_generated_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
