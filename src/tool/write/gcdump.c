#include "tool/write/gcdump.h"

#include "common/utf.h"
#include "tool/model/gcdump_format.h"

#include <inttypes.h>

enum {
    FLUSH_BYTES = 1 << 16,
    FIRST_FILE_TYPE = 1 /* 0 is UNDEFINED */
};

typedef struct writer {
    const tp_heap_graph *graph;
    int32_t *default_bytes; /* by type */
    FILE *out;
    tp_buffer pending;
    uint64_t flushed;
} writer;

static uint64_t position(const writer *w)
{
    return w->flushed + w->pending.size;
}

static inline void flush_over(writer *w, size_t threshold)
{
    if (w->pending.failed)
        tp_out_of_memory();
    if (w->pending.size <= threshold)
        return;
    w->flushed += fwrite(w->pending.bytes, 1, w->pending.size, w->out);
    tp_buffer_clear(&w->pending);
}

static void put_directly(writer *w, const void *bytes, size_t size)
{
    flush_over(w, 0);
    if (size > 0)
        w->flushed += fwrite(bytes, 1, size, w->out);
}

/* Each UTF-16 unit, a surrogate too, is spelled as UTF-8 would spell a character of that number. */
static void put_string(tp_buffer *out, const char *text)
{
    tp_buffer units = {0};
    tp_utf8_to_utf16(&units, text, strlen(text));
    tp_buffer_u32(out, (uint32_t)(units.size / sizeof(uint16_t)));
    for (tp_cursor in = tp_buffer_cursor(&units); tp_cursor_left(&in) > 0;)
        tp_utf8_put(out, tp_cursor_u16(&in));
    tp_buffer_free(&units);
}

static void put_optional_string(tp_buffer *out, const char *text)
{
    if (*text)
        put_string(out, text);
    else
        tp_buffer_u32(out, (uint32_t)TP_GCDUMP_NULL_STRING);
}

static void open_object(tp_buffer *out, const char *type, uint32_t version, uint32_t min_reader)
{
    const uint8_t tags[] = {TP_GCDUMP_TAG_BEGIN, TP_GCDUMP_TAG_BEGIN, TP_GCDUMP_TAG_NULL};
    tp_buffer_put(out, tags, sizeof tags);
    tp_buffer_u32(out, version);
    tp_buffer_u32(out, min_reader);
    put_string(out, type);
    tp_buffer_u8(out, TP_GCDUMP_TAG_END);
}

static int32_t file_bytes(const tp_heap_node *node)
{
    return (int32_t)TP_MIN(node->bytes, INT32_MAX);
}

/* The mean, because dotnet-gcdump shows this as the size of every instance. */
static int32_t *find_default_sizes(const tp_heap_graph *graph)
{
    struct {
        int64_t count;
        int64_t bytes;
    } *sums = tp_alloc(graph->types.count, sizeof *sums);
    TP_EACH (node, graph->nodes) {
        sums[node->type].count++;
        sums[node->type].bytes += file_bytes(node);
    }
    int32_t *means = tp_alloc(graph->types.count, sizeof *means);
    for (size_t type = 0; type < graph->types.count; type++)
        means[type] = (int32_t)(sums[type].bytes / TP_MAX(sums[type].count, 1));
    free(sums);
    return means;
}

static void put_types(writer *w)
{
    tp_buffer_u32(&w->pending, (uint32_t)w->graph->types.count + FIRST_FILE_TYPE);
    put_string(&w->pending, "UNDEFINED");
    tp_buffer_u32(&w->pending, 0);
    put_optional_string(&w->pending, "");
    for (size_t type = 0; type < w->graph->types.count; type++) {
        put_string(&w->pending, w->graph->types.items[type].name);
        tp_buffer_u32(&w->pending, (uint32_t)w->default_bytes[type]);
        put_optional_string(&w->pending, w->graph->types.items[type].module);
        flush_over(w, FLUSH_BYTES);
    }
}

/* Stores 8 bytes whatever the length, since a branch on that would often be mispredicted. Returns
 * the end of the number. */
static inline uint8_t *put_number(uint8_t *out, int64_t number)
{
    const uint64_t more_in_all_but_last = 0x8080808000;
    unsigned bits = 64 - (unsigned)__builtin_clrsbll(number);
    unsigned length = (bits + TP_VARINT_BITS - 1) / TP_VARINT_BITS;
    uint64_t groups = more_in_all_but_last;
#pragma GCC unroll 5
    for (unsigned group = 0; group < TP_GCDUMP_NUMBER_MAX_BYTES; group++)
        groups |= (uint64_t)number << group & (uint64_t)TP_VARINT_MASK << 8 * group;
    groups = __builtin_bswap64(groups << (64 - 8 * length));
    memcpy(out, &groups, sizeof groups);
    return out + length;
}

static void put_node(const writer *w, tp_buffer *blob, uint32_t index)
{
    const size_t numbers_before_edges = 3;
    const tp_heap_node node = w->graph->nodes.items[index];
    const uint32_t *edges = w->graph->edges.items;
    uint32_t begin = tp_heap_edges_begin(w->graph, index);
    if (!tp_buffer_reserve(blob,
                           (numbers_before_edges + node.edges_end - begin) * sizeof(uint64_t)))
        tp_out_of_memory();

    bool has_size = file_bytes(&node) != w->default_bytes[node.type];
    uint8_t *out =
        put_number(blob->bytes + blob->size, ((int64_t)node.type + FIRST_FILE_TYPE) * 2 + has_size);
    if (has_size)
        out = put_number(out, file_bytes(&node));
    out = put_number(out, node.edges_end - begin);
    for (uint32_t edge = begin; edge < node.edges_end; edge++)
        out = put_number(out, (int64_t)edges[edge] - index);
    blob->size = (size_t)(out - blob->bytes);
}

/* Each node's offset into the blob, and then the blob. */
static bool put_nodes(writer *w)
{
    tp_buffer blob = {0};
    tp_buffer_u32(&w->pending, (uint32_t)w->graph->nodes.count);
    for (uint32_t node = 0; node < w->graph->nodes.count && blob.size <= INT32_MAX; node++) {
        tp_buffer_u32(&w->pending, (uint32_t)blob.size);
        put_node(w, &blob, node);
        flush_over(w, FLUSH_BYTES);
    }
    bool fits = blob.size <= INT32_MAX;
    if (fits) {
        tp_buffer_u32(&w->pending, (uint32_t)blob.size);
        put_directly(w, blob.bytes, blob.size);
    }
    tp_buffer_free(&blob);
    return fits;
}

static void put_addresses(writer *w)
{
    const tp_heap_graph *graph = w->graph;
    tp_buffer_u32(&w->pending, (uint32_t)graph->nodes.count);
    put_directly(w, graph->addresses.items, graph->addresses.count * sizeof(uint64_t));
    tp_buffer_zeros(&w->pending, (graph->nodes.count - graph->addresses.count) * sizeof(uint64_t));
}

static void put_log(tp_buffer *out, const tp_heap_graph *graph)
{
    tp_buffer log = {0};
    if (graph->defect)
        tp_buffer_printf(&log, TP_GCDUMP_LOG_DEFECT "%s\n", graph->defect);
    for (size_t node = 0; node < graph->nodes.count; node++)
        if (graph->nodes.items[node].bytes > INT32_MAX)
            tp_buffer_printf(&log, TP_GCDUMP_LOG_SIZE "%zu %" PRIu64 "\n", node,
                             graph->nodes.items[node].bytes);
    put_optional_string(out, tp_buffer_cstring(&log));
    tp_buffer_free(&log);
}

static void put_details(tp_buffer *out, const tp_heap_graph *graph)
{
    uint8_t is_64_bit = graph->pointer_bytes == sizeof(uint64_t);
    const uint8_t end_of_graph[] = {TP_GCDUMP_TAG_BYTE, is_64_bit, TP_GCDUMP_TAG_END, is_64_bit};
    tp_buffer_put(out, end_of_graph, sizeof end_of_graph);
    tp_buffer_f32(out, (float)graph->sampling); /* of counts */
    tp_buffer_f32(out, (float)graph->sampling); /* of sizes */
    tp_buffer_u8(out, TP_GCDUMP_TAG_NULL);      /* JavaScript heap */
    tp_buffer_u8(out, TP_GCDUMP_TAG_NULL);      /* segments */
    put_log(out, graph);
    int64_t ticks = graph->taken_unix_ns / TP_GCDUMP_NS_PER_TICK + TP_GCDUMP_UNIX_EPOCH_TICKS;
    tp_buffer_u64(out, graph->taken_unix_ns > 0 ? (uint64_t)ticks : 0);
    put_optional_string(out, ""); /* machine */
    put_optional_string(out, ""); /* process */
    tp_buffer_u32(out, graph->pid);
    tp_buffer_u64(out, 0); /* committed memory */
    tp_buffer_u64(out, 0); /* working set */
    tp_buffer_u32(out, 0); /* multipliers by type */
}

/* The absent interop data can be skipped by way of forward reference 0, which the trailer lists. */
static void put_ending(writer *w)
{
    tp_buffer *out = &w->pending;
    tp_buffer_u8(out, TP_GCDUMP_TAG_SKIPPABLE);
    tp_buffer_u32(out, 0);
    tp_buffer_u8(out, TP_GCDUMP_TAG_NULL);
    uint32_t after_interop = (uint32_t)position(w);
    tp_buffer_u8(out, TP_GCDUMP_TAG_STRING);
    put_string(out, "tracepipe");
    tp_buffer_u8(out, TP_GCDUMP_TAG_END); /* of the dump */
    tp_buffer_u8(out, TP_GCDUMP_TAG_END); /* of the stream */

    uint32_t references = (uint32_t)position(w);
    tp_buffer_u32(out, 1);
    tp_buffer_u32(out, after_interop);
    uint32_t trailer = (uint32_t)position(w);
    tp_buffer_u32(out, references);
    tp_buffer_u32(out, trailer);
}

bool tp_gcdump_write(const tp_heap_graph *graph, FILE *out, tp_error *error)
{
    writer w = {.graph = graph, .default_bytes = find_default_sizes(graph), .out = out};
    put_string(&w.pending, TP_GCDUMP_SIGNATURE);
    open_object(&w.pending, TP_GCDUMP_DUMP_TYPE, TP_GCDUMP_DUMP_VERSION, TP_GCDUMP_DUMP_MIN_READER);
    open_object(&w.pending, TP_GCDUMP_GRAPH_TYPE, TP_GCDUMP_GRAPH_VERSION, 0);
    tp_buffer_u64(&w.pending, graph->bytes);
    tp_buffer_u32(&w.pending, graph->root);
    put_types(&w);
    bool fits = put_nodes(&w);
    if (fits) {
        put_addresses(&w);
        put_details(&w.pending, graph);
        put_ending(&w);
        flush_over(&w, 0);
    }
    free(w.default_bytes);
    tp_buffer_free(&w.pending);
    return fits ||
           tp_fail(error, TP_EXIT_FAILED,
                   "the heap is too large for a .gcdump, whose object list ends at 2 GiB. "
                   "Record it with `tracepipe collect --providers "
                   "Microsoft-Windows-DotNETRuntime:0x1980001:5`; the heap verbs read that.");
}
