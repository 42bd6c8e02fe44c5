#include "tool/query/counters.h"
#include "tool/base/log.h"
#include "tool/cli/command.h"
#include "tool/cli/counter_table.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/trust.h"

#include <math.h>

enum {
    LAST,
    LEAST,
    MEAN,
    MOST,
    FIGURES
};

/* The mean of a rate is its growth over the time covered, however uneven the intervals. */
static void sum_up(const tp_series *counter, double figures[FIGURES])
{
    double sum = 0;
    double weight = 0;
    figures[LAST] = figures[LEAST] = figures[MOST] = NAN;
    TP_EACH (reading, counter->readings) {
        figures[LAST] = tp_series_level(counter, reading);
        if (isnan(figures[LAST]))
            continue;
        figures[LEAST] = fmin(figures[LEAST], figures[LAST]);
        figures[MOST] = fmax(figures[MOST], figures[LAST]);
        sum += reading->value;
        weight += tp_series_accumulates(counter) ? reading->interval_s : 1;
    }
    figures[MEAN] = weight > 0 ? sum / weight : NAN;
}

static double growth_of(const tp_series *counter)
{
    double growth = 0;
    TP_EACH (reading, counter->readings)
        growth += reading->value;
    return tp_series_accumulates(counter) ? growth : NAN;
}

static void print_json(const tp_input *input, const tp_series_list *list)
{
    static const tp_column COLUMNS[] = {
        TP_COUNTER_JSON_COLUMNS,
        {"pid", NULL, TP_COLUMN_ID},
        {"last", NULL, TP_COLUMN_NUMBER},
        {"min", NULL, TP_COLUMN_NUMBER},
        {"mean", NULL, TP_COLUMN_NUMBER},
        {"max", NULL, TP_COLUMN_NUMBER},
        {"growth", NULL, TP_COLUMN_NUMBER},
        {"readings", NULL, TP_COLUMN_COUNT},
        {0},
    };
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(input->args, 0)};
    TP_EACH (counter, *list) {
        double figures[FIGURES];
        sum_up(*counter, figures);
        tp_table_counter_identity(&table, *counter);
        tp_table_id(&table, (*counter)->pid);
        for (size_t i = 0; i < FIGURES; i++)
            tp_table_number(&table, figures[i]);
        tp_table_number(&table, growth_of(*counter));
        tp_table_number(&table, (double)(*counter)->readings.count);
    }
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_trust_json(&json, input->trace, NULL);
    tp_table_json(&table, &json, "rows");
    tp_json_end_object(&json);
    tp_table_free(&table);
}

static void print_table(const tp_args *args, const tp_series_list *list, const char *whose)
{
    static const tp_column COLUMNS[] = {
        {NULL, "Counter", TP_COLUMN_TEXT},
        {NULL, "Last", TP_COLUMN_NUMBER},
        {NULL, "Min", TP_COLUMN_NUMBER},
        {NULL, "Mean", TP_COLUMN_NUMBER},
        {NULL, "Max", TP_COLUMN_NUMBER},
        {NULL, "History", TP_COLUMN_TEXT},
        {0},
    };
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 0)};
    TP_EACH (counter, *list) {
        double figures[FIGURES];
        sum_up(*counter, figures);
        tp_table_counter_label(&table, TP_COUNT_OF(COLUMNS) - 1, *counter,
                               counter == list->items ? NULL : counter[-1]);
        for (size_t i = 0; i < FIGURES; i++)
            tp_table_counter_value(&table, *counter, figures[i], false, true);
        tp_table_counter_graph(&table, *counter);
    }
    tp_print_heading("Counters%s; rates are per second of wall time", whose);
    tp_table_print(&table);
    tp_table_free(&table);
}

/* One for each process. */
static void print_tables(const tp_input *input, const tp_series_list *list)
{
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        uint32_t pid = list->items[first]->pid;
        while (end < list->count && list->items[end]->pid == pid)
            end++;
        char *whose = tp_format(" of process %u", pid);
        fputs(first > 0 ? "\n" : "", stdout);
        print_table(input->args,
                    &(tp_series_list){.items = list->items + first, .count = end - first},
                    input->query->processes.count > 1 ? whose : "");
        free(whose);
    }
}

static void print(const tp_input *input, tp_counters *counters)
{
    tp_series_list list = tp_counters_list(counters, false);
    if (tp_wants_json(input->args)) {
        print_json(input, &list);
    } else {
        if (list.count > 0)
            print_tables(input, &list);
        else
            tp_print_none_found(input->args, "counters",
                                "`tracepipe collect --counters System.Runtime` records them.");
        tp_trust_print(input->trace, NULL);
    }
    for (size_t i = 0; tp_counters_problem(counters, i); i++)
        tp_log_warning("%s", tp_counters_problem(counters, i)->text);
    TP_VEC_FREE(list);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    input.query->time_order =
        true; /* an instrument is described on one thread and read on another */
    tp_counters *counters =
        tp_counters_new(&(tp_counters_options){.filter = input.query->filter, .by_process = true});
    tp_input_add(&input, tp_counters_sink(counters));
    tp_error error;
    bool ok = tp_input_read(&input, &error);
    if (ok)
        print(&input, counters);
    tp_counters_free(counters);
    tp_input_close(&input);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_variant tp_view_counters = {
    .name = "counters",
    .summary = "the range and history of each counter and metric",
    .rank = 90,
    .run = run,
};
