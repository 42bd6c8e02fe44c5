#include "tool/model/reshape.h"
#include "tool/query/totals.h"
#include "unit.h"

static const char *const NAMES[] = {"a", "b", "c", "d", "helper.1", "helper.2"};
enum {
    NAME_COUNT = sizeof NAMES / sizeof *NAMES
};

static tp_profile *random_profile(uint64_t seed)
{
    tp_profile *profile = tp_profile_new(TP_UNIT_COUNT);
    for (size_t i = 0; i < NAME_COUNT; i++)
        tp_profile_add_function(profile, (tp_function){.name = NAMES[i], .module = ""});
    for (int i = 0; i < 2000; i++) {
        uint32_t stack = TP_ROOT_STACK;
        for (uint64_t depth = 1 + random_below(&seed, 20); depth > 0; depth--) {
            tp_frame frame = {.function = (uint32_t)random_below(&seed, NAME_COUNT),
                              .line = (uint32_t)random_below(&seed, 3),
                              .file = "",
                              .arguments = ""};
            stack = tp_profile_add_stack(profile, stack, tp_profile_add_frame(profile, frame));
        }
        double weight = (double)(1 + random_below(&seed, 100));
        TP_PUSH(profile->samples, (tp_sample){.stack = stack, .count = 1, .weight = weight});
        profile->count++;
        profile->weight += weight;
    }
    return profile;
}

static void assert_same_totals(const tp_profile *a, const tp_profile *b, bool with_callees)
{
    tp_totals left = tp_totals_by_function(a);
    tp_totals right = tp_totals_by_function(b);
    for (size_t i = 0; i < NAME_COUNT; i++) {
        assert_int_equal(left.items[i].key, right.items[i].key);
        assert_int_equal(left.items[i].self, right.items[i].self);
        if (with_callees)
            assert_int_equal(left.items[i].total, right.items[i].total);
    }
    TP_VEC_FREE(left);
    TP_VEC_FREE(right);
}

static void pruning_bounds_the_stacks_and_keeps_self_weights(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        tp_profile *original = random_profile(seed);
        tp_profile *pruned = random_profile(seed);
        assert_true(tp_profile_prune(pruned, 100000) == 0);
        assert_true(tp_profile_prune(pruned, 500) > 0);
        double *totals = tp_profile_stack_totals(pruned);
        size_t used = 0;
        for (size_t stack = 0; stack < pruned->stacks.count; stack++)
            used += totals[stack] > 0;
        assert_in_range(used, 100, 500);
        assert_int_equal(totals[TP_ROOT_STACK], original->weight);
        assert_same_totals(original, pruned, false);
        free(totals);
        tp_profile_free(original);
        tp_profile_free(pruned);
    }
}

static void dropping_lines_keeps_every_total(void **state)
{
    (void)state;
    tp_profile *original = random_profile(1);
    tp_profile *merged = random_profile(1);
    tp_profile_drop_lines(merged);
    TP_EACH (sample, merged->samples)
        assert_int_equal(tp_profile_frame(merged, sample->stack)->line, 0);
    assert_same_totals(original, merged, true);
    tp_profile_free(original);
    tp_profile_free(merged);
}

static void trimming_leaves_a_helper_only_where_there_is_nothing_else(void **state)
{
    (void)state;
    tp_profile *profile = random_profile(2);
    tp_profile_trim_leaves(profile, (const char *const[]){"helper.", NULL});
    tp_stack_path path = {0};
    TP_EACH (sample, profile->samples) {
        tp_profile_path(profile, sample->stack, &path);
        assert_true(path.count > 0);
        if (tp_profile_function(profile, sample->stack)->name[0] != 'h')
            continue;
        TP_EACH (stack, path)
            assert_int_equal(tp_profile_function(profile, *stack)->name[0], 'h');
    }
    TP_VEC_FREE(path);
    tp_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pruning_bounds_the_stacks_and_keeps_self_weights),
        cmocka_unit_test(dropping_lines_keeps_every_total),
        cmocka_unit_test(trimming_leaves_a_helper_only_where_there_is_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
