#include "tool/write/counter_file.h"

#include "tool/base/system.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"

#include <math.h>
#include <time.h>

static const char JSON_ENDING[] = "]}\n";

/* Local time, as .NET writes it: in the round-trip form, or else in the invariant culture's. */
static tp_shown show_time(int64_t unix_ns, bool round_trip)
{
    enum {
        NS_PER_TICK = 100
    };
    time_t seconds = unix_ns / TP_NS_PER_S;
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    tp_shown shown = {""};
    size_t length =
        strftime(shown.text, sizeof shown.text, round_trip ? "%FT%T" : "%m/%d/%Y %T", &parts);
    long offset_s = tp_utc_offset_s(seconds);
    long minutes = labs(offset_s) / 60;
    if (round_trip)
        snprintf(shown.text + length, sizeof shown.text - length, ".%07ld%c%02ld:%02ld",
                 labs((long)(unix_ns % TP_NS_PER_S)) / NS_PER_TICK, offset_s < 0 ? '-' : '+',
                 minutes / 60, minutes % 60);
    return shown;
}

void tp_counter_file_begin(tp_counter_file *file, FILE *out, bool is_json, const char *process)
{
    *file = (tp_counter_file){.json = {.out = out}, .is_json = is_json};
    if (!is_json) {
        fputs("Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n", out);
        return;
    }
    tp_json_begin_object(&file->json, NULL);
    tp_json_string(&file->json, "TargetProcess", process);
    tp_json_string(&file->json, "StartTime", show_time(tp_now_unix_ns(), true).text);
    tp_json_begin_array(&file->json, "Events");
}

static void add_stock_name(tp_buffer *out, const tp_series *counter)
{
    bool is_count = !*counter->unit || (!counter->is_meter && strcmp(counter->unit, "count") == 0);
    const char *unit = is_count ? "Count" : counter->unit;
    tp_buffer_text(out, counter->display_name);
    if (counter->kind == TP_SERIES_RATE)
        tp_buffer_printf(out, " (%s / %g sec)", unit, counter->nominal_s);
    else if (*counter->unit)
        tp_buffer_printf(out, " (%s)", unit);
}

static void add_percentile(tp_buffer *tags, size_t start, const tp_series *counter)
{
    if (counter->kind == TP_SERIES_QUANTILE)
        tp_buffer_printf(tags, "%sPercentile=%g", tags->size > start ? "," : "",
                         counter->quantile * 100);
}

static const char *stock_type(const tp_series *counter)
{
    return counter->kind == TP_SERIES_RATE ? "Rate" : "Metric";
}

static void write_json(tp_counter_file *file, const tp_series *counter, int64_t unix_ns)
{
    tp_json *json = &file->json;
    tp_buffer *text = &file->line;
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "timestamp", show_time(unix_ns, true).text);
    tp_json_string(json, "provider", counter->provider);
    add_stock_name(text, counter);
    tp_json_string(json, "name", tp_buffer_cstring(text));
    tp_buffer_clear(text);
    tp_buffer_text(text, counter->tags);
    add_percentile(text, 0, counter);
    tp_json_string(json, "tags", tp_buffer_cstring(text));
    tp_json_string(json, "counterType", stock_type(counter));
    tp_json_string(json, "meterTags", counter->meter_tags);
    tp_json_string(json, "instrumentTags", counter->instrument_tags);
    tp_json_number(json, "value", tp_series_latest(counter)->value);
    tp_json_end_object(json);
}

/* Unlike the stock tool, this quotes a cell that would otherwise split. */
static void write_csv(tp_counter_file *file, const tp_series *counter, int64_t unix_ns)
{
    tp_buffer name = {0};
    add_stock_name(&name, counter);
    tp_buffer_u8(&name, '[');
    size_t start = name.size;
    tp_series_tags(counter, &name);
    add_percentile(&name, start, counter);
    for (size_t i = start; i < name.size; i++)
        name.bytes[i] = name.bytes[i] == ',' ? ';' : name.bytes[i];
    if (name.size > start)
        tp_buffer_u8(&name, ']');
    else
        name.size--;

    tp_buffer *line = &file->line;
    tp_buffer_printf(line, "%s,", show_time(unix_ns, false).text);
    tp_text_csv(line, counter->provider);
    tp_buffer_u8(line, ',');
    tp_text_csv(line, tp_buffer_cstring(&name));
    fprintf(file->json.out, "%s,%s,%s\n", tp_buffer_cstring(line), stock_type(counter),
            tp_show_exactly(tp_series_latest(counter)->value).text);
    tp_buffer_free(&name);
}

void tp_counter_file_add(tp_counter_file *file, const tp_series *counter, int64_t unix_ns)
{
    if (counter->kind == TP_SERIES_HISTOGRAM)
        return; /* the format has only its quantiles */
    tp_buffer_clear(&file->line);
    (file->is_json ? write_json : write_csv)(file, counter, unix_ns);
    file->rows++;
}

void tp_counter_file_flush(tp_counter_file *file)
{
    FILE *out = file->json.out;
    if (file->is_json && tp_file_can_overwrite(out)) {
        fputs(JSON_ENDING, out);
        fseek(out, -(long)strlen(JSON_ENDING), SEEK_CUR);
    }
    fflush(out);
}

void tp_counter_file_end(tp_counter_file *file)
{
    if (file->is_json)
        fputs(JSON_ENDING, file->json.out);
    tp_buffer_free(&file->line);
}
