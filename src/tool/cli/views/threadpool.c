#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/request_views.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"
#include "tool/query/requests/coverage.h"

#include <math.h>

enum {
    TEXT_ROWS = 15,
    JSON_ROWS = 1000,
    BLOCKED_ROWS = 5,
};

static const tp_column COLUMNS[] = {
    {"time_ns", "From", TP_COLUMN_DURATION},
    {"threads", "Threads", TP_COLUMN_COUNT},
    {"queued", "Queued", TP_COLUMN_COUNT},
    {"longest_delay_ns", "Longest in the queue", TP_COLUMN_DURATION},
    {"state", "State", TP_COLUMN_TEXT},
    {0},
};

/* Walks the pool's history, a row at a time. */
typedef struct pool_reading {
    const tp_thread_pool *pool;
    size_t sizes_read;
    size_t ticks_read;
    int64_t queued;
} pool_reading;

static bool overlaps(tp_time_range row, int64_t from_ns, int64_t to_ns)
{
    return from_ns < row.to_ns && to_ns >= row.from_ns;
}

/* The most in the row, or NAN if the pool never told its size. */
static double read_threads(pool_reading *reading, tp_time_range row)
{
    const tp_thread_pool *pool = reading->pool;
    uint32_t most = reading->sizes_read ? pool->sizes.items[reading->sizes_read - 1].threads
                                        : pool->threads_at_first;
    for (; reading->sizes_read < pool->sizes.count; reading->sizes_read++) {
        const tp_pool_size *size = &pool->sizes.items[reading->sizes_read];
        if (size->time_ns >= row.to_ns)
            break;
        most = size->time_ns < row.from_ns ? size->threads : TP_MAX(most, size->threads);
    }
    return pool->sizes.count ? most : NAN;
}

static void add_queue(tp_table *table, pool_reading *reading, tp_time_range row)
{
    const tp_thread_pool *pool = reading->pool;
    int64_t most = reading->queued;
    int64_t longest_ns = 0;
    for (; reading->ticks_read < pool->ticks.count; reading->ticks_read++) {
        const tp_pool_tick *tick = &pool->ticks.items[reading->ticks_read];
        if (tick->time_ns >= row.to_ns)
            break;
        reading->queued += tick->queued_change;
        bool is_before = tick->time_ns < row.from_ns;
        most = is_before ? reading->queued : TP_MAX(most, reading->queued);
        longest_ns = is_before ? 0 : TP_MAX(longest_ns, tick->longest_delay_ns);
    }
    bool is_known = pool->ticks.count > 0;
    TP_EACH (gap, pool->gaps)
        is_known &= gap->from_ns > row.from_ns || gap->to_ns <= row.from_ns;
    tp_table_number(table, is_known ? (double)most : NAN);
    tp_table_number(table, is_known ? (double)longest_ns : NAN);
}

static void fill(tp_table *table, const tp_thread_pool *pool, tp_time_range span, size_t most_rows)
{
    int64_t first_tick = span.from_ns / TP_POOL_TICK_NS;
    int64_t ticks = span.to_ns / TP_POOL_TICK_NS - first_tick + 1;
    int64_t ticks_per_row = ticks / (int64_t)most_rows + 1;
    pool_reading reading = {.pool = pool};
    for (int64_t tick = 0; tick < ticks; tick += ticks_per_row) {
        int64_t from_ns = (first_tick + tick) * TP_POOL_TICK_NS;
        tp_time_range row = {
            from_ns, tp_add_times(from_ns, TP_MIN(ticks_per_row, ticks - tick) * TP_POOL_TICK_NS)};
        bool is_starved = false;
        TP_EACH (period, pool->starvations)
            is_starved |= overlaps(row, period->start_ns, period->end_ns);
        tp_table_number(table, (double)row.from_ns);
        tp_table_number(table, read_threads(&reading, row));
        add_queue(table, &reading, row);
        tp_table_text(table, is_starved ? "starved" : "");
    }
}

static void print_text(const tp_input *input, const tp_thread_pool *pool, const tp_table *table,
                       const tp_delays *blocked)
{
    if (pool->starved_ns > 0)
        tp_print_heading("The thread pool was starved for %s of wall time",
                         tp_show_duration((double)pool->starved_ns).text);
    else
        tp_print_heading("The thread pool shows no sign of starvation");
    if (pool->sizes.count > 0 || pool->ticks.count > 0)
        tp_table_print(table);
    if (blocked->count > 0) {
        putchar('\n');
        tp_print_heading("Where its threads blocked");
        tp_waits_print(blocked, BLOCKED_ROWS);
    }
    tp_trust_print(input->trace, NULL);
}

static void add_notes(const tp_request_report *report, const tp_thread_pool *pool,
                      const tp_delays *blocked, tp_notes *notes)
{
    const tp_request_coverage *coverage = &report->tracker->coverage;
    if (report->tracker->processes.count > 1)
        tp_notes_explain(notes, "one_pool",
                         "This is the pool of process %u. --process chooses another.", pool->pid);
    if (pool->starved_ns > 0)
        tp_notes_explain(notes, "queueing", "%s", TP_QUEUEING_SENTENCE);
    if (pool->starved_ns > 0 && blocked->count == 0)
        tp_notes_explain(notes, "no_blocking",
                         "Its threads were not seen to block. They may be busy: see `top`.");
    bool has_estimate = false;
    TP_EACH (wait, pool->waits)
        has_estimate |= wait->is_estimate && wait->met_starvation &&
                        tp_step_sites_is_on_pool(&report->tracker->sites, wait->site);
    if (has_estimate)
        tp_notes_explain(notes, "blocking_estimated",
                         "Waits without an event were seen in stacks that were taken during the "
                         "starvation. Each sighting counts as a wait of up to 500 ms.");
    if (pool->sizes.count == 0)
        tp_notes_explain(
            notes, "no_pool_size",
            coverage->has_session[TP_OWN_SESSION_WAITS]
                ? "The pool tells its size only when that changes, and it did not."
                : "The pool's events were not recorded. The default recording has them.");
    if (!coverage->has_session[TP_OWN_SESSION_QUEUE] && pool->ticks.count == 0)
        tp_notes_explain(notes, "no_queue", "The queue is recorded with --requests.");
    tp_coverage_note_rest(coverage, TP_OWN_SESSION_QUEUE, notes);
    if (pool->starved_ns > 0)
        tp_coverage_note_waits(report, true, notes);
}

static int print(const tp_input *input, const tp_request_report *report)
{
    const tp_thread_pool *pool = tp_request_tracker_pool(report->tracker);
    tp_delays blocked = tp_delays_blocking_pool(report, pool);
    add_notes(report, pool, &blocked, &input->query->notes);
    bool is_json = tp_wants_json(input->args);
    tp_table table = {.columns = COLUMNS};
    fill(&table, pool, input->trace->span,
         tp_rows_shown(JSON_ROWS, tp_row_limit(input->args, TEXT_ROWS)));
    if (is_json) {
        tp_json json = tp_request_json_begin(input, report);
        tp_json_uint(&json, "pid", pool->pid);
        tp_json_bool(&json, "starved", pool->starved_ns > 0);
        tp_json_int(&json, "starved_ns", pool->starved_ns);
        tp_waits_json(&json, "blocked_at", &blocked, 0);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else {
        print_text(input, pool, &table, &blocked);
    }
    tp_table_free(&table);
    TP_VEC_FREE(blocked);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    return tp_run_request_view(args, (tp_request_report_options){0}, print);
}

const tp_variant tp_view_threadpool = {
    .name = "threadpool",
    .summary = "the thread pool's size and queue, and what starved it",
    .rank = 64,
    .options = {tp_symbol_options},
    .run = run,
};
