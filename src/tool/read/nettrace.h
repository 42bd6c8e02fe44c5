/* The parser of NetTrace and NetPerf, private to the reader. Its parts are:
 *
 *     nettrace_framing.c    bytes to blocks, and the header
 *     nettrace_metadata.c   schemas
 *     nettrace_tables.c     stacks, labels, threads and sequence points
 *     nettrace_events.c     events: the hot loop
 *
 * A function that returns false has called tp_nettrace_damage. */
#pragma once

#include "common/nettrace.h"
#include "tool/base/intern.h"
#include "tool/read/dispatch.h"
#include "tool/read/limits.h"

enum {
    TP_NETPERF_VERSION = 3,
    TP_NETTRACE_V6 = 6,
};

typedef struct tp_nettrace_type {
    tp_schema schema; /* first, so that the two convert */
    tp_sink_set sinks;
    bool is_wrapper; /* the payload says what each event really is */
} tp_nettrace_type;

/* What a label list may change about an event's schema. */
typedef struct tp_overrides {
    uint64_t keywords;
    uint8_t opcode;
    uint8_t level;
    uint8_t version;
    uint8_t present; /* TP_OVERRIDE_* */
} tp_overrides;

enum {
    TP_OVERRIDE_KEYWORDS = 1,
    TP_OVERRIDE_OPCODE = 2,
    TP_OVERRIDE_LEVEL = 4,
    TP_OVERRIDE_VERSION = 8,
};

typedef struct tp_label_list {
    const uint8_t *activity_id;
    const uint8_t *related_activity_id;
    const tp_label *labels;
    uint32_t count;
    tp_overrides overrides;
} tp_label_list;

/* Things by the id that a trace gives them. Writers number them consecutively, which makes a
 * lookup one subtraction; ids out of that order go through a map. */
typedef struct tp_id_table {
    TP_VEC(struct tp_id_row {
        uint32_t id;
        void *item;
    })
    rows;
    uint32_t first_id;
    tp_map stray_rows; /* id to row + 1 */
} tp_id_table;

/* The row of `id`, or `rows.count` if it has none. */
static inline size_t tp_id_table_row(const tp_id_table *table, uint32_t id)
{
    size_t row = id - table->first_id;
    if (row < table->rows.count && table->rows.items[row].id == id)
        return row;
    row = tp_map_get(&table->stray_rows, id);
    return row ? row - 1 : table->rows.count;
}

static inline void *tp_id_table_get(const tp_id_table *table, uint32_t id)
{
    size_t row = tp_id_table_row(table, id);
    return row < table->rows.count ? table->rows.items[row].item : NULL;
}

/* Returns the row. */
uint32_t tp_id_table_set(tp_id_table *table, uint32_t id, void *item);
void tp_id_table_free(tp_id_table *table);

typedef enum tp_nettrace_stage {
    TP_EXPECT_MAGIC,
    TP_EXPECT_HEADER,
    TP_EXPECT_BLOCK,
    TP_EXPECT_NOTHING,
} tp_nettrace_stage;

typedef struct tp_nettrace {
    tp_trace trace;
    tp_reader_details details;
    tp_dispatch dispatch;
    char damage[TP_ERROR_BYTES / 2]; /* empty while all is well */

    tp_nettrace_stage stage;
    tp_buffer pending;    /* the start of a block that has not all arrived */
    size_t needed;        /* the size that `pending` must reach before another try */
    uint64_t offset;      /* in the stream, of the block being read */
    const uint8_t *block; /* that block in memory */

    int64_t offset_ns;
    uint64_t first_ticks; /* of the earliest event */
    int64_t ns_per_tick;  /* 0 unless it is a whole number */
    int64_t max_ticks;    /* later times are clamped, so that arithmetic on times cannot overflow */

    tp_arena lasting;            /* schemas and their strings */
    tp_intern_table definitions; /* by schema index: a repeated definition adds nothing */
    TP_VEC(tp_schema *) schemas;
    tp_id_table types;

    tp_arena window; /* stacks and labels, until the next sequence point */
    tp_id_table stacks;
    tp_id_table label_lists;
    uint64_t stack_serial;
    TP_VEC(uint64_t) inline_frames; /* NetPerf */

    tp_map sequences;    /* capture thread to its latest sequence number */
    bool forgot_threads; /* so a thread that seems new may not be */
    tp_map thread_ids;   /* version 6: index to OS id */
    tp_map thread_pids;
} tp_nettrace;

void tp_nettrace_free(tp_nettrace *parser);
/* Returns false once the input is found damaged. */
bool tp_nettrace_push(tp_nettrace *parser, const uint8_t *bytes, size_t size);
/* Delivers the whole events of a block that the end of the input has cut. */
void tp_nettrace_salvage(tp_nettrace *parser);

/* Records what is wrong at `at`, which points into the current block, and returns false. */
bool tp_nettrace_damage(tp_nettrace *parser, const uint8_t *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A definition as versions 3 to 5 have it: the payload of a row. */
bool tp_nettrace_read_definition(tp_nettrace *parser, tp_cursor payload);
bool tp_nettrace_read_metadata(tp_nettrace *parser, tp_cursor block);
/* These two give the variant of `type` that an event has; NULL on damage. */
tp_nettrace_type *tp_nettrace_unwrap(tp_nettrace *parser, tp_nettrace_type *type,
                                     tp_cursor payload);
tp_nettrace_type *tp_nettrace_override(tp_nettrace *parser, const uint8_t *at,
                                       const tp_nettrace_type *type, tp_overrides overrides);

bool tp_nettrace_read_stacks(tp_nettrace *parser, tp_cursor block);
bool tp_nettrace_read_labels(tp_nettrace *parser, tp_cursor block);
bool tp_nettrace_read_threads(tp_nettrace *parser, tp_cursor block);
bool tp_nettrace_read_removed_threads(tp_nettrace *parser, tp_cursor block);
bool tp_nettrace_read_sequence_point(tp_nettrace *parser, tp_cursor block);
/* Counts as lost whatever a capture thread numbered, up to `sequence`, that has not been seen.
 * Returns where the thread's latest number is kept, valid until the next call. */
uint64_t *tp_nettrace_account(tp_nettrace *parser, uint64_t capture, uint32_t sequence,
                              int64_t time_ns);

/* With `cut`, a last row that is incomplete is no damage. */
bool tp_nettrace_read_events(tp_nettrace *parser, tp_cursor block, bool cut);
/* A metadata block of version 4 or 5, whose rows are framed as events are. */
bool tp_nettrace_read_definition_rows(tp_nettrace *parser, tp_cursor block);

/* A string of version 6, copied into `arena`. */
const char *tp_nettrace_string(tp_cursor *cursor, tp_arena *arena);

static inline int64_t tp_nettrace_time_ns(const tp_nettrace *parser, uint64_t ticks)
{
    const int64_t ns_per_second = 1000000000;
    int64_t since = (int64_t)(ticks - (uint64_t)parser->trace.header.start_ticks);
    since = TP_MAX(TP_MIN(since, parser->max_ticks), -parser->max_ticks);
    if (parser->ns_per_tick)
        return since * parser->ns_per_tick;
    return (int64_t)(__extension__(__int128) since * ns_per_second /
                     parser->trace.header.ticks_per_second);
}

/* Sets the trace's span, once all of it is read. `name` is that of its file. */
void tp_nettrace_find_span(tp_nettrace *parser, const char *name);
