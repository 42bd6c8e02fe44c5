#include "tool/write/prometheus.h"

#include "common/utf.h"
#include "tool/base/intern.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum {
    LAST_ASCII = 0x7F
};

typedef struct series {
    const tp_series *counter;
    const char *family;
    size_t position; /* in the list, to keep the sort stable */
} series;

static const char *type_of(const tp_series *counter)
{
    return counter->kind == TP_SERIES_GAUGE  ? "gauge"
           : counter->kind == TP_SERIES_RATE ? "counter"
                                             : "summary";
}

/* Older servers take only ASCII, so another character is spelled by its code, as in "u6ce8". */
static void add_identifier(tp_buffer *out, const char *text, size_t length)
{
    if (length == 0 || isdigit((unsigned char)text[0]))
        tp_buffer_u8(out, '_');
    for (tp_cursor rest = tp_cursor_over(text, length); tp_cursor_left(&rest) > 0;) {
        uint32_t character = tp_utf8_next(&rest);
        if (character > LAST_ASCII)
            tp_buffer_printf(out, "u%04x", character);
        else
            tp_buffer_u8(out, isalnum((int)character) ? (uint8_t)tolower((int)character) : '_');
    }
}

static void add_suffix(tp_buffer *name, const char *suffix)
{
    if (!tp_text_ends_with(tp_buffer_cstring(name), suffix))
        tp_buffer_text(name, suffix);
}

/* Instruments are named as OpenTelemetry names them. An EventCounter's name is unique only within
 * its provider, so it starts with that. */
static void add_family_name(tp_buffer *name, const tp_series *counter)
{
    static const char *const UNITS[][2] = {{"By", "_bytes"},        {"B", "_bytes"},
                                           {"MB", "_megabytes"},    {"s", "_seconds"},
                                           {"ms", "_milliseconds"}, {"%", "_percent"}};
    if (!counter->is_meter) {
        add_identifier(name, counter->provider, strlen(counter->provider));
        tp_buffer_u8(name, '_');
    }
    add_identifier(name, counter->name, strlen(counter->name));
    for (size_t i = 0; i < TP_COUNT_OF(UNITS); i++)
        if (strcmp(counter->unit, UNITS[i][0]) == 0)
            add_suffix(name, UNITS[i][1]);
    if (counter->kind == TP_SERIES_RATE)
        add_suffix(name, "_total");
}

static void add_label(tp_buffer *out, tp_intern_table *used, const char *key, size_t key_length,
                      const char *value, size_t value_length)
{
    tp_buffer name = {0};
    add_identifier(&name, key, key_length);
    if (tp_text_starts_with(tp_buffer_cstring(&name), "__")) /* reserved */
        name.bytes[0] = 'x';
    /* A repeated label would make Prometheus refuse the whole page. */
    for (size_t count = used->entries.count; tp_intern(used, name.bytes, name.size) < count;)
        tp_buffer_u8(&name, '_');
    tp_buffer_printf(out, "%s%s=\"", out->size ? "," : "", tp_buffer_cstring(&name));
    for (size_t i = 0; i < value_length; i++) {
        if (strchr("\\\"\n", value[i]))
            tp_buffer_u8(out, '\\');
        tp_buffer_u8(out, value[i] == '\n' ? 'n' : (uint8_t)value[i]);
    }
    tp_buffer_u8(out, '"');
    tp_buffer_free(&name);
}

/* The runtime does not escape commas, so one ends a value only if a key follows it. */
static size_t tag_length(const char *tags, const char *separators)
{
    size_t length = strcspn(tags, ",");
    while (tags[length]) {
        size_t next = length + 1 + strcspn(tags + length + 1, separators);
        if (tags[next] && tags[next] != ',')
            break;
        length = next;
    }
    return length;
}

static void add_labels(tp_buffer *labels, const tp_series *counter)
{
    const char *separators = counter->is_meter ? "=," : ":,";
    tp_intern_table used = {0};
    tp_intern_text(&used, "quantile");
    tp_intern_text(&used, "instrument");
    add_label(labels, &used, "provider", strlen("provider"), counter->provider,
              strlen(counter->provider));
    tp_buffer tags = {0};
    tp_series_tags(counter, &tags);
    for (const char *rest = tp_buffer_cstring(&tags); *rest; rest += *rest == ',') {
        size_t length = tag_length(rest, separators);
        size_t key = strcspn(rest, separators);
        size_t value = TP_MIN(key + 1, length);
        add_label(labels, &used, rest, TP_MIN(key, length), rest + value, length - value);
        rest += length;
    }
    tp_buffer_free(&tags);
    tp_intern_free(&used);
}

static void add_sample(tp_buffer *out, const char *family, const char *suffix, const char *labels,
                       double value)
{
    tp_shown number = tp_show_exactly(value);
    const char *text = isnan(value)    ? "NaN"
                       : !isinf(value) ? number.text
                       : value > 0     ? "+Inf"
                                       : "-Inf";
    tp_buffer_printf(out, "%s%s{%s} %s\n", family, suffix, labels, text);
}

/* Tells apart "a.b" and "a-b", which make one family. .NET 8 gives instruments no number. */
static void add_instrument_label(tp_buffer *labels, const tp_series *counter)
{
    char *value =
        counter->instrument ? tp_format("%u", counter->instrument) : tp_strdup(counter->name);
    tp_intern_table used = {0};
    add_label(labels, &used, "instrument", strlen("instrument"), value, strlen(value));
    tp_intern_free(&used);
    free(value);
}

/* `written` holds the family's label sets so far. */
static void add_series(tp_buffer *out, const series *entry, tp_intern_table *written)
{
    const tp_series *counter = entry->counter;
    tp_buffer labels = {0};
    add_labels(&labels, counter);
    if (counter->kind == TP_SERIES_QUANTILE)
        tp_buffer_printf(&labels, ",quantile=\"%g\"", counter->quantile);
    size_t count = written->entries.count;
    if (tp_intern(written, labels.bytes, labels.size) < count)
        add_instrument_label(&labels, counter);

    const char *text = tp_buffer_cstring(&labels);
    if (counter->kind == TP_SERIES_HISTOGRAM) {
        add_sample(out, entry->family, "_count", text, counter->total);
        add_sample(out, entry->family, "_sum", text, counter->sum);
    } else {
        add_sample(out, entry->family, "", text,
                   counter->kind == TP_SERIES_RATE ? counter->total
                                                   : tp_series_latest(counter)->value);
    }
    tp_buffer_free(&labels);
}

static int compare_series(const void *left, const void *right)
{
    const series *a = left;
    const series *b = right;
    int order = strcmp(a->family, b->family);
    return order ? order : TP_COMPARE(a->position, b->position);
}

/* A family has one type, so of two kinds of counter with one name, the later is renamed. */
static const char *family_of(const tp_series *counter, tp_intern_table *names, tp_map *types)
{
    tp_buffer name = {0};
    add_family_name(&name, counter);
    uint64_t *type = tp_map_at(types, tp_intern(names, name.bytes, name.size));
    uint64_t own_type = (uint8_t)type_of(counter)[0];
    if (*type == 0)
        *type = own_type;
    if (*type != own_type)
        tp_buffer_printf(&name, "_%s", type_of(counter));
    const char *family = tp_intern_string(names, tp_buffer_cstring(&name));
    tp_buffer_free(&name);
    return family;
}

void tp_prometheus_write(tp_buffer *out, const tp_series_list *counters, uint64_t lost_events)
{
    tp_intern_table names = {0};
    tp_map types = {0};
    TP_VEC(series) all = {0};
    for (size_t i = 0; i < counters->count; i++)
        TP_PUSH(all,
                (series){counters->items[i], family_of(counters->items[i], &names, &types), i});
    TP_SORT(all, compare_series);

    tp_intern_table written = {0};
    TP_EACH (entry, all) {
        if (entry == all.items || entry[-1].family != entry->family) {
            tp_buffer_printf(out, "# TYPE %s %s\n", entry->family, type_of(entry->counter));
            tp_intern_free(&written);
        }
        add_series(out, entry, &written);
    }
    tp_buffer_printf(
        out,
        "# TYPE tracepipe_lost_events_total counter\ntracepipe_lost_events_total %" PRIu64 "\n",
        lost_events);
    tp_intern_free(&written);
    tp_intern_free(&names);
    tp_map_free(&types);
    TP_VEC_FREE(all);
}
