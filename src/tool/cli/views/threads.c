#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"

#include <math.h>

enum {
    DEFAULT_ROWS = 30
};

typedef struct thread_row {
    const tp_thread *thread;
    double running;
    double waiting;
    uint64_t samples;
    const char *function; /* where it spent the most */
    double function_weight;
} thread_row;

static int compare_rows(const void *left, const void *right)
{
    const thread_row *a = left;
    const thread_row *b = right;
    if (a->running != b->running)
        return TP_COMPARE(b->running, a->running);
    return a->waiting != b->waiting ? TP_COMPARE(b->waiting, a->waiting)
                                    : TP_COMPARE(a->thread->id, b->thread->id);
}

static thread_row *sum_threads(const tp_profile *profile)
{
    thread_row *rows = tp_alloc(profile->threads.count, sizeof *rows);
    tp_map by_function = {0}; /* from thread and function to an index + 1 of `weights` */
    TP_VEC(double) weights = {0};
    TP_EACH (sample, profile->samples) {
        thread_row *row = &rows[sample->thread];
        row->thread = &profile->threads.items[sample->thread];
        *(sample->state == TP_STATE_RUNNING ? &row->running : &row->waiting) += sample->weight;
        row->samples += sample->count;
        uint32_t function = tp_profile_frame(profile, sample->stack)->function;
        uint64_t *index = tp_map_at(&by_function, (uint64_t)sample->thread << 32 | function);
        if (*index == 0)
            *index = weights.count + 1;
        TP_EXTEND(weights, *index);
        double weight = weights.items[*index - 1] += sample->weight;
        if (weight >= row->function_weight) {
            row->function = profile->functions.items[function].name;
            row->function_weight = weight;
        }
    }
    tp_map_free(&by_function);
    TP_VEC_FREE(weights);
    qsort(rows, profile->threads.count, sizeof *rows, compare_rows);
    return rows;
}

static int print(const tp_input *input, tp_profile *profile)
{
    bool has_time = profile->unit == TP_UNIT_NANOSECONDS;
    bool has_waiting = profile->state_basis != TP_STATES_SAMPLED;
    const char *running =
        profile->state_basis == TP_STATES_ESTIMATED ? "Running (est.)" : "Running";
    const tp_column columns[] = {
        {"pid", input->query->processes.count > 1 ? "Process" : NULL, TP_COLUMN_ID},
        {"thread", "Thread", TP_COLUMN_ID},
        {"name", "Name", TP_COLUMN_TEXT},
        {"running_ns", has_time ? running : NULL, TP_COLUMN_DURATION},
        {"waiting_ns", has_waiting ? "Waiting" : NULL, TP_COLUMN_DURATION},
        {"samples", "Samples", TP_COLUMN_COUNT},
        {"function", "Mostly in", TP_COLUMN_TEXT},
        {0},
    };
    tp_table table = {.columns = columns, .limit = tp_row_limit(input->args, DEFAULT_ROWS)};
    thread_row *rows = sum_threads(profile);
    for (const thread_row *row = rows; row < rows + profile->threads.count; row++) {
        tp_table_id(&table, row->thread->pid);
        tp_table_id(&table, row->thread->id);
        tp_table_text(&table, row->thread->name);
        tp_table_number(&table, has_time ? row->running : NAN);
        tp_table_number(&table, has_waiting ? row->waiting : NAN);
        tp_table_number(&table, (double)row->samples);
        tp_table_text(&table, row->function);
    }
    tp_print_samples_report(input->args, "Threads", input->trace, profile, &table);
    tp_table_free(&table);
    free(rows);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    return tp_run_measure_view(args, (tp_measure_request){.states = TP_STATE_ALL}, print);
}

const tp_variant tp_view_threads = {
    .name = "threads",
    .summary = "how long each thread ran and waited",
    .rank = -1,
    .run = run,
};
