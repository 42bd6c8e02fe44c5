#include "tool/read/gcdump.h"

#include "common/utf.h"
#include "tool/base/text.h"
#include "tool/model/gcdump_format.h"

#include <math.h>

enum {
    MIN_TYPE_BYTES = 12,
    FIRST_VERSION_WITH_MULTIPLIERS = 9,
    UTF8_TWO_BYTES = 0xC0,
    UTF8_THREE_BYTES = 0xE0,
    UTF8_PAYLOAD_BITS = 6,
    UTF8_PAYLOAD = 0x3F,
};

typedef struct file_type {
    uint32_t type; /* in the graph */
    int32_t default_bytes;
} file_type;

typedef struct gcdump_parser {
    tp_cursor in;
    tp_heap_graph *graph;
    TP_VEC(file_type) types;
    tp_buffer units;
    tp_buffer text;
    const char *part; /* being read, for the message */
} gcdump_parser;

typedef struct object_header {
    int32_t version;
    int32_t min_reader;
} object_header;

static void free_parser(gcdump_parser *p)
{
    TP_VEC_FREE(p->types);
    tp_buffer_free(&p->units);
    tp_buffer_free(&p->text);
}

/* One UTF-16 unit, spelled as UTF-8 would spell a character of that number. */
static uint16_t read_unit(tp_cursor *in)
{
    unsigned unit = tp_cursor_u8(in);
    int following = (unit >= UTF8_TWO_BYTES) + (unit >= UTF8_THREE_BYTES);
    if (following > 0)
        unit &= (unsigned)UTF8_PAYLOAD >> following;
    for (; following > 0; following--)
        unit = unit << UTF8_PAYLOAD_BITS | (tp_cursor_u8(in) & UTF8_PAYLOAD);
    return (uint16_t)unit;
}

/* Valid until the next one is read. A null string is "". */
static const char *read_string(gcdump_parser *p)
{
    int32_t count = tp_cursor_i32(&p->in);
    if (count < TP_GCDUMP_NULL_STRING)
        tp_cursor_fail(&p->in);
    tp_buffer_clear(&p->units);
    for (int32_t i = 0; i < count && !p->in.failed; i++)
        tp_buffer_u16(&p->units, read_unit(&p->in));
    return tp_utf16_cstring(&p->text, (tp_utf16){p->units.bytes, p->units.size / sizeof(uint16_t)});
}

static bool accept_tag(gcdump_parser *p, uint8_t tag)
{
    tp_cursor ahead = p->in;
    if (tp_cursor_u8(&ahead) != tag)
        return false;
    p->in = ahead;
    return true;
}

static void expect_tag(gcdump_parser *p, uint8_t tag)
{
    if (!accept_tag(p, tag))
        tp_cursor_fail(&p->in);
}

/* An object opens with its type, itself an object whose type is null. Namespaces vary by tool. */
static object_header open_object(gcdump_parser *p, const char *type_ending)
{
    expect_tag(p, TP_GCDUMP_TAG_BEGIN);
    expect_tag(p, TP_GCDUMP_TAG_BEGIN);
    expect_tag(p, TP_GCDUMP_TAG_NULL);
    object_header header;
    header.version = tp_cursor_i32(&p->in);
    header.min_reader = tp_cursor_i32(&p->in);
    if (!tp_text_ends_with(read_string(p), type_ending))
        tp_cursor_fail(&p->in);
    expect_tag(p, TP_GCDUMP_TAG_END);
    return header;
}

static object_header open_dump(gcdump_parser *p)
{
    if (strcmp(read_string(p), TP_GCDUMP_SIGNATURE) != 0)
        tp_cursor_fail(&p->in);
    return open_object(p, TP_GCDUMP_DUMP_TYPE);
}

bool tp_gcdump_recognize(tp_cursor start)
{
    gcdump_parser p = {.in = start};
    if (tp_cursor_u32(&start) == strlen(TP_GCDUMP_SIGNATURE))
        (void)open_dump(&p);
    else
        p.in.failed = true;
    free_parser(&p);
    return !p.in.failed;
}

/* A count of items, checked against the bytes that are left before anything is allocated. */
static uint32_t read_count(gcdump_parser *p, size_t min_item_bytes)
{
    uint32_t count = tp_cursor_u32(&p->in);
    if (count <= INT32_MAX && count <= tp_cursor_left(&p->in) / min_item_bytes)
        return count;
    tp_cursor_fail(&p->in);
    return 0;
}

/* The stock tools file large instances under "NAME (Bytes > 10K)". They are one type here. */
static char *copy_type_name(const char *name, uint32_t index)
{
    if (*name == '\0')
        return tp_format(TP_HEAP_UNNAMED_PREFIX "%u]", index);
    char *copy = tp_strdup(name);
    char *size_class = strstr(copy, " (Bytes > ");
    if (size_class)
        *size_class = '\0';
    return copy;
}

static void read_types(gcdump_parser *p)
{
    uint32_t count = read_count(p, MIN_TYPE_BYTES);
    for (uint32_t i = 0; i < count && !p->in.failed; i++) {
        char *name = copy_type_name(read_string(p), i);
        int32_t default_bytes = tp_cursor_i32(&p->in);
        uint32_t type = tp_heap_graph_add_type(p->graph, name, read_string(p));
        TP_PUSH(p->types, (file_type){type, default_bytes});
        free(name);
    }
}

static int64_t read_number(tp_cursor *in)
{
    uint8_t byte = tp_cursor_u8(in);
    int64_t number = (byte & TP_VARINT_MASK) - 2 * (byte & TP_GCDUMP_NUMBER_SIGN);
    for (int length = 1; byte & TP_VARINT_MORE; length++) {
        if (length == TP_GCDUMP_NUMBER_MAX_BYTES)
            tp_cursor_fail(in);
        byte = tp_cursor_u8(in);
        number = number * (1 << TP_VARINT_BITS) + (byte & TP_VARINT_MASK);
    }
    return number;
}

static bool read_node(gcdump_parser *p, tp_cursor in, uint32_t node_count, size_t max_edges)
{
    tp_heap_graph *graph = p->graph;
    int64_t head = read_number(&in);
    if (head < 0 || (size_t)head / 2 >= p->types.count)
        return false;
    file_type type = p->types.items[head / 2];
    int64_t bytes = head & TP_GCDUMP_HAS_SIZE ? read_number(&in) : type.default_bytes;
    int64_t children = read_number(&in);
    if (bytes < 0 || children < 0 || (size_t)children > max_edges - graph->edges.count)
        return false;
    for (; children > 0; children--) {
        int64_t child = (int64_t)graph->nodes.count + read_number(&in);
        if (child < 0 || child >= node_count)
            return false;
        TP_PUSH(graph->edges, (uint32_t)child);
    }
    (void)tp_heap_graph_add_node(
        graph, (tp_heap_node){(uint64_t)bytes, type.type, (uint32_t)graph->edges.count});
    return !in.failed;
}

static void read_nodes(gcdump_parser *p)
{
    uint32_t count = read_count(p, sizeof(uint32_t));
    tp_cursor offsets = tp_cursor_split(&p->in, (uint64_t)count * sizeof(uint32_t));
    tp_cursor blob = tp_cursor_split(&p->in, read_count(p, 1));
    if (p->graph->root >= count)
        tp_cursor_fail(&p->in);
    for (uint32_t node = 0; node < count && !p->in.failed; node++) {
        tp_cursor in = blob;
        tp_cursor_skip(&in, tp_cursor_u32(&offsets));
        /* Nodes may share a description, but honest edges take a byte each. */
        if (!read_node(p, in, count, tp_cursor_left(&blob)))
            tp_cursor_fail(&p->in);
    }
}

static void read_addresses(gcdump_parser *p)
{
    uint32_t count = read_count(p, sizeof(uint64_t));
    if (count != p->graph->nodes.count) {
        tp_cursor_fail(&p->in);
        return;
    }
    TP_EXTEND(p->graph->addresses, count);
    tp_cursor_copy(&p->in, p->graph->addresses.items, count * sizeof(uint64_t));
}

static void restore_size(tp_heap_graph *graph, const char *numbers)
{
    const uint64_t max_object_bytes = UINT64_C(1) << 48;
    char *rest = NULL;
    uint64_t node = strtoull(numbers, &rest, 10);
    uint64_t bytes = strtoull(rest, NULL, 10);
    if (node >= graph->nodes.count || graph->nodes.items[node].bytes != INT32_MAX ||
        bytes <= INT32_MAX || bytes > max_object_bytes || graph->bytes > max_object_bytes)
        return;
    graph->nodes.items[node].bytes = bytes;
    graph->bytes += bytes - INT32_MAX;
}

static void read_log(gcdump_parser *p)
{
    char *log = tp_strdup(read_string(p));
    char *rest = log;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (tp_text_starts_with(line, TP_GCDUMP_LOG_DEFECT))
            tp_heap_graph_set_defect(p->graph, line + strlen(TP_GCDUMP_LOG_DEFECT));
        else if (tp_text_starts_with(line, TP_GCDUMP_LOG_SIZE))
            restore_size(p->graph, line + strlen(TP_GCDUMP_LOG_SIZE));
    }
    free(log);
}

static void read_origin(gcdump_parser *p)
{
    uint64_t ticks = tp_cursor_u64(&p->in) - TP_GCDUMP_UNIX_EPOCH_TICKS;
    if (ticks <= INT64_MAX / TP_GCDUMP_NS_PER_TICK)
        p->graph->taken_unix_ns = (int64_t)ticks * TP_GCDUMP_NS_PER_TICK;
    (void)read_string(p); /* machine */
    (void)read_string(p); /* process */
    p->graph->pid = tp_cursor_u32(&p->in);
}

/* What follows the graph. PerfView puts objects here that matter to no report; reading stops at
 * the first. */
static void read_details(gcdump_parser *p)
{
    if (accept_tag(p, TP_GCDUMP_TAG_BYTE))
        tp_cursor_skip(&p->in, 1);
    expect_tag(p, TP_GCDUMP_TAG_END);
    p->graph->pointer_bytes = tp_cursor_u8(&p->in) ? sizeof(uint64_t) : sizeof(uint32_t);
    float count_multiplier = tp_cursor_f32(&p->in);
    if (isfinite(count_multiplier) && count_multiplier > 1)
        p->graph->sampling = count_multiplier;
    (void)tp_cursor_f32(&p->in); /* the same for sizes */

    for (int optional_objects = 2; optional_objects > 0; optional_objects--) {
        if (accept_tag(p, TP_GCDUMP_TAG_BEGIN))
            return;
        expect_tag(p, TP_GCDUMP_TAG_NULL);
    }
    read_log(p);
    read_origin(p);
}

static bool read_dump(gcdump_parser *p)
{
    p->part = "header";
    object_header dump = open_dump(p);
    object_header graph = open_object(p, "MemoryGraph");
    (void)tp_cursor_u64(&p->in); /* the total size, which is added up afresh */
    p->graph->root = tp_cursor_u32(&p->in);
    if (p->in.failed || dump.min_reader > TP_GCDUMP_DUMP_VERSION ||
        graph.min_reader > TP_GCDUMP_GRAPH_VERSION)
        return false;

    p->part = "list of types";
    read_types(p);
    if (p->in.failed)
        return false;
    p->part = "list of objects";
    read_nodes(p);
    if (p->in.failed)
        return false;

    /* .NET Native dumps go on with references into Windows PDBs, in place of type names. */
    if (graph.min_reader > 0)
        return true;
    read_addresses(p);
    if (dump.version >= FIRST_VERSION_WITH_MULTIPLIERS)
        read_details(p);
    if (p->in.failed)
        tp_heap_graph_set_defect(p->graph, "the end of the file is missing or damaged");
    return true;
}

tp_heap_graph *tp_gcdump_read(tp_cursor file, const char *name, tp_error *error)
{
    gcdump_parser p = {.in = file, .graph = tp_heap_graph_new()};
    if (!read_dump(&p)) {
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s: the %s of this .gcdump is cut short, damaged or of a later version. Copy "
                     "the file again, or take a new snapshot with `tracepipe heap collect`.",
                     name, p.part);
        tp_heap_graph_free(p.graph);
        p.graph = NULL;
    }
    free_parser(&p);
    return p.graph;
}
