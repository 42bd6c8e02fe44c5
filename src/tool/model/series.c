#include "tool/model/series.h"

#include <math.h>

/* Asked for less than a second, .NET takes its first reading at once. That tells no rate. */
static const double SLIVER_SHARE = 0.1;

double tp_series_level(const tp_series *counter, const tp_reading *reading)
{
    if (!tp_series_accumulates(counter))
        return reading->value;
    bool is_sliver = reading->interval_s <= counter->nominal_s * SLIVER_SHARE;
    return is_sliver ? NAN : reading->value / reading->interval_s;
}

void tp_series_tags(const tp_series *counter, tp_buffer *out)
{
    const char *const parts[] = {counter->meter_tags, counter->instrument_tags, counter->tags};
    size_t start = out->size;
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++)
        if (*parts[i])
            tp_buffer_printf(out, "%s%s", out->size > start ? "," : "", parts[i]);
}

void tp_series_label(const tp_series *counter, tp_buffer *out)
{
    tp_buffer_printf(out, "%s[", counter->name);
    size_t start = out->size;
    tp_series_tags(counter, out);
    if (counter->kind == TP_SERIES_QUANTILE)
        tp_buffer_printf(out, "%sp%g", out->size > start ? "," : "", counter->quantile * 100);
    if (out->size > start)
        tp_buffer_u8(out, ']');
    else
        out->size--;
}

void tp_series_level_unit(const tp_series *counter, tp_buffer *out)
{
    /* Braces mark a unit that is only a comment on what is counted. */
    const char *unit = counter->kind == TP_SERIES_HISTOGRAM ? "" : counter->unit;
    for (; *unit; unit++)
        if (*unit != '{' && *unit != '}')
            tp_buffer_u8(out, (uint8_t)*unit);
    if (tp_series_accumulates(counter))
        tp_buffer_text(out, "/s");
}
