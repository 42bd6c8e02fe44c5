#include "unit.h"

#include "tool/query/pgo_run.h"

enum {
    BULK_TYPE_EVENT = 15,
    RUNTIME_INFO_EVENT = 187,
    CORECLR = 2,
    MONO = 4,
    UNTOLD = 0,
};

static void send_words(tp_sink sink, tp_source source, uint32_t id, const uint16_t words[3])
{
    tp_schema schema = {.source = source, .id = id, .name = ""};
    sink.event(sink.self, &(tp_event){.schema = &schema,
                                      .payload = (const uint8_t *)words,
                                      .payload_bytes = 3 * sizeof *words});
}

static bool is_mono(uint16_t instance, uint16_t sku, tp_source sku_source)
{
    tp_pgo_run run = {0};
    tp_sink sink = tp_pgo_run_sink(&run);
    if (sku != UNTOLD)
        send_words(sink, sku_source, RUNTIME_INFO_EVENT, (const uint16_t[]){instance, sku, 0});
    send_words(sink, TP_SOURCE_RUNTIME, BULK_TYPE_EVENT, (const uint16_t[]){0, 0, instance});
    sink.end(sink.self, &(tp_trace){0});
    bool answer = run.is_mono;
    tp_pgo_run_free(&run);
    return answer;
}

/* On Windows, CoreCLR often has the instance id 9 that Mono always has. */
static void coreclr_on_windows_is_not_taken_for_mono(void **state)
{
    (void)state;
    assert_false(is_mono(9, CORECLR, TP_SOURCE_RUNTIME));
    assert_false(is_mono(9, CORECLR, TP_SOURCE_RUNDOWN));
    assert_false(is_mono(0, UNTOLD, TP_SOURCE_RUNDOWN));
    assert_true(is_mono(9, MONO, TP_SOURCE_RUNDOWN));
    assert_true(is_mono(9, UNTOLD, TP_SOURCE_RUNDOWN));
}

static uint32_t add_call(tp_profile *profile, uint32_t caller, const char *name)
{
    uint32_t function = tp_profile_add_function(profile, (tp_function){.name = name, .module = ""});
    tp_frame frame = {.function = function, .file = "", .arguments = "()"};
    return tp_profile_add_stack(profile, caller, tp_profile_add_frame(profile, frame));
}

static void each_process_keeps_its_own_samples(void **state)
{
    (void)state;
    static const uint64_t samples[] = {10, 30};
    tp_pgo_run run = {0};
    tp_profile *profile = tp_profile_new(TP_UNIT_COUNT);
    uint32_t stack = add_call(profile, add_call(profile, TP_ROOT_STACK, "Main"), "Hot");
    for (uint32_t i = 0; i < TP_COUNT_OF(samples); i++) {
        TP_PUSH(run.methods, (tp_run_method){.pid = i + 1, .ran = true, .fullname = "Main()"});
        TP_PUSH(run.methods, (tp_run_method){.pid = i + 1, .ran = true, .fullname = "Hot()"});
        TP_PUSH(profile->threads, (tp_thread){.id = i + 1, .pid = i + 1, .name = ""});
        TP_PUSH(profile->samples, (tp_sample){.stack = stack, .thread = i, .count = samples[i]});
    }
    tp_pgo_run_weigh(&run, profile);
    for (uint64_t i = 0; i < TP_COUNT_OF(samples); i++) {
        uint64_t caller = 2 * i;
        assert_int_equal((uint64_t)run.methods.items[caller].weight, 0);
        assert_int_equal((uint64_t)run.methods.items[caller + 1].weight, samples[i]);
        assert_int_equal(tp_map_get(&run.calls, caller << 32 | (caller + 1)), samples[i]);
    }
    tp_profile_free(profile);
    tp_pgo_run_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coreclr_on_windows_is_not_taken_for_mono),
        cmocka_unit_test(each_process_keeps_its_own_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
