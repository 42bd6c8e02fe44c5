#include "tool/model/pgo.h"

enum {
    VALUE_MASK = 0xF,
    MEANING_SHIFT = 6,
    ALL_FIELDS = TP_PGO_HAS_OFFSET | TP_PGO_HAS_KIND | TP_PGO_HAS_COUNT | TP_PGO_HAS_OTHER,

    /* The first byte of a compressed number. */
    TWO_BYTES = 0x80,
    FOUR_MORE_BYTES = 0xC0,
    EIGHT_MORE_BYTES = 0xC1,
    ONE_BYTE_BITS = 6,
    TWO_BYTE_BITS = 13,

    MAX_POOLED_SAMPLES = 4096,
};

/* The high bits of a kind. */
typedef enum meaning {
    DONE,
    BLOCK,
    CALLS,
    HANDLES,
    VERSION,
    RUNS,
    EDGE,
    LIKELY,
    VALUE_CALLS,
    VALUES,
} meaning;

static uint32_t meaning_of(const tp_pgo_record *record)
{
    return (uint32_t)record->kind >> MEANING_SHIFT;
}

void tp_pgo_free(tp_pgo_records *records)
{
    TP_EACH (record, *records)
        free(record->values);
    TP_VEC_FREE(*records);
}

tp_pgo_value tp_pgo_value_of(const tp_pgo_record *record)
{
    return (tp_pgo_value)(record->kind & VALUE_MASK);
}

size_t tp_pgo_value_count(const tp_pgo_record *record)
{
    return tp_pgo_value_of(record) == TP_PGO_NO_VALUE ? 0 : (size_t)record->count;
}

const char *tp_pgo_kind_name(const tp_pgo_record *record)
{
    static const char *const names[] = {
        [DONE] = "unknown",    [BLOCK] = "block",         [CALLS] = "calls",
        [HANDLES] = "classes", [VERSION] = "version",     [RUNS] = "runs",
        [EDGE] = "edge",       [LIKELY] = "likely_class", [VALUE_CALLS] = "value_calls",
        [VALUES] = "values",
    };
    uint32_t index = meaning_of(record);
    if (tp_pgo_value_of(record) == TP_PGO_METHOD)
        return index == LIKELY ? "likely_target" : "targets";
    return names[index < TP_COUNT_OF(names) ? index : DONE];
}

tp_pgo_record tp_pgo_runs_record(int32_t runs)
{
    return (tp_pgo_record){.kind = RUNS << MEANING_SHIFT, .count = 1, .other = runs};
}

typedef struct probe_parser {
    tp_cursor numbers;
    bool differences;
    tp_pgo_record record;
    int64_t last[TP_PGO_METHOD + 1]; /* both sizes of integer share one */
} probe_parser;

static int64_t next_value(probe_parser *parse, int64_t previous)
{
    return (int64_t)(tp_cursor_u64(&parse->numbers) +
                     (parse->differences ? (uint64_t)previous : 0));
}

static bool read_fields(probe_parser *parse)
{
    tp_pgo_record *record = &parse->record;
    int32_t *fields[] = {&record->il_offset, &record->kind, &record->count, &record->other};
    uint64_t mask = tp_cursor_u64(&parse->numbers);
    for (size_t i = 0; i < TP_COUNT_OF(fields); i++)
        if (mask >> i & 1)
            *fields[i] = (int32_t)next_value(parse, *fields[i]);
    return !parse->numbers.failed && mask <= ALL_FIELDS;
}

static bool read_values(probe_parser *parse, tp_pgo_records *records)
{
    tp_pgo_record record = parse->record;
    tp_pgo_value type = tp_pgo_value_of(&record);
    size_t count = tp_pgo_value_count(&record);
    if (type > TP_PGO_METHOD || count > tp_cursor_left(&parse->numbers) / sizeof(int64_t))
        return false;
    int64_t *last = &parse->last[TP_MAX(type, TP_PGO_INT64)];
    record.values = tp_alloc(count, sizeof(int64_t));
    for (size_t i = 0; i < count; i++) {
        *last = next_value(parse, *last);
        /* The counters are unsigned, but the compilers read them as signed. */
        record.values[i] = type == TP_PGO_INT32 ? TP_MIN((uint32_t)*last, INT32_MAX) : *last;
    }
    TP_PUSH(*records, record);
    return true;
}

static bool parse_records(tp_cursor numbers, bool differences, tp_pgo_records *records)
{
    probe_parser parse = {.numbers = numbers, .differences = differences};
    /* Only an event must end with a closing record. */
    while (differences || tp_cursor_left(&parse.numbers) > 0) {
        bool whole = read_fields(&parse);
        if (whole && parse.record.kind == DONE)
            break;
        if (!whole || !read_values(&parse, records)) {
            tp_pgo_free(records);
            return false;
        }
    }
    return true;
}

bool tp_pgo_from_numbers(const int64_t *numbers, size_t count, tp_pgo_records *records)
{
    return parse_records(tp_cursor_over(numbers, count * sizeof *numbers), false, records);
}

/* Big-endian. The short forms keep their sign in the lowest bit. */
static int64_t read_compressed(tp_cursor *bytes)
{
    uint32_t rotated = tp_cursor_u8(bytes);
    if (rotated == EIGHT_MORE_BYTES)
        return (int64_t)__builtin_bswap64(tp_cursor_u64(bytes));
    if (rotated >= FOUR_MORE_BYTES)
        return (int32_t)__builtin_bswap32(tp_cursor_u32(bytes));
    unsigned bits = ONE_BYTE_BITS;
    if (rotated >= TWO_BYTES) {
        rotated = (rotated - TWO_BYTES) << 8 | tp_cursor_u8(bytes);
        bits = TWO_BYTE_BITS;
    }
    return (int64_t)(rotated >> 1) - (int64_t)((rotated & 1) << bits);
}

bool tp_pgo_from_event(tp_cursor bytes, tp_pgo_records *records)
{
    TP_VEC(int64_t) numbers = {0};
    while (tp_cursor_left(&bytes) > 0)
        TP_PUSH(numbers, read_compressed(&bytes));
    tp_cursor plain = tp_cursor_over(numbers.items, numbers.count * sizeof(int64_t));
    bool whole = !bytes.failed && parse_records(plain, true, records);
    TP_VEC_FREE(numbers);
    return whole;
}

static bool holds_samples(const tp_pgo_record *record)
{
    return meaning_of(record) == HANDLES || meaning_of(record) == VALUES;
}

static bool is_same_probe(const tp_pgo_record *a, const tp_pgo_record *b)
{
    return a->il_offset == b->il_offset && a->kind == b->kind && a->other == b->other &&
           (holds_samples(a) || a->count == b->count);
}

static void pool_samples(tp_pgo_record *total, const tp_pgo_record *more)
{
    size_t old = tp_pgo_value_count(total);
    size_t added = tp_pgo_value_count(more);
    if (added == 0 || old + added > MAX_POOLED_SAMPLES)
        return;
    total->values = tp_realloc(total->values, old + added, sizeof(int64_t));
    memcpy(total->values + old, more->values, added * sizeof(int64_t));
    total->count += more->count;
}

static void add_counters(tp_pgo_record *total, const tp_pgo_record *more)
{
    int64_t most = tp_pgo_value_of(total) == TP_PGO_INT32 ? INT32_MAX : INT64_MAX;
    for (size_t i = 0; i < tp_pgo_value_count(total); i++) {
        int64_t *sum = &total->values[i];
        if (__builtin_add_overflow(*sum, more->values[i], sum) || *sum > most)
            *sum = most;
    }
}

bool tp_pgo_add(tp_pgo_records *total, const tp_pgo_records *more)
{
    if (total->count != more->count)
        return false;
    for (size_t i = 0; i < total->count; i++)
        if (!is_same_probe(&total->items[i], &more->items[i]))
            return false;
    for (size_t i = 0; i < total->count; i++) {
        if (holds_samples(&total->items[i]))
            pool_samples(&total->items[i], &more->items[i]);
        else if (!tp_pgo_has_handles(&total->items[i]))
            add_counters(&total->items[i], &more->items[i]);
    }
    return true;
}
