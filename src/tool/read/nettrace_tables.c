/* The blocks that events refer to: stacks, labels and threads, and the sequence points that end
 * their lives and reveal lost events. */
#include "tool/read/nettrace.h"

#include <stdio.h>

uint32_t tp_id_table_set(tp_id_table *table, uint32_t id, void *item)
{
    if (table->rows.count == 0)
        table->first_id = id;
    size_t row = tp_id_table_row(table, id);
    if (row == table->rows.count && id - table->first_id != row)
        *tp_map_at(&table->stray_rows, id) = row + 1;
    TP_EXTEND(table->rows, row + 1);
    table->rows.items[row] = (struct tp_id_row){id, item};
    return (uint32_t)row;
}

void tp_id_table_free(tp_id_table *table)
{
    TP_VEC_FREE(table->rows);
    tp_map_free(&table->stray_rows);
}

static bool window_has_room(tp_nettrace *parser, const uint8_t *at)
{
    /* Each entry also costs a row, and perhaps a place in a map. */
    size_t rows = parser->stacks.rows.count + parser->label_lists.rows.count;
    return parser->window.total_bytes + rows * 3 * sizeof(tp_map_entry) <= TP_MAX_WINDOW_BYTES ||
           tp_nettrace_damage(parser, at,
                              "stacks and labels over the limit of %d MiB between sequence points",
                              TP_MAX_WINDOW_BYTES / TP_MIB);
}

static bool read_stack(tp_nettrace *parser, tp_cursor *block, uint32_t id)
{
    const uint8_t *at = block->at;
    uint32_t pointer_bytes = parser->trace.header.pointer_bytes;
    tp_cursor frames = tp_cursor_split(block, tp_cursor_u32(block));
    size_t depth = tp_cursor_left(&frames) / pointer_bytes;
    if (frames.failed || tp_cursor_left(&frames) % pointer_bytes != 0)
        return tp_nettrace_damage(parser, at, "a malformed stack");
    if (depth > TP_MAX_STACK_DEPTH)
        return tp_nettrace_damage(parser, at, "a stack deeper than the limit of %d frames",
                                  TP_MAX_STACK_DEPTH);
    tp_stack *stack = tp_arena_alloc(&parser->window, sizeof *stack + depth * sizeof(uint64_t));
    uint64_t *addresses = (uint64_t *)(stack + 1);
    if (pointer_bytes == sizeof(uint64_t))
        tp_cursor_copy(&frames, addresses, depth * sizeof(uint64_t));
    else
        for (size_t i = 0; i < depth; i++)
            addresses[i] = tp_cursor_u32(&frames);
    *stack = (tp_stack){.addresses = addresses,
                        .depth = (uint32_t)depth,
                        .slot = tp_id_table_set(&parser->stacks, id, stack),
                        .serial = ++parser->stack_serial};
    return true;
}

/* A block of stacks or label lists: the first id, a count, and the rows. */
static bool read_numbered_rows(tp_nettrace *parser, tp_cursor block,
                               bool (*read_row)(tp_nettrace *, tp_cursor *, uint32_t))
{
    uint32_t first_id = tp_cursor_u32(&block);
    uint32_t count = tp_cursor_u32(&block);
    if (block.failed)
        return tp_nettrace_damage(parser, parser->block, "a block too short for its header");
    for (uint32_t i = 0; i < count; i++)
        if (!window_has_room(parser, block.at) || !read_row(parser, &block, first_id + i))
            return false;
    return true;
}

bool tp_nettrace_read_stacks(tp_nettrace *parser, tp_cursor block)
{
    return read_numbered_rows(parser, block, read_stack);
}

static const uint8_t *read_guid(tp_cursor *block, tp_arena *arena)
{
    uint8_t *guid = tp_arena_alloc(arena, TP_GUID_BYTES);
    tp_cursor_copy(block, guid, TP_GUID_BYTES);
    return guid;
}

/* Trace and span ids are spelled as W3C Trace Context does. */
static tp_label read_hex_label(tp_cursor *block, const char *key, size_t words, tp_arena *arena)
{
    const size_t digits = 2 * sizeof(uint64_t);
    char *text = tp_arena_alloc(arena, words * digits + 1);
    for (size_t i = 0; i < words; i++) {
        uint64_t word = tp_cursor_u64(block);
        unsigned long long shown = words == 1 ? word : __builtin_bswap64(word);
        snprintf(text + i * digits, digits + 1, "%016llx", shown);
    }
    return (tp_label){.key = key, .text = text};
}

/* Reads a label that belongs among an event's labels; false if `kind` is no such. */
static bool read_label(tp_cursor *block, uint8_t kind, tp_arena *arena, tp_label *label)
{
    if (kind == TP_NETTRACE_LABEL_TRACE_ID) {
        *label = read_hex_label(block, "trace_id", 2, arena);
    } else if (kind == TP_NETTRACE_LABEL_SPAN_ID) {
        *label = read_hex_label(block, "span_id", 1, arena);
    } else if (kind == TP_NETTRACE_LABEL_STRING) {
        label->key = tp_nettrace_string(block, arena);
        label->text = tp_nettrace_string(block, arena);
    } else if (kind == TP_NETTRACE_LABEL_INTEGER) {
        label->key = tp_nettrace_string(block, arena);
        uint64_t zigzag = tp_cursor_varint(block);
        label->number = (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
    } else {
        return false;
    }
    return true;
}

/* Reads a label that has a place of its own in an event or its schema. */
static void read_attribute(tp_cursor *block, uint8_t kind, tp_arena *arena, tp_label_list *list)
{
    switch (kind) {
    case TP_NETTRACE_LABEL_ACTIVITY_ID:
        list->activity_id = read_guid(block, arena);
        break;
    case TP_NETTRACE_LABEL_RELATED_ACTIVITY_ID:
        list->related_activity_id = read_guid(block, arena);
        break;
    case TP_NETTRACE_LABEL_OPCODE:
        list->overrides.opcode = tp_cursor_u8(block);
        list->overrides.present |= TP_OVERRIDE_OPCODE;
        break;
    case TP_NETTRACE_LABEL_KEYWORDS:
        list->overrides.keywords = tp_cursor_u64(block);
        list->overrides.present |= TP_OVERRIDE_KEYWORDS;
        break;
    case TP_NETTRACE_LABEL_LEVEL:
        list->overrides.level = tp_cursor_u8(block);
        list->overrides.present |= TP_OVERRIDE_LEVEL;
        break;
    case TP_NETTRACE_LABEL_VERSION:
        list->overrides.version = tp_cursor_u8(block);
        list->overrides.present |= TP_OVERRIDE_VERSION;
        break;
    default: /* its size is unknown */
        tp_cursor_fail(block);
    }
}

static bool read_label_list(tp_nettrace *parser, tp_cursor *block, uint32_t id)
{
    const uint8_t *at = block->at;
    tp_label_list *list = tp_arena_alloc(&parser->window, sizeof *list);
    tp_label labels[TP_MAX_LABELS];
    for (uint8_t tag = 0; !(tag & TP_NETTRACE_LABEL_LAST) && !block->failed;) {
        tag = tp_cursor_u8(block);
        uint8_t kind = tag & (uint8_t)~TP_NETTRACE_LABEL_LAST;
        tp_label label = {0};
        if (!read_label(block, kind, &parser->window, &label))
            read_attribute(block, kind, &parser->window, list);
        else if (list->count < TP_MAX_LABELS)
            labels[list->count++] = label;
        else
            return tp_nettrace_damage(parser, at, "labels over the limit of %d on one event",
                                      TP_MAX_LABELS);
    }
    if (block->failed)
        return tp_nettrace_damage(parser, at, "a malformed list of labels");
    list->labels = tp_arena_copy(&parser->window, labels, list->count * sizeof *labels);
    tp_id_table_set(&parser->label_lists, id, list);
    return true;
}

bool tp_nettrace_read_labels(tp_nettrace *parser, tp_cursor block)
{
    return read_numbered_rows(parser, block, read_label_list);
}

static bool read_thread(tp_nettrace *parser, tp_cursor row, tp_arena *scratch)
{
    const uint8_t *at = row.at;
    uint64_t index = tp_cursor_varint(&row);
    uint64_t id = index;
    uint64_t pid = parser->trace.header.pid;
    const char *name = NULL;
    while (tp_cursor_left(&row) > 0) {
        uint8_t kind = tp_cursor_u8(&row);
        if (kind == TP_NETTRACE_THREAD_NAME) {
            name = tp_nettrace_string(&row, scratch);
        } else if (kind == TP_NETTRACE_THREAD_PROCESS_ID) {
            pid = tp_cursor_varint(&row);
        } else if (kind == TP_NETTRACE_THREAD_ID) {
            id = tp_cursor_varint(&row);
        } else if (kind == TP_NETTRACE_THREAD_KEY_VALUE) {
            tp_cursor_skip(&row, tp_cursor_varint(&row));
            tp_cursor_skip(&row, tp_cursor_varint(&row));
        } else {
            break;
        }
    }
    if (row.failed)
        return tp_nettrace_damage(parser, at, "a malformed thread");
    if (parser->thread_ids.count >= TP_MAX_LIVE_THREADS)
        return tp_nettrace_damage(parser, at, "live threads over the limit of %d",
                                  TP_MAX_LIVE_THREADS);
    *tp_map_at(&parser->thread_ids, index) = id;
    *tp_map_at(&parser->thread_pids, index) = pid;
    if (name)
        tp_dispatch_thread_name(&parser->dispatch, id, name);
    return true;
}

bool tp_nettrace_read_threads(tp_nettrace *parser, tp_cursor block)
{
    tp_arena scratch = {0};
    bool ok = true;
    while (ok && tp_cursor_left(&block) > 0) {
        const uint8_t *at = block.at;
        tp_cursor row = tp_cursor_split(&block, tp_cursor_u16(&block));
        ok = block.failed ? tp_nettrace_damage(parser, at, "a thread that overruns its block")
                          : read_thread(parser, row, &scratch);
    }
    tp_arena_free(&scratch);
    return ok;
}

/* Before version 6 nothing says that a thread is gone, so old ones must be forgotten in time. */
static uint64_t *add_capture_thread(tp_nettrace *parser, uint64_t capture, uint32_t sequence)
{
    if (parser->sequences.count >= TP_MAX_LIVE_THREADS) {
        tp_map_clear(&parser->sequences);
        parser->forgot_threads = true;
    }
    uint64_t *latest = tp_map_at(&parser->sequences, capture);
    *latest = parser->forgot_threads ? sequence : 0;
    return latest;
}

uint64_t *tp_nettrace_account(tp_nettrace *parser, uint64_t capture, uint32_t sequence,
                              int64_t time_ns)
{
    uint64_t *latest = tp_map_find(&parser->sequences, capture);
    if (!latest)
        latest = add_capture_thread(parser, capture, sequence);
    /* Numbers wrap. One that goes back belongs to a new thread that got an old id. */
    uint32_t gap = sequence - (uint32_t)*latest;
    if (gap == 0 || gap > INT32_MAX || sequence == 0)
        return latest;
    *latest = sequence;
    parser->trace.lost += gap;
    const uint64_t *id = tp_map_find(&parser->thread_ids, capture);
    tp_dispatch_loss(&parser->dispatch, id ? *id : capture, gap, time_ns);
    return latest;
}

bool tp_nettrace_read_removed_threads(tp_nettrace *parser, tp_cursor block)
{
    while (tp_cursor_left(&block) > 0) {
        const uint8_t *at = block.at;
        uint64_t index = tp_cursor_varint(&block);
        uint32_t sequence = (uint32_t)tp_cursor_varint(&block);
        if (block.failed)
            return tp_nettrace_damage(parser, at, "a malformed removal of a thread");
        tp_nettrace_account(parser, index, sequence, parser->trace.end_ns);
        tp_map_remove(&parser->sequences, index);
        tp_map_remove(&parser->thread_ids, index);
        tp_map_remove(&parser->thread_pids, index);
    }
    return true;
}

static void forget(tp_nettrace *parser, uint32_t flags)
{
    tp_arena_free(&parser->window);
    tp_id_table_free(&parser->stacks);
    tp_id_table_free(&parser->label_lists);
    if (flags & TP_NETTRACE_FLUSH_METADATA)
        tp_id_table_free(&parser->types);
    if (flags & TP_NETTRACE_FLUSH_THREADS) {
        tp_map_free(&parser->sequences);
        tp_map_free(&parser->thread_ids);
        tp_map_free(&parser->thread_pids);
    }
}

bool tp_nettrace_read_sequence_point(tp_nettrace *parser, tp_cursor block)
{
    bool v6 = parser->trace.header.version >= TP_NETTRACE_V6;
    int64_t time_ns = tp_nettrace_time_ns(parser, tp_cursor_u64(&block));
    uint32_t flags = v6 ? tp_cursor_u32(&block) : 0;
    tp_dispatch_release_all(&parser->dispatch);
    for (uint32_t count = tp_cursor_u32(&block); count > 0 && !block.failed; count--) {
        uint64_t capture = v6 ? tp_cursor_varint(&block) : tp_cursor_u64(&block);
        uint32_t sequence = v6 ? (uint32_t)tp_cursor_varint(&block) : tp_cursor_u32(&block);
        if (!block.failed)
            tp_nettrace_account(parser, capture, sequence, time_ns);
    }
    if (block.failed)
        return tp_nettrace_damage(parser, parser->block, "a malformed sequence point");
    tp_dispatch_watermark(&parser->dispatch, time_ns);
    forget(parser, flags);
    return true;
}
