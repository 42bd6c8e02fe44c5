/* Counters as rows, for `counters monitor` and `report counters`. */
#pragma once

#include "tool/cli/table.h"
#include "tool/model/series.h"

enum {
    TP_GRAPH_COLUMNS = 16
};

/* What every row of JSON starts with. */
#define TP_COUNTER_JSON_COLUMNS                                               \
    {"provider", NULL, TP_COLUMN_TEXT}, {"source", NULL, TP_COLUMN_TEXT},     \
        {"name", NULL, TP_COLUMN_TEXT}, {"tags", NULL, TP_COLUMN_TEXT},       \
        {"quantile", NULL, TP_COLUMN_NUMBER}, {"kind", NULL, TP_COLUMN_TEXT}, \
    {                                                                         \
        "unit", NULL, TP_COLUMN_TEXT                                          \
    }
void tp_table_counter_identity(tp_table *table, const tp_series *counter);

/* For text: the counter's name and tags. Before a provider's first counter it adds a row with the
 * provider's name, so the label must be a row's first cell, of `columns` in all. */
void tp_table_counter_label(tp_table *table, size_t columns, const tp_series *counter,
                            const tp_series *previous);
/* A level with its unit, such as "1.50 MiB/s"; with `is_total`, without the "/s". */
void tp_table_counter_value(tp_table *table, const tp_series *counter, double value, bool is_total,
                            bool abbreviate);
/* A small graph of all the readings that the counter has. */
void tp_table_counter_graph(tp_table *table, const tp_series *counter);
