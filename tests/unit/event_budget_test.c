#include "tool/base/units.h"
#include "tool/record/event_budget.h"
#include "unit.h"

static const int64_t second_ns = TP_NS_PER_S;

/* How many events at a steady rate pass within an hour, before the first that is too many. */
static int64_t spend_steadily(tp_event_budget *budget, int64_t per_s, int64_t start_ns)
{
    int64_t count = 0;
    while (count < 3600 * per_s &&
           tp_event_budget_spend(budget, start_ns + count * second_ns / per_s))
        count++;
    return count;
}

static void a_rate_within_the_budget_never_ends(void **state)
{
    (void)state;
    tp_event_budget budget = tp_event_budget_of(100);
    assert_int_equal(spend_steadily(&budget, 100, 0), 360000);
    budget = tp_event_budget_of(0);
    assert_int_equal(spend_steadily(&budget, 1000, 0), 3600000);
}

static void a_quiet_hour_earns_no_more_than_one_burst(void **state)
{
    (void)state;
    tp_event_budget budget = tp_event_budget_of(100);
    /* 500 for the burst, and as many again that are earned in the 5 s that it takes. */
    assert_in_range(spend_steadily(&budget, 200, 3600 * second_ns), 998, 1000);
}

static void rests_double_while_sessions_are_brief(void **state)
{
    (void)state;
    tp_event_budget budget = tp_event_budget_of(100);
    (void)spend_steadily(&budget, 1000, 0);
    const int64_t expected_s[] = {10, 20, 40, 80, 80};
    int64_t rest_ns = 0;
    for (size_t i = 0; i < sizeof expected_s / sizeof *expected_s; i++) {
        rest_ns = tp_event_budget_rest_ns(&budget, rest_ns);
        assert_int_equal(rest_ns, expected_s[i] * second_ns);
    }
    budget = tp_event_budget_of(100);
    (void)spend_steadily(&budget, 1000, 60 * second_ns);
    assert_int_equal(tp_event_budget_rest_ns(&budget, rest_ns), 10 * second_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_within_the_budget_never_ends),
        cmocka_unit_test(a_quiet_hour_earns_no_more_than_one_burst),
        cmocka_unit_test(rests_double_while_sessions_are_brief),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
