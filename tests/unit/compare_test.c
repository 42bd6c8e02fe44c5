#include "tool/query/compare.h"
#include "unit.h"

#include <stdio.h>

enum {
    PERIOD_NS = 1000000,
    TRIALS = 400,
    MOST_FUNCTIONS = 16
};

static uint32_t call(tp_profile *profile, uint32_t parent, const char *name)
{
    uint32_t function = tp_profile_add_function(profile, (tp_function){.name = name, .module = ""});
    tp_frame frame = {.function = function, .file = "", .arguments = ""};
    return tp_profile_add_stack(profile, parent, tp_profile_add_frame(profile, frame));
}

static void add_samples(tp_profile *profile, uint32_t stack, uint64_t count)
{
    double weight = (double)count * PERIOD_NS;
    TP_PUSH(profile->samples, (tp_sample){.stack = stack, .count = count, .weight = weight});
    profile->count += count;
    profile->weight += weight;
}

/* A timer's samples: each falls in a function by chance, but their total is fixed. */
static void scatter(const uint64_t *means, uint64_t *seed, uint64_t *counts)
{
    uint64_t total = 0;
    for (int i = 0; means[i]; i++)
        total += means[i];
    for (uint64_t sample = 0; sample < total; sample++) {
        int i = 0;
        for (uint64_t at = random_below(seed, total); at >= means[i]; i++)
            at -= means[i];
        counts[i]++;
    }
}

/* Main calls f0, f1... with the given samples, exactly if `seed` is NULL. They end with 0. */
static tp_profile *flat(const uint64_t *counts, uint64_t *seed)
{
    tp_profile *profile = tp_profile_new(TP_UNIT_NANOSECONDS);
    profile->state_basis = TP_STATES_SAMPLED;
    uint64_t scattered[MOST_FUNCTIONS] = {0};
    if (seed)
        scatter(counts, seed, scattered);
    uint32_t main_stack = call(profile, TP_ROOT_STACK, "Main");
    for (int i = 0; counts[i]; i++) {
        char name[32];
        snprintf(name, sizeof name, "f%d", i);
        add_samples(profile, call(profile, main_stack, name), seed ? scattered[i] : counts[i]);
    }
    return profile;
}

typedef struct outcome {
    char first[16];
    tp_change change;
    double scale;
    bool fails;
} outcome;

/* Frees both. */
static outcome judge(tp_profile *before, tp_profile *after, tp_scaling scaling)
{
    tp_comparison comparison = tp_compare(before, after, scaling);
    outcome result = {.change = comparison.changes.items[0],
                      .scale = comparison.scale,
                      .fails = tp_change_exceeds(&comparison, &comparison.whole, 0.05)};
    snprintf(result.first, sizeof result.first, "%s",
             comparison.merged->functions.items[result.change.function].name);
    TP_EACH (change, comparison.changes)
        result.fails |= tp_change_exceeds(&comparison, change, 0.05);
    tp_comparison_free(&comparison);
    tp_profile_free(before);
    tp_profile_free(after);
    return result;
}

#define COUNTS(...) ((const uint64_t[]){__VA_ARGS__, 0})

/* `slower` has its regression in f1. */
static void assert_gate(const uint64_t *usual, const uint64_t *slower, int percent_caught)
{
    uint64_t seed = 1;
    int false_alarms = 0;
    int named_first = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        tp_profile *before = flat(usual, &seed);
        false_alarms += judge(before, flat(usual, &seed), TP_SCALING_AUTO).fails;
        before = flat(usual, &seed);
        outcome result = judge(before, flat(slower, &seed), TP_SCALING_AUTO);
        named_first += result.fails && strcmp(result.first, "f1") == 0;
    }
    assert_in_range(false_alarms, 0, TRIALS / 50);
    assert_in_range(named_first, TRIALS * percent_caught / 100, TRIALS);
}

static void noise_rarely_fails_and_a_regression_nearly_always_does(void **state)
{
    (void)state;
    assert_gate(COUNTS(2000, 1500, 800, 300, 100, 40, 10, 3),
                COUNTS(2000, 1800, 800, 300, 100, 40, 10, 3), 95);
    assert_gate(COUNTS(1000, 1000, 1000), COUNTS(1000, 1200, 1000), 95);
    assert_gate(COUNTS(600, 600, 600), COUNTS(600, 720, 600), 80);
    assert_gate(COUNTS(1000, 1000, 1000, 1000, 900), COUNTS(1000, 1200, 1000, 1000, 900), 90);
}

static void a_longer_recording_is_scaled_and_its_regression_still_found(void **state)
{
    (void)state;
    const uint64_t *usual = COUNTS(3000, 2000, 1000);
    const uint64_t *twice = COUNTS(6000, 4000, 2000);
    outcome result = judge(flat(usual, NULL), flat(twice, NULL), TP_SCALING_AUTO);
    assert_false(result.fails);
    assert_float_equal(result.scale, 0.5, 1e-6);
    assert_true(judge(flat(usual, NULL), flat(twice, NULL), TP_SCALING_NONE).fails);

    result = judge(flat(usual, NULL), flat(COUNTS(7200, 4000, 2000), NULL), TP_SCALING_AUTO);
    assert_true(result.fails);
    assert_string_equal(result.first, "f0");
    assert_float_equal((result.change.after / result.change.before), 1.2, 1e-6);
}

static void the_only_hot_function_cannot_scale_its_regression_away(void **state)
{
    (void)state;
    assert_true(judge(flat(COUNTS(3000), NULL), flat(COUNTS(3600), NULL), TP_SCALING_AUTO).fails);
    assert_true(
        judge(flat(COUNTS(3000, 500), NULL), flat(COUNTS(3600, 500), NULL), TP_SCALING_AUTO).fails);
    assert_false(judge(flat(COUNTS(3000), NULL), flat(COUNTS(3600), NULL), TP_SCALING_TOTAL).fails);
}

static void a_gain_passes_and_a_new_function_fails(void **state)
{
    (void)state;
    const uint64_t *usual = COUNTS(3000, 2000, 1000);
    assert_false(
        judge(flat(usual, NULL), flat(COUNTS(1000, 2000, 1000), NULL), TP_SCALING_AUTO).fails);
    outcome result =
        judge(flat(usual, NULL), flat(COUNTS(1000, 2000, 1000, 200), NULL), TP_SCALING_AUTO);
    assert_true(result.fails);
    assert_string_equal(result.first, "f3");
}

/* As if sampled `factor` times as often: the same samples stand for less time. */
static tp_profile *at_higher_rate(tp_profile *profile, double factor)
{
    TP_EACH (sample, profile->samples)
        sample->weight /= factor;
    profile->weight /= factor;
    return profile;
}

static void the_small_functions_of_start_up_do_not_set_the_scale(void **state)
{
    (void)state;
    outcome result =
        judge(at_higher_rate(flat(COUNTS(5000, 5000, 80, 80, 80, 80), NULL), 8),
              at_higher_rate(flat(COUNTS(5000, 5000, 40, 40, 40, 40), NULL), 8), TP_SCALING_AUTO);
    assert_float_equal(result.scale, 1, 0);
    assert_false(result.fails);
}

static tp_profile *with_many_callees(uint64_t samples_each)
{
    tp_profile *profile = flat(COUNTS(9000, 9000), NULL);
    uint32_t outer = call(profile, call(profile, TP_ROOT_STACK, "Main"), "Outer");
    uint32_t parent = call(profile, outer, "Parent");
    for (int i = 0; i < 40; i++) {
        char name[32];
        snprintf(name, sizeof name, "small%d", i);
        add_samples(profile, call(profile, parent, name), samples_each);
    }
    return profile;
}

static void a_change_spread_over_callees_is_charged_to_their_caller(void **state)
{
    (void)state;
    outcome result = judge(with_many_callees(50), with_many_callees(60), TP_SCALING_AUTO);
    assert_true(result.fails);
    assert_string_equal(result.first, "Parent");
    assert_true(result.change.with_callees);
}

/* Timer and Pool both call Work, and each has a little of its own. */
static tp_profile *with_two_callers(uint64_t under_timer, uint64_t under_pool)
{
    tp_profile *profile = flat(COUNTS(9000, 9000), NULL);
    uint32_t timer = call(profile, TP_ROOT_STACK, "Timer");
    uint32_t pool = call(profile, TP_ROOT_STACK, "Pool");
    add_samples(profile, timer, 10);
    add_samples(profile, pool, 10);
    add_samples(profile, call(profile, timer, "Work"), under_timer);
    add_samples(profile, call(profile, pool, "Work"), under_pool);
    return profile;
}

static void work_that_moves_to_another_caller_is_no_change(void **state)
{
    (void)state;
    outcome result = judge(with_two_callers(30, 280), with_two_callers(200, 120), TP_SCALING_AUTO);
    assert_false(result.fails);
    assert_false(result.change.significant);
}

static void the_noise_of_a_busy_callee_does_not_excuse_one_caller(void **state)
{
    (void)state;
    outcome result =
        judge(with_two_callers(300, 20000), with_two_callers(600, 19750), TP_SCALING_AUTO);
    assert_true(result.change.significant);
    assert_string_equal(result.first, "Timer");
}

static void a_start_up_that_takes_twice_as_long_is_noise(void **state)
{
    (void)state;
    /* From 55 ms to 110 ms, of 2.3 s. */
    assert_false(judge(at_higher_rate(with_many_callees(11), 8),
                       at_higher_rate(with_many_callees(22), 8), TP_SCALING_AUTO)
                     .fails);
}

/* f0 and f1 are work, and f2 and f3 start-up. */
static void less_work_in_the_same_time_is_no_change(void **state)
{
    (void)state;
    const uint64_t *idle = COUNTS(1800, 700, 230, 120);
    const uint64_t *loaded = COUNTS(450, 175, 230, 120);
    assert_true(judge(flat(loaded, NULL), flat(idle, NULL), TP_SCALING_TOTAL).fails);
    assert_false(judge(flat(loaded, NULL), flat(idle, NULL), TP_SCALING_WORK).change.significant);
    assert_false(judge(flat(idle, NULL), flat(loaded, NULL), TP_SCALING_WORK).change.significant);

    /* With half the work done, f1 takes twice as long for each unit of it. */
    outcome result =
        judge(flat(idle, NULL), flat(COUNTS(900, 700, 230, 120), NULL), TP_SCALING_WORK);
    assert_true(result.fails);
    assert_string_equal(result.first, "f1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_rarely_fails_and_a_regression_nearly_always_does),
        cmocka_unit_test(a_longer_recording_is_scaled_and_its_regression_still_found),
        cmocka_unit_test(the_only_hot_function_cannot_scale_its_regression_away),
        cmocka_unit_test(a_gain_passes_and_a_new_function_fails),
        cmocka_unit_test(the_small_functions_of_start_up_do_not_set_the_scale),
        cmocka_unit_test(a_change_spread_over_callees_is_charged_to_their_caller),
        cmocka_unit_test(work_that_moves_to_another_caller_is_no_change),
        cmocka_unit_test(the_noise_of_a_busy_callee_does_not_excuse_one_caller),
        cmocka_unit_test(a_start_up_that_takes_twice_as_long_is_noise),
        cmocka_unit_test(less_work_in_the_same_time_is_no_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
