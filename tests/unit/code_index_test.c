/* Which code was at an address, when a program uses its addresses again and again. */
#include "unit.h"

#include "tool/base/units.h"
#include "tool/symbols/code_index.h"
#include "tool/symbols/history.h"

enum {
    PID = 7,
    START = 0x4000,
    ROUND_NS = TP_NS_PER_MS,
    SIZES = 5,
};

/* Each round loads a method at one address, and unloads it. */
static tp_code *add_rounds(tp_code_index *index, size_t rounds)
{
    tp_code *bodies = tp_alloc(rounds, sizeof *bodies);
    for (size_t i = 0; i < rounds; i++) {
        int64_t load_ns = (int64_t)i * ROUND_NS;
        bodies[i] = (tp_code){.pid = PID,
                              .start = START,
                              .size = 32 + 16 * (i % SIZES),
                              .load_ns = load_ns,
                              .unload_ns = load_ns + ROUND_NS};
        tp_code_index_add(index, &bodies[i], TP_SEEN_LOADING, bodies[i].load_ns);
        tp_code_index_add(index, &bodies[i], TP_SEEN_UNLOADING, bodies[i].unload_ns);
    }
    tp_code_index_sort(index);
    return bodies;
}

static uint64_t visits_for(size_t rounds)
{
    tp_code_index index = {0};
    tp_code *bodies = add_rounds(&index, rounds);
    for (size_t i = 0; i < rounds; i++) {
        assert_ptr_equal(tp_code_index_find(&index, PID, START + 8, bodies[i].load_ns), &bodies[i]);
        assert_ptr_equal(tp_code_index_find(&index, PID, START + 8, bodies[i].unload_ns - 1),
                         &bodies[i]);
    }
    uint64_t visits = index.visits;
    tp_code_index_free(&index);
    free(bodies);
    return visits;
}

static void ten_times_the_reuse_costs_about_ten_times_the_work(void **state)
{
    (void)state;
    uint64_t few = visits_for(1000);
    assert_in_range(visits_for(10000), 10 * few, 14 * few);
}

static void a_body_gets_only_the_records_of_its_own_time(void **state)
{
    (void)state;
    enum {
        ROUNDS = 1000
    };
    tp_code_index index = {0};
    tp_code *bodies = add_rounds(&index, ROUNDS);
    tp_history history = {0};
    for (uint32_t i = 0; i < ROUNDS; i++) {
        uint32_t round = i ^ 5; /* threads deliver their events out of order */
        tp_history_add(&history, &(tp_event){.pid = PID, .time_ns = bodies[round].load_ns + 1},
                       START, tp_cursor_over(&round, sizeof round));
    }
    for (uint32_t i = 0; i < ROUNDS; i++) {
        tp_records records = tp_history_of_code(&history, &bodies[i]);
        assert_int_equal(records.count, 1);
        assert_memory_equal(records.items[0].bytes.at, &i, sizeof i);
        assert_ptr_equal(tp_history_nearest(&history, PID, START, bodies[i].load_ns + 9),
                         records.items);
    }
    tp_history_free(&history);
    tp_code_index_free(&index);
    free(bodies);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_times_the_reuse_costs_about_ten_times_the_work),
        cmocka_unit_test(a_body_gets_only_the_records_of_its_own_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
