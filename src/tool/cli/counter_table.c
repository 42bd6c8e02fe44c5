#include "tool/cli/counter_table.h"

#include "tool/base/units.h"

#include <math.h>

/* Frees `text`. */
static void add_text(tp_table *table, tp_buffer *text)
{
    tp_table_text(table, tp_buffer_cstring(text));
    tp_buffer_free(text);
}

void tp_table_counter_identity(tp_table *table, const tp_series *counter)
{
    static const char *const KINDS[] = {[TP_SERIES_GAUGE] = "gauge",
                                        [TP_SERIES_RATE] = "rate",
                                        [TP_SERIES_HISTOGRAM] = "histogram",
                                        [TP_SERIES_QUANTILE] = "quantile"};
    tp_buffer text = {0};
    tp_table_text(table, counter->provider);
    tp_table_text(table, counter->is_meter ? "meter" : "event_counter");
    tp_table_text(table, counter->name);
    tp_series_tags(counter, &text);
    add_text(table, &text);
    tp_table_number(table, counter->kind == TP_SERIES_QUANTILE ? counter->quantile : NAN);
    tp_table_text(table, KINDS[counter->kind]);
    tp_series_level_unit(counter, &text);
    add_text(table, &text);
}

void tp_table_counter_label(tp_table *table, size_t columns, const tp_series *counter,
                            const tp_series *previous)
{
    tp_buffer label = {0};
    if (!previous || previous->provider != counter->provider ||
        previous->is_meter != counter->is_meter) {
        tp_buffer_printf(&label, "%s%s", counter->provider,
                         counter->is_meter ? "" : " (EventCounters)");
        add_text(table, &label);
        for (size_t i = 1; i < columns; i++)
            tp_table_text(table, NULL);
    }
    tp_buffer_text(&label, "  ");
    tp_series_label(counter, &label);
    add_text(table, &label);
}

static void add_briefly(tp_buffer *out, double value, const char *unit)
{
    static const char *const PREFIXES[] = {"", "k", "M", "G", "T"};
    enum {
        STEP = 1000,
        PLAIN_BELOW = 100000
    };
    if (strcmp(unit, "By") == 0 || strcmp(unit, "B") == 0) {
        tp_buffer_text(out, tp_show_bytes(value).text);
    } else if (strcmp(unit, "s") == 0) {
        tp_buffer_text(out, value == 0 ? "0 s" : tp_show_duration(value * TP_NS_PER_S).text);
    } else {
        size_t prefix = 0;
        for (; fabs(value) >= (prefix ? STEP : PLAIN_BELOW) && prefix + 1 < TP_COUNT_OF(PREFIXES);
             prefix++)
            value /= STEP;
        tp_buffer_printf(out, fabs(value) < STEP ? "%.3g%s%s%s" : "%.0f%s%s%s", value,
                         PREFIXES[prefix], *unit ? " " : "", unit);
    }
}

void tp_table_counter_value(tp_table *table, const tp_series *counter, double value, bool is_total,
                            bool abbreviate)
{
    /* NAN also stands for a figure that does not apply, which is left blank. */
    if (isnan(value)) {
        tp_table_text(table, !is_total && isnan(tp_series_latest(counter)->value) ? "NaN" : NULL);
        return;
    }
    /* A unit in braces only says what is counted, as the name does. */
    const char *unit =
        counter->kind == TP_SERIES_HISTOGRAM || counter->unit[0] == '{' ? "" : counter->unit;
    tp_buffer text = {0};
    if (abbreviate && isfinite(value))
        add_briefly(&text, value, unit);
    else if (isinf(value))
        tp_buffer_text(&text, tp_show_exactly(value).text);
    else
        tp_buffer_printf(&text, "%.15g%s%s", value, *unit ? " " : "", unit);
    if (tp_series_accumulates(counter) && !is_total)
        tp_buffer_text(&text, "/s");
    add_text(table, &text);
}

void tp_table_counter_graph(tp_table *table, const tp_series *counter)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t tallest = TP_COUNT_OF(BARS) - 1;
    size_t count = counter->readings.count;
    size_t columns = TP_MIN(count, TP_GRAPH_COLUMNS);
    double peaks[TP_GRAPH_COLUMNS];
    double low = 0; /* from zero, so that a flicker does not look like a swing */
    double high = 0;
    for (size_t column = 0; column < columns; column++) {
        peaks[column] = NAN;
        for (size_t i = column * count / columns; i < (column + 1) * count / columns; i++)
            peaks[column] =
                fmax(peaks[column], tp_series_level(counter, &counter->readings.items[i]));
        low = fmin(low, peaks[column]);
        high = fmax(high, peaks[column]);
    }
    tp_buffer graph = {0};
    for (size_t column = 0; column < columns; column++) {
        double height = tp_share(peaks[column] - low, high - low) * (double)tallest;
        tp_buffer_text(&graph,
                       isfinite(height) && isfinite(peaks[column]) ? BARS[lround(height)] : " ");
    }
    add_text(table, &graph);
}
