/* Splits pushed bytes into blocks. A block that arrives whole is read where it lies. */
#include "tool/read/nettrace.h"

#include "tool/base/units.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#define NETPERF_TYPE_TRACE "Microsoft.DotNet.Runtime.EventPipeFile"
#define NETPERF_MAGIC "\x14\0\0\0" TP_NETTRACE_SERIALIZER

enum {
    LAST_OBJECT_VERSION = 5,
    TRACE_OBJECT_BYTES = 48,
    MAX_TIME_BITS = 61, /* 73 years of nanoseconds */
    TM_FIRST_YEAR = 1900,
    FIRST_YEAR = 1970,
    LAST_YEAR = 2170,
};

/* A block, with whatever frames it. The cursor that read its head is at its content. */
typedef struct frame {
    uint32_t kind;
    uint32_t content_bytes;
    bool has_end_tag;
} frame;

bool tp_nettrace_damage(tp_nettrace *parser, const uint8_t *at, const char *format, ...)
{
    if (parser->damage[0])
        return false;
    char cause[sizeof parser->damage / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    snprintf(parser->damage, sizeof parser->damage, "%s at offset %" PRIu64, cause,
             parser->offset + (uint64_t)(at - parser->block));
    return false;
}

const char *tp_nettrace_string(tp_cursor *cursor, tp_arena *arena)
{
    tp_cursor text = tp_cursor_split(cursor, tp_cursor_varint(cursor));
    return tp_arena_copy(arena, text.at, tp_cursor_left(&text));
}

/* Whether the input agrees with `magic` as far as it goes. Consumes it, or runs out, if so. */
static bool match(tp_cursor *input, const char *magic, size_t size)
{
    if (memcmp(input->at, magic, TP_MIN(size, tp_cursor_left(input))) != 0)
        return false;
    tp_cursor_skip(input, size);
    return true;
}

static bool read_magic(tp_nettrace *parser, tp_cursor *input)
{
    tp_trace_header *header = &parser->trace.header;
    bool nettrace = match(input, TP_NETTRACE_MAGIC, TP_NETTRACE_MAGIC_BYTES);
    header->format = nettrace ? "nettrace" : "netperf";
    if (match(input, NETPERF_MAGIC, sizeof NETPERF_MAGIC - 1))
        return true;
    if (!nettrace || !match(input, "\0\0\0\0", sizeof(uint32_t)))
        return tp_nettrace_damage(parser, input->at, "not a trace: no NetTrace signature");
    const uint8_t *at = input->at;
    header->version = tp_cursor_u32(input);
    (void)tp_cursor_u32(input); /* minor versions are compatible */
    return input->failed || header->version == TP_NETTRACE_V6 ||
           tp_nettrace_damage(parser, at, "unsupported NetTrace version %u", header->version);
}

static bool kind_of_object(tp_cursor name, uint32_t *kind)
{
    static const struct {
        const char *name;
        uint32_t kind;
    } kinds[] = {
        {TP_NETTRACE_TYPE_EVENTS, TP_NETTRACE_BLOCK_EVENTS},
        {TP_NETTRACE_TYPE_STACKS, TP_NETTRACE_BLOCK_STACKS},
        {TP_NETTRACE_TYPE_METADATA, TP_NETTRACE_BLOCK_METADATA},
        {TP_NETTRACE_TYPE_SEQUENCE_POINT, TP_NETTRACE_BLOCK_SEQUENCE_POINT},
        {TP_NETTRACE_TYPE_TRACE, TP_NETTRACE_BLOCK_TRACE},
        {NETPERF_TYPE_TRACE, TP_NETTRACE_BLOCK_TRACE},
    };
    size_t size = tp_cursor_left(&name);
    for (size_t i = 0; i < TP_COUNT_OF(kinds); i++) {
        *kind = kinds[i].kind;
        if (strlen(kinds[i].name) == size && memcmp(kinds[i].name, name.at, size) == 0)
            return true;
    }
    return false;
}

static bool read_begin_tag(tp_cursor *input)
{
    uint8_t tag = tp_cursor_u8(input);
    return input->failed || tag == TP_NETTRACE_TAG_BEGIN || tag == TP_NETTRACE_TAG_BEGIN_PRIVATE;
}

static bool accept_trace_version(tp_nettrace *parser, uint32_t version)
{
    if (version < TP_NETPERF_VERSION || version > LAST_OBJECT_VERSION)
        return tp_nettrace_damage(parser, parser->block, "unsupported format version %u", version);
    if (parser->stage == TP_EXPECT_HEADER)
        parser->trace.header.version = version;
    return true;
}

/* Up to version 5 a block is a FastSerialization object, which starts with its type. */
static bool read_object_head(tp_nettrace *parser, tp_cursor *input, frame *block)
{
    if (*input->at == TP_NETTRACE_TAG_NULL) {
        tp_cursor_skip(input, 1);
        block->kind = TP_NETTRACE_BLOCK_END;
        return true;
    }
    bool begins_object = read_begin_tag(input);
    bool begins_type = read_begin_tag(input);
    tp_cursor_skip(input, 1); /* a type has no type */
    uint32_t version = tp_cursor_u32(input);
    uint32_t oldest_reader = tp_cursor_u32(input);
    uint32_t name_bytes = tp_cursor_u32(input);
    if (!begins_object || !begins_type || name_bytes >= sizeof NETPERF_TYPE_TRACE)
        return tp_nettrace_damage(parser, parser->block, "no block starts");
    tp_cursor name = tp_cursor_split(input, name_bytes);
    tp_cursor_skip(input, 1); /* the type's end tag */
    if (input->failed)
        return true;
    if (!kind_of_object(name, &block->kind))
        return tp_nettrace_damage(parser, name.at, "%s",
                                  parser->stage == TP_EXPECT_HEADER
                                      ? "not a trace: another kind of .NET file, such as a .gcdump,"
                                      : "a block of unknown type");
    block->has_end_tag = true;
    if (block->kind == TP_NETTRACE_BLOCK_TRACE) {
        block->content_bytes = TRACE_OBJECT_BYTES;
        return accept_trace_version(parser, version);
    }
    block->content_bytes = tp_cursor_u32(input);
    uint64_t position = parser->offset + (uint64_t)(input->at - parser->block);
    tp_cursor_skip(input, -position % TP_NETTRACE_BLOCK_ALIGNMENT);
    return oldest_reader <= TP_NETTRACE_BLOCK_OBJECT_VERSION ||
           tp_nettrace_damage(parser, parser->block, "unsupported block version %u", version);
}

/* Leaves `input` failed if the head is not all there. */
static bool read_head(tp_nettrace *parser, tp_cursor *input, frame *block)
{
    if (parser->trace.header.version >= TP_NETTRACE_V6) {
        uint32_t head = tp_cursor_u32(input);
        block->kind = head >> TP_NETTRACE_BLOCK_KIND_SHIFT;
        block->content_bytes = head & TP_NETTRACE_BLOCK_SIZE_MASK;
        return true;
    }
    return read_object_head(parser, input, block) &&
           (block->content_bytes <= TP_MAX_BLOCK_BYTES ||
            tp_nettrace_damage(parser, parser->block,
                               "a block of %u bytes, over the limit of %d MiB,",
                               block->content_bytes, TP_MAX_BLOCK_BYTES / TP_MIB));
}

/* A Windows SYSTEMTIME, in UTC. 0 if it is no believable date. */
static int64_t read_wall_clock(tp_cursor *block)
{
    int year = tp_cursor_u16(block);
    struct tm time = {.tm_year = year - TM_FIRST_YEAR};
    time.tm_mon = (uint8_t)tp_cursor_u16(block) - 1;
    time.tm_wday = tp_cursor_u16(block);
    time.tm_mday = (uint8_t)tp_cursor_u16(block);
    time.tm_hour = tp_cursor_u16(block);
    time.tm_min = tp_cursor_u16(block);
    time.tm_sec = tp_cursor_u16(block);
    int64_t ms = tp_cursor_u16(block);
    if (year < FIRST_YEAR || year > LAST_YEAR)
        return 0;
    return (int64_t)timegm(&time) * TP_NS_PER_S + ms * TP_NS_PER_MS;
}

static void read_header_keys(tp_trace_header *header, tp_cursor *block)
{
    tp_arena scratch = {0};
    for (uint32_t count = tp_cursor_u32(block); count > 0 && !block->failed; count--) {
        const char *key = tp_nettrace_string(block, &scratch);
        uint64_t value = 0;
        if (!tp_parse_count(tp_nettrace_string(block, &scratch), &value) || value > UINT32_MAX)
            continue;
        if (strcmp(key, TP_NETTRACE_KEY_PROCESS_ID) == 0)
            header->pid = (uint32_t)value;
        else if (strcmp(key, TP_NETTRACE_KEY_PROCESSORS) == 0)
            header->processors = (uint32_t)value;
        else if (strcmp(key, TP_NETTRACE_KEY_SAMPLING_RATE) == 0)
            header->sample_period_ns = (int64_t)value;
    }
    tp_arena_free(&scratch);
}

static void set_clock(tp_nettrace *parser, int64_t ticks_per_second)
{
    const int64_t max_ns = (int64_t)1 << MAX_TIME_BITS;
    parser->ns_per_tick = TP_NS_PER_S % ticks_per_second == 0 ? TP_NS_PER_S / ticks_per_second : 0;
    parser->max_ticks = max_ns / (TP_NS_PER_S / ticks_per_second + 1);
}

/* Wraps, since a damaged header can hold any clock. */
static void move_time_zero(tp_trace_header *header, int64_t offset_ns)
{
    uint64_t ticks =
        (uint64_t)(offset_ns / TP_NS_PER_S) * (uint64_t)header->ticks_per_second +
        (uint64_t)(offset_ns % TP_NS_PER_S) * (uint64_t)header->ticks_per_second / TP_NS_PER_S;
    header->start_ticks = (int64_t)((uint64_t)header->start_ticks - ticks);
    header->start_unix_ns = (int64_t)((uint64_t)header->start_unix_ns - (uint64_t)offset_ns);
}

static bool read_header(tp_nettrace *parser, tp_cursor block)
{
    tp_trace_header *header = &parser->trace.header;
    const uint8_t *start = block.at;
    header->start_unix_ns = read_wall_clock(&block);
    header->start_ticks = tp_cursor_i64(&block);
    header->ticks_per_second = tp_cursor_i64(&block);
    header->pointer_bytes = tp_cursor_u32(&block);
    if (header->version >= TP_NETTRACE_V6) {
        read_header_keys(header, &block);
    } else {
        header->pid = tp_cursor_u32(&block);
        header->processors = tp_cursor_u32(&block);
        header->sample_period_ns = tp_cursor_u32(&block);
    }
    if (block.failed)
        return tp_nettrace_damage(parser, start, "a header that overruns its block");
    if (header->ticks_per_second <= 0)
        return tp_nettrace_damage(parser, start, "a header whose clock has no frequency");
    if (header->pointer_bytes != sizeof(uint32_t) && header->pointer_bytes != sizeof(uint64_t))
        return tp_nettrace_damage(parser, start, "a header with pointers of %u bytes",
                                  header->pointer_bytes);
    set_clock(parser, header->ticks_per_second);
    move_time_zero(header, parser->offset_ns);
    parser->stage = TP_EXPECT_BLOCK;
    tp_dispatch_header(&parser->dispatch, header);
    return true;
}

static bool read_content(tp_nettrace *parser, uint32_t kind, tp_cursor block)
{
    if (parser->stage == TP_EXPECT_HEADER && kind != TP_NETTRACE_BLOCK_TRACE)
        return tp_nettrace_damage(parser, parser->block, "no trace header");
    switch (kind) {
    case TP_NETTRACE_BLOCK_END:
        parser->stage = TP_EXPECT_NOTHING;
        return true;
    case TP_NETTRACE_BLOCK_TRACE:
        return parser->stage == TP_EXPECT_HEADER
                   ? read_header(parser, block)
                   : tp_nettrace_damage(parser, parser->block, "a second trace header");
    case TP_NETTRACE_BLOCK_EVENTS:
        return tp_nettrace_read_events(parser, block, false);
    case TP_NETTRACE_BLOCK_METADATA:
        return parser->trace.header.version >= TP_NETTRACE_V6
                   ? tp_nettrace_read_metadata(parser, block)
                   : tp_nettrace_read_definition_rows(parser, block);
    case TP_NETTRACE_BLOCK_SEQUENCE_POINT:
        return tp_nettrace_read_sequence_point(parser, block);
    case TP_NETTRACE_BLOCK_STACKS:
        return tp_nettrace_read_stacks(parser, block);
    case TP_NETTRACE_BLOCK_THREADS:
        return tp_nettrace_read_threads(parser, block);
    case TP_NETTRACE_BLOCK_REMOVE_THREADS:
        return tp_nettrace_read_removed_threads(parser, block);
    case TP_NETTRACE_BLOCK_LABELS:
        return tp_nettrace_read_labels(parser, block);
    default:
        return true; /* a later minor version's */
    }
}

/* Reads a block, or leaves `input` failed and says how much it needs. */
static bool read_block(tp_nettrace *parser, tp_cursor *input)
{
    frame block = {0};
    if (!read_head(parser, input, &block))
        return false;
    if (input->failed)
        return true;
    parser->needed = (size_t)(input->at - parser->block) + block.content_bytes + block.has_end_tag;
    tp_cursor content = tp_cursor_split(input, block.content_bytes);
    bool ends_well = !block.has_end_tag || tp_cursor_u8(input) == TP_NETTRACE_TAG_END;
    if (input->failed)
        return true;
    if (!ends_well)
        return tp_nettrace_damage(parser, parser->block,
                                  "a block that does not end where its size says");
    return read_content(parser, block.kind, content);
}

static bool read_trailer(tp_nettrace *parser, tp_cursor *input)
{
    if (parser->trace.header.version == TP_NETPERF_VERSION) { /* which may end with an index */
        tp_cursor_skip(input, tp_cursor_left(input));
        return true;
    }
    if (!match(input, TP_NETTRACE_UNFINISHED, sizeof TP_NETTRACE_UNFINISHED - 1))
        return tp_nettrace_damage(parser, parser->block, "data after the end of the trace");
    return input->failed ||
           tp_nettrace_damage(parser, parser->block, "cut short: the recording did not finish");
}

static bool read_next(tp_nettrace *parser, tp_cursor *input)
{
    if (parser->stage == TP_EXPECT_MAGIC) {
        bool ok = read_magic(parser, input);
        if (ok && !input->failed)
            parser->stage = TP_EXPECT_HEADER;
        return ok;
    }
    return parser->stage == TP_EXPECT_NOTHING ? read_trailer(parser, input)
                                              : read_block(parser, input);
}

/* Reads all the whole blocks, and returns their size. */
static size_t read_available(tp_nettrace *parser, const uint8_t *bytes, size_t size)
{
    tp_cursor input = tp_cursor_over(bytes, size);
    while (tp_cursor_left(&input) > 0) {
        parser->block = input.at;
        parser->needed = tp_cursor_left(&input) + 1;
        if (!read_next(parser, &input) || input.failed)
            return (size_t)(parser->block - bytes);
        parser->offset += (uint64_t)(input.at - parser->block);
    }
    return size;
}

static void keep_pending(tp_nettrace *parser, const uint8_t *bytes, size_t size)
{
    tp_buffer_put(&parser->pending, bytes, size);
    if (parser->pending.failed)
        tp_out_of_memory();
}

bool tp_nettrace_push(tp_nettrace *parser, const uint8_t *bytes, size_t size)
{
    tp_buffer *pending = &parser->pending;
    parser->trace.bytes += size;
    while (pending->size > 0 && size > 0 && !parser->damage[0]) {
        size_t taken = TP_MIN(size, parser->needed - pending->size);
        keep_pending(parser, bytes, taken);
        bytes += taken;
        size -= taken;
        if (pending->size == parser->needed)
            tp_buffer_consume(pending, read_available(parser, pending->bytes, pending->size));
    }
    if (size > 0 && !parser->damage[0]) {
        size_t used = read_available(parser, bytes, size);
        if (!parser->damage[0])
            keep_pending(parser, bytes + used, size - used);
    }
    return !parser->damage[0];
}

void tp_nettrace_salvage(tp_nettrace *parser)
{
    if (parser->stage != TP_EXPECT_BLOCK || parser->damage[0] || parser->pending.size == 0)
        return;
    tp_cursor rest = tp_buffer_cursor(&parser->pending);
    frame block = {0};
    parser->block = rest.at;
    if (read_head(parser, &rest, &block) && !rest.failed && block.kind == TP_NETTRACE_BLOCK_EVENTS)
        tp_nettrace_read_events(parser, rest, true);
}

void tp_nettrace_free(tp_nettrace *parser)
{
    tp_dispatch_free(&parser->dispatch);
    tp_buffer_free(&parser->pending);
    tp_arena_free(&parser->lasting);
    tp_intern_free(&parser->definitions);
    TP_VEC_FREE(parser->schemas);
    tp_id_table_free(&parser->types);
    tp_arena_free(&parser->window);
    tp_id_table_free(&parser->stacks);
    tp_id_table_free(&parser->label_lists);
    TP_VEC_FREE(parser->inline_frames);
    tp_map_free(&parser->sequences);
    tp_map_free(&parser->thread_ids);
    tp_map_free(&parser->thread_pids);
}
