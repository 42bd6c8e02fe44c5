/* Event blocks. A row mostly repeats the one before, so what it refers to is looked up only when it
 * changes, and an event that no sink wants costs little more than stepping over it. */
#include "tool/read/nettrace.h"

#include <inttypes.h>

enum {
    /* The flags after which something has to be looked up. */
    REFERENCE_FLAGS = TP_NETTRACE_HAS_METADATA_ID | TP_NETTRACE_HAS_CAPTURE |
                      TP_NETTRACE_HAS_THREAD | TP_NETTRACE_HAS_STACK_ID |
                      TP_NETTRACE_HAS_ACTIVITY_ID | TP_NETTRACE_HAS_RELATED_ACTIVITY_ID,
};

/* The header of a row, as the trace has it. */
typedef struct row_header {
    uint64_t ticks;
    uint64_t thread;
    uint64_t capture;
    const uint8_t *activity_id; /* these three point into the block */
    const uint8_t *related_activity_id;
    const uint8_t *payload;
    uint32_t payload_bytes;
    uint32_t type_id;
    uint32_t sequence;
    uint32_t processor;
    uint32_t stack_id;
    uint32_t labels_id;
    uint8_t flags; /* TP_NETTRACE_HAS_*: what differs from the row before */
} row_header;

/* What the latest row refers to. */
typedef struct referents {
    tp_event event;
    tp_nettrace_type *type;
    uint64_t *latest_sequence; /* of its capture thread */
    bool lacks_stack;
    uint8_t stale; /* flags of what the next row must look up, even if it has not changed */
} referents;

#define HOT static inline __attribute__((always_inline))

/* Nearly all numbers in a header take one or two bytes. */
HOT uint64_t read_number(tp_cursor *input)
{
    const uint8_t *at = input->at;
    if (__builtin_expect(tp_cursor_left(input) >= 2, true)) {
        if (at[0] < TP_VARINT_MORE) {
            input->at++;
            return at[0];
        }
        if (at[1] < TP_VARINT_MORE) {
            input->at += 2;
            return (at[0] & TP_VARINT_MASK) | (uint64_t)at[1] << TP_VARINT_BITS;
        }
    }
    tp_cursor copy = *input; /* keeps `input` in registers on the usual path */
    uint64_t value = tp_cursor_varint(&copy);
    *input = copy;
    return value;
}

HOT void read_compressed_row(tp_cursor *input, row_header *row, bool v6)
{
    uint8_t flags = row->flags = tp_cursor_u8(input);
    row->sequence++;
    if (flags & REFERENCE_FLAGS) {
        if (flags & TP_NETTRACE_HAS_METADATA_ID)
            row->type_id = (uint32_t)read_number(input);
        if (flags & TP_NETTRACE_HAS_CAPTURE) {
            row->sequence += (uint32_t)read_number(input);
            row->capture = read_number(input);
            row->processor = (uint32_t)read_number(input);
        }
        if (flags & TP_NETTRACE_HAS_THREAD)
            row->thread = read_number(input);
        if (flags & TP_NETTRACE_HAS_STACK_ID)
            row->stack_id = (uint32_t)read_number(input);
    }
    row->ticks += read_number(input);
    if (v6 && (flags & TP_NETTRACE_HAS_LABELS_ID))
        row->labels_id = (uint32_t)read_number(input);
    if (!v6 && (flags & TP_NETTRACE_HAS_ACTIVITY_ID))
        row->activity_id = tp_cursor_take(input, TP_GUID_BYTES);
    if (!v6 && (flags & TP_NETTRACE_HAS_RELATED_ACTIVITY_ID))
        row->related_activity_id = tp_cursor_take(input, TP_GUID_BYTES);
    if (flags & TP_NETTRACE_HAS_PAYLOAD_SIZE)
        row->payload_bytes = (uint32_t)read_number(input);
    row->payload = tp_cursor_take(input, row->payload_bytes);
}

/* Its sorted bit is ignored: the specification and TraceEvent give it opposite meanings. */
HOT void read_plain_row(tp_cursor *input, row_header *row, bool v6)
{
    uint32_t size = tp_cursor_u32(input);
    const uint8_t *start = input->at;
    row->flags = REFERENCE_FLAGS;
    row->type_id = tp_cursor_u32(input) & ~TP_NETTRACE_UNCOMPRESSED_SORTED;
    row->sequence = tp_cursor_u32(input);
    row->thread = tp_cursor_u64(input);
    row->capture = tp_cursor_u64(input);
    row->processor = tp_cursor_u32(input);
    row->stack_id = tp_cursor_u32(input);
    row->ticks = tp_cursor_u64(input);
    if (v6) {
        row->labels_id = tp_cursor_u32(input);
    } else {
        row->activity_id = tp_cursor_take(input, TP_GUID_BYTES);
        row->related_activity_id = tp_cursor_take(input, TP_GUID_BYTES);
    }
    row->payload_bytes = tp_cursor_u32(input);
    row->payload = tp_cursor_take(input, row->payload_bytes);
    size_t padding = size - (size_t)(input->at - start);
    if (padding < TP_NETTRACE_BLOCK_ALIGNMENT)
        tp_cursor_skip(input, TP_MIN(padding, tp_cursor_left(input)));
}

HOT void read_row(tp_cursor *input, row_header *row, bool compressed, bool v6)
{
    if (compressed)
        read_compressed_row(input, row, v6);
    else
        read_plain_row(input, row, v6);
}

static const uint8_t *unless_zero(const uint8_t *guid)
{
    static const uint8_t zero[TP_GUID_BYTES];
    return guid && memcmp(guid, zero, sizeof zero) != 0 ? guid : NULL;
}

HOT bool resolve_type(tp_nettrace *parser, const uint8_t *at, uint32_t id, referents *to)
{
    to->type = tp_id_table_get(&parser->types, id);
    return to->type || tp_nettrace_damage(parser, at, "an event of the undefined type %u", id);
}

static bool resolve_labels(tp_nettrace *parser, const uint8_t *at, uint32_t id, referents *to)
{
    static const tp_label_list none;
    const tp_label_list *list = id ? tp_id_table_get(&parser->label_lists, id) : &none;
    if (!list)
        return tp_nettrace_damage(parser, at, "an event with the undefined labels %u", id);
    to->event.activity_id = unless_zero(list->activity_id);
    to->event.related_activity_id = unless_zero(list->related_activity_id);
    to->event.labels = list->labels;
    to->event.label_count = list->count;
    if (list->overrides.present)
        to->type = tp_nettrace_override(parser, at, to->type, list->overrides);
    return to->type != NULL;
}

static bool resolve_index(tp_nettrace *parser, const uint8_t *at, uint64_t index, uint64_t *id)
{
    const uint64_t *found = tp_map_find(&parser->thread_ids, index);
    if (!found)
        return tp_nettrace_damage(parser, at, "an event on the undefined thread %" PRIu64, index);
    *id = *found;
    return true;
}

HOT bool resolve_threads(tp_nettrace *parser, const uint8_t *at, const row_header *row,
                         referents *to, bool v6)
{
    if (row->flags & TP_NETTRACE_HAS_THREAD) {
        to->event.thread = row->thread;
        if (v6 && !resolve_index(parser, at, row->thread, &to->event.thread))
            return false;
        if (v6)
            to->event.pid = (uint32_t)tp_map_get(&parser->thread_pids, row->thread);
    }
    if (row->flags & TP_NETTRACE_HAS_CAPTURE) {
        to->event.processor = row->processor;
        to->event.capture_thread = row->capture;
        if (v6 && !resolve_index(parser, at, row->capture, &to->event.capture_thread))
            return false;
        to->latest_sequence = tp_nettrace_account(parser, row->capture, row->sequence - 1,
                                                  tp_nettrace_time_ns(parser, row->ticks));
    }
    return true;
}

HOT bool resolve(tp_nettrace *parser, const uint8_t *at, const row_header *row, referents *to,
                 bool v6)
{
    if (row->flags & (TP_NETTRACE_HAS_METADATA_ID | (v6 ? TP_NETTRACE_HAS_LABELS_ID : 0))) {
        if (!resolve_type(parser, at, row->type_id, to) ||
            (v6 && !resolve_labels(parser, at, row->labels_id, to)))
            return false;
        to->stale = to->type->is_wrapper ? TP_NETTRACE_HAS_METADATA_ID : 0;
        if (to->stale && !(to->type = tp_nettrace_unwrap(
                               parser, to->type, tp_cursor_over(row->payload, row->payload_bytes))))
            return false;
    }
    if (!v6 && (row->flags & (TP_NETTRACE_HAS_ACTIVITY_ID | TP_NETTRACE_HAS_RELATED_ACTIVITY_ID))) {
        to->event.activity_id = unless_zero(row->activity_id);
        to->event.related_activity_id = unless_zero(row->related_activity_id);
    }
    if (row->flags & TP_NETTRACE_HAS_STACK_ID) {
        const tp_stack *stack = tp_id_table_get(&parser->stacks, row->stack_id);
        to->event.stack = stack && stack->depth > 0 ? stack : NULL;
        to->lacks_stack = !stack && row->stack_id != 0;
    }
    return resolve_threads(parser, at, row, to, v6);
}

HOT void deliver(tp_nettrace *parser, const row_header *row, referents *to, bool in_order)
{
    to->event.schema = &to->type->schema;
    to->event.time_ns = tp_nettrace_time_ns(parser, row->ticks);
    to->event.payload = row->payload;
    to->event.payload_bytes = row->payload_bytes;
    if (parser->dispatch.time_order && !in_order)
        tp_dispatch_hold(&parser->dispatch, to->type->sinks, &to->event);
    else
        tp_dispatch_now(&parser->dispatch, to->type->sinks, &to->event);
}

static referents first_referents(const tp_nettrace *parser)
{
    return (referents){.event = {.pid = parser->trace.header.pid,
                                 .pointer_bytes = parser->trace.header.pointer_bytes},
                       .stale = REFERENCE_FLAGS};
}

static void extend_trace(tp_nettrace *parser, uint64_t events, uint64_t first_ticks,
                         uint64_t latest_ticks)
{
    parser->first_ticks = TP_MIN(parser->first_ticks, first_ticks);
    parser->trace.events += events;
    if (events > 0)
        parser->trace.end_ns =
            TP_MAX(parser->trace.end_ns, tp_nettrace_time_ns(parser, latest_ticks));
}

/* Steps over the rows that differ from `row` only by a short time, and counts them. A flood is
 * nearly all such rows, and whether a step takes one byte or two is too random to branch on. */
HOT uint32_t skip_repeats(tp_cursor *block, row_header *row, uint8_t stopping_flags)
{
    const size_t longest = 1 + 2 + (size_t)row->payload_bytes;
    uint32_t count = 0;
    for (; tp_cursor_left(block) >= longest; count++) {
        const uint8_t *at = block->at;
        if ((at[0] & stopping_flags) || (at[1] & at[2] & TP_VARINT_MORE))
            break;
        size_t has_second = at[1] >> TP_VARINT_BITS;
        row->ticks += (at[1] & TP_VARINT_MASK) | (has_second * at[2]) << TP_VARINT_BITS;
        block->at += longest - 1 + has_second;
    }
    row->sequence += count;
    return count;
}

/* Returns where it stopped: the end of the block, or a row that is incomplete or damaged. The flags
 * are constants at each call, so that each kind of block gets a loop of its own. */
HOT const uint8_t *read_rows(tp_nettrace *parser, tp_cursor block, bool compressed, bool v6)
{
    referents to = first_referents(parser);
    row_header row = {0};
    uint64_t events = 0;
    uint64_t first_ticks = UINT64_MAX;
    uint64_t latest_ticks = 0;
    uint64_t missing_stacks = 0;
    uint8_t stopping_flags =
        parser->dispatch.needs_watermarks ? UINT8_MAX : (uint8_t)~TP_NETTRACE_IS_SORTED;
    const uint8_t *at = block.at;
    for (; at < block.end; at = block.at) {
        read_row(&block, &row, compressed, v6);
        row.flags |= to.stale;
        if (block.failed || ((row.flags & REFERENCE_FLAGS) && !resolve(parser, at, &row, &to, v6)))
            break;
        uint64_t count = 1;
        first_ticks = TP_MIN(first_ticks, row.ticks);
        bool sorted = row.flags & TP_NETTRACE_IS_SORTED;
        if (parser->dispatch.needs_watermarks && sorted)
            tp_dispatch_watermark(&parser->dispatch, tp_nettrace_time_ns(parser, row.ticks));
        if (to.type->sinks)
            deliver(parser, &row, &to, sorted);
        else if (compressed && !to.stale && !(row.flags & REFERENCE_FLAGS))
            count += skip_repeats(&block, &row, stopping_flags);
        *to.latest_sequence = row.sequence;
        to.type->schema.count += count;
        to.type->schema.last_ticks = TP_MAX(to.type->schema.last_ticks, row.ticks);
        events += count;
        missing_stacks += to.lacks_stack ? count : 0;
        latest_ticks = TP_MAX(latest_ticks, row.ticks);
    }
    parser->details.missing_stacks += missing_stacks;
    extend_trace(parser, events, first_ticks, latest_ticks);
    return at;
}

static const tp_stack *read_inline_stack(tp_nettrace *parser, tp_cursor frames, tp_stack *stack)
{
    uint32_t pointer_bytes = parser->trace.header.pointer_bytes;
    size_t depth = TP_MIN(tp_cursor_left(&frames) / pointer_bytes, TP_MAX_STACK_DEPTH);
    TP_RESERVE(parser->inline_frames, depth);
    for (size_t i = 0; i < depth; i++)
        parser->inline_frames.items[i] = tp_cursor_pointer(&frames, pointer_bytes);
    *stack = (tp_stack){.addresses = parser->inline_frames.items,
                        .depth = (uint32_t)depth,
                        .serial = ++parser->stack_serial};
    return depth > 0 ? stack : NULL;
}

/* NetPerf keeps definitions and stacks among its events, which are in time order. */
static bool read_netperf_row(tp_nettrace *parser, const uint8_t *at, tp_cursor input)
{
    referents to = first_referents(parser);
    row_header row = {.type_id = tp_cursor_u32(&input)};
    to.event.thread = to.event.capture_thread = tp_cursor_u32(&input);
    row.ticks = tp_cursor_u64(&input);
    to.event.activity_id = unless_zero(tp_cursor_take(&input, TP_GUID_BYTES));
    to.event.related_activity_id = unless_zero(tp_cursor_take(&input, TP_GUID_BYTES));
    row.payload_bytes = tp_cursor_u32(&input);
    row.payload = tp_cursor_take(&input, row.payload_bytes);
    tp_cursor frames = tp_cursor_split(&input, tp_cursor_u32(&input));
    if (input.failed)
        return tp_nettrace_damage(parser, at, "a malformed event");
    if (row.type_id == 0)
        return tp_nettrace_read_definition(parser, tp_cursor_over(row.payload, row.payload_bytes));
    if (!resolve_type(parser, at, row.type_id, &to))
        return false;
    to.type->schema.count++;
    to.type->schema.last_ticks = row.ticks;
    extend_trace(parser, 1, row.ticks, row.ticks);
    tp_stack stack;
    to.event.stack = to.type->sinks ? read_inline_stack(parser, frames, &stack) : NULL;
    deliver(parser, &row, &to, true);
    return true;
}

static const uint8_t *read_netperf_rows(tp_nettrace *parser, tp_cursor block)
{
    const uint8_t *at = block.at;
    for (; at < block.end; at = block.at) {
        tp_cursor row = tp_cursor_split(&block, tp_cursor_u32(&block));
        if (block.failed || !read_netperf_row(parser, at, row))
            break;
    }
    return at;
}

/* Steps over the header of a block of rows, and says whether they are compressed. */
static bool read_block_header(tp_cursor *block)
{
    uint16_t size = tp_cursor_u16(block);
    uint16_t flags = tp_cursor_u16(block);
    if (size < TP_NETTRACE_EVENTS_HEADER_BYTES)
        tp_cursor_fail(block);
    tp_cursor_skip(block, size - sizeof size - sizeof flags);
    return flags & TP_NETTRACE_EVENTS_COMPRESSED;
}

bool tp_nettrace_read_events(tp_nettrace *parser, tp_cursor block, bool cut)
{
    uint32_t version = parser->trace.header.version;
    bool v6 = version >= TP_NETTRACE_V6;
    const uint8_t *stop = block.at;
    if (version == TP_NETPERF_VERSION)
        stop = read_netperf_rows(parser, block);
    else if (read_block_header(&block) && !block.failed)
        stop = v6 ? read_rows(parser, block, true, true) : read_rows(parser, block, true, false);
    else if (!block.failed)
        stop = read_rows(parser, block, false, v6);
    if (cut || (stop == block.end && !block.failed))
        return !parser->damage[0];
    return tp_nettrace_damage(parser, stop, "%s",
                              block.failed ? "an event block with a malformed header"
                                           : "an event that overruns its block");
}

bool tp_nettrace_read_definition_rows(tp_nettrace *parser, tp_cursor block)
{
    const uint8_t *at = block.at;
    bool compressed = read_block_header(&block);
    for (row_header row = {0}; tp_cursor_left(&block) > 0;) {
        at = block.at;
        read_row(&block, &row, compressed, false);
        if (!block.failed &&
            !tp_nettrace_read_definition(parser, tp_cursor_over(row.payload, row.payload_bytes)))
            return false;
    }
    return !block.failed ||
           tp_nettrace_damage(parser, at, "an event definition that overruns its block");
}
