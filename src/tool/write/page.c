#include "tool/write/page.h"

#include "tool/base/units.h"
#include "tool/base/user_names.h"
#include "tool/host/memory_stream.h"
#include "tool/model/reshape.h"
#include "tool/write/gzip.h"
#include "tool/write/page_profile.h"

#include <stdarg.h>

enum {
    MOST_STACKS = 120000, /* of a profile */
    MOST_POINTS = 2000,   /* of a series */
};

/* The HTML around the data, which cmake/parts/viewer.cmake generates from web/viewer. */
extern const char tp_page_before_data[];
extern const char tp_page_after_data[];

void tp_page_free(tp_page *page)
{
    TP_EACH (entry, page->profiles)
        TP_VEC_FREE(entry->remarks);
    TP_EACH (source, page->sources)
        TP_VEC_FREE(source->lines);
    TP_EACH (series, page->series)
        TP_VEC_FREE(series->points);
    TP_VEC_FREE(page->facts);
    TP_VEC_FREE(page->remarks);
    TP_VEC_FREE(page->profiles);
    TP_VEC_FREE(page->sources);
    TP_VEC_FREE(page->pauses);
    TP_VEC_FREE(page->series);
    tp_intern_free(&page->texts);
}

const char *tp_page_text(tp_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        tp_out_of_memory();
    const char *kept = tp_intern_string(&page->texts, text);
    free(text);
    return kept;
}

static void write_remarks(tp_json *json, const tp_remarks *remarks)
{
    static const char *const tones[] = {
        [TP_TONE_QUIET] = "quiet", [TP_TONE_GOOD] = "good", [TP_TONE_WARN] = "warn"};
    tp_json_begin_array(json, "remarks");
    TP_EACH (remark, *remarks) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "tone", tones[remark->tone]);
        tp_json_string(json, "text", remark->text);
        tp_json_string(json, "key", remark->key);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_fact(tp_json *json, const char *key, const tp_page_fact *fact)
{
    tp_json_begin_object(json, key);
    tp_json_string(json, "name", fact->name);
    tp_json_string(json, "value", fact->value);
    tp_json_end_object(json);
}

static void write_process(tp_json *json, const char *key, const tp_traced_process *process)
{
    tp_json_begin_object(json, key);
    tp_json_uint(json, "pid", process->pid);
    tp_json_string(json, "name", process->name);
    tp_json_string(json, "command_line", process->command_line);
    tp_json_int(json, "duration_ns", process->duration_ns);
    tp_json_int(json, "start_ns", process->span.from_ns);
    tp_json_int(json, "end_ns", process->span.to_ns);
    tp_json_end_object(json);
}

static void write_source(tp_json *json, const char *key, const tp_page_source *source)
{
    tp_json_begin_object(json, key);
    tp_json_string(json, "path", source->path);
    tp_json_string(json, "problem", source->problem);
    TP_PAGE_COLUMN(json, "line", tp_json_uint, line, source->lines, line->number);
    TP_PAGE_COLUMN(json, "text", tp_json_string, line, source->lines, line->text);
    tp_json_end_object(json);
}

static void write_pause(tp_json *json, const char *key, const tp_page_pause *pause)
{
    tp_json_begin_object(json, key);
    tp_json_int(json, "time_ns", pause->time_ns);
    tp_json_int(json, "duration_ns", pause->duration_ns);
    tp_json_string(json, "text", pause->text);
    tp_json_uint(json, "pid", pause->pid);
    tp_json_end_object(json);
}

/* A long series has more points than a screen has pixels. This keeps the highest of each few. */
static void thin_out(tp_page_series *series)
{
    size_t step = series->points.count / MOST_POINTS + 1;
    tp_page_point *points = series->points.items;
    for (size_t i = 0; i < series->points.count; i++)
        if (i % step == 0 || points[i].value > points[i / step].value)
            points[i / step] = points[i];
    series->points.count = (series->points.count + step - 1) / step;
}

static void write_series(tp_json *json, const char *key, tp_page_series *series)
{
    thin_out(series);
    tp_json_begin_object(json, key);
    tp_json_string(json, "name", series->name);
    tp_json_string(json, "unit", series->unit);
    tp_json_bool(json, "counter", series->counter);
    tp_json_uint(json, "pid", series->pid);
    TP_PAGE_COLUMN(json, "time_ns", tp_json_int, point, series->points, point->time_ns);
    TP_PAGE_COLUMN(json, "value", tp_json_number, point, series->points, point->value);
    tp_json_end_object(json);
}

static void write_change(tp_json *json, const char *key, const tp_change *change)
{
    tp_json_begin_object(json, key);
    tp_json_uint(json, "function", change->function);
    tp_json_number(json, "before", change->before);
    tp_json_number(json, "after", change->after);
    tp_json_number(json, "noise", change->noise);
    tp_json_bool(json, "significant", change->significant);
    tp_json_bool(json, "with_callees", change->with_callees);
    tp_json_end_object(json);
}

static void write_comparison(tp_json *json, const tp_comparison *comparison)
{
    tp_json_begin_object(json, "comparison");
    tp_json_string(json, "unit", tp_comparison_unit(comparison));
    write_change(json, "whole", &comparison->whole);
    TP_PAGE_COLUMN(json, "changes", write_change, change, comparison->changes, change);
    tp_json_end_object(json);
}

static void prune_profiles(tp_page *page)
{
    TP_EACH (entry, page->profiles) {
        double folded = tp_profile_prune(entry->profile, MOST_STACKS);
        if (folded <= 0)
            continue;
        const char *text = tp_page_text(
            page, "To keep the page small, %s has callers folded into [rare calls]; self is exact",
            tp_show_share(tp_share(folded, entry->profile->weight)).text);
        TP_PUSH(entry->remarks, (tp_remark){TP_TONE_WARN, text, "rare_calls"});
    }
}

static void write_data(tp_json *json, tp_page *page)
{
    prune_profiles(page);
    int64_t bucket_ns = tp_page_bucket_ns(page);
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "title", page->title);
    tp_json_int(json, "start_ns", page->start_ns);
    tp_json_int(json, "duration_ns", page->duration_ns);
    tp_json_int(json, "bucket_ns", bucket_ns);
    write_remarks(json, &page->remarks);
    TP_PAGE_COLUMN(json, "facts", write_fact, fact, page->facts, fact);
    TP_PAGE_COLUMN(json, "sources", write_source, source, page->sources, source);
    TP_PAGE_COLUMN(json, "pauses", write_pause, pause, page->pauses, pause);
    TP_PAGE_COLUMN(json, "series", write_series, series, page->series, series);
    if (page->processes)
        TP_PAGE_COLUMN(json, "processes", write_process, process, *page->processes, process);
    if (page->requests)
        tp_page_requests_write(json, page->requests);
    if (page->comparison)
        write_comparison(json, page->comparison);
    tp_json_begin_array(json, "profiles");
    TP_EACH (entry, page->profiles) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "measure", entry->measure);
        write_remarks(json, &entry->remarks);
        tp_page_profile_write(json, page, entry->profile, bucket_ns);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

/* Without padding, which browsers do not need. No text from a trace appears in the HTML as such. */
static void write_base64(FILE *out, const tp_buffer *data)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum {
        DIGIT_BITS = 6,
        DIGIT_MASK = 63
    };
    uint32_t bits = 0;
    int bit_count = 0;
    for (size_t i = 0; i < data->size; i++) {
        bits = bits << 8 | data->bytes[i];
        for (bit_count += 8; bit_count >= DIGIT_BITS; bit_count -= DIGIT_BITS)
            putc_unlocked(digits[bits >> (bit_count - DIGIT_BITS) & DIGIT_MASK], out);
    }
    if (bit_count > 0)
        putc_unlocked(digits[bits << (DIGIT_BITS - bit_count) & DIGIT_MASK], out);
}

void tp_page_write(FILE *out, tp_page *page)
{
    tp_memory_stream data;
    tp_memory_stream_open(&data);
    write_data(&(tp_json){.out = data.file}, page);
    size_t size;
    char *text = tp_memory_stream_take(&data, &size);
    if (page->hides_user_names)
        tp_hide_user_names((uint8_t *)text, size, 1);

    tp_buffer packed = {0};
    tp_gzip(&packed, text, size);
    fputs(tp_page_before_data, out);
    write_base64(out, &packed);
    fputs(tp_page_after_data, out);
    tp_buffer_free(&packed);
    tp_memory_stream_close(&data);
}
