#include "tool/symbols/precompiled_maps.h"

enum {
    FIRST_PACKED_VERSION = 16, /* .NET 10 */
    LAST_KNOWN_VERSION = 16,
    PACKED_FLAG_BITS = 2,
    MAX_FIELD_BITS = 32,
    IL_BIAS = 3, /* makes the special offsets positive */
    MAX_ROWS = 1 << 20,

    NIBBLE_BITS = 4,
    NIBBLE_VALUE_BITS = 3,
    NIBBLE_MORE = 8,

    METHOD_ALIGNMENT = 16,
    PAGE_BYTES = 4096,
};

/* Low bits come first. */
typedef struct bit_reader {
    tp_cursor bytes;
    uint64_t bits;
    unsigned count;
} bit_reader;

static uint32_t read_bits(bit_reader *reader, unsigned count)
{
    for (; reader->count < count; reader->count += 8)
        reader->bits |= (uint64_t)tp_cursor_u8(&reader->bytes) << reader->count;
    uint32_t value = (uint32_t)(reader->bits & ((UINT64_C(1) << count) - 1));
    reader->bits >>= count;
    reader->count -= count;
    return value;
}

static uint32_t read_nibbles(bit_reader *reader)
{
    uint32_t value = 0;
    for (uint32_t nibble = NIBBLE_MORE; nibble & NIBBLE_MORE;) {
        nibble = read_bits(reader, NIBBLE_BITS);
        value = value << NIBBLE_VALUE_BITS | (nibble & ~(uint32_t)NIBBLE_MORE);
    }
    return value;
}

static void read_nibble_rows(bit_reader *reader, uint32_t count, tp_il_body *body)
{
    for (uint32_t native_offset = 0; count > 0 && !reader->bytes.failed; count--) {
        native_offset += read_nibbles(reader);
        tp_il_body_add(body, native_offset, (int32_t)(read_nibbles(reader) - IL_BIAS));
        (void)read_nibbles(reader); /* flags */
    }
}

static void read_packed_rows(bit_reader *reader, uint32_t count, tp_il_body *body)
{
    uint32_t native_bits = read_nibbles(reader) + 1;
    uint32_t il_bits = read_nibbles(reader) + 1;
    *reader = (bit_reader){.bytes = reader->bytes};
    if (native_bits > MAX_FIELD_BITS || il_bits > MAX_FIELD_BITS)
        tp_cursor_fail(&reader->bytes);
    for (uint32_t native_offset = 0; count > 0 && !reader->bytes.failed; count--) {
        (void)read_bits(reader, PACKED_FLAG_BITS);
        native_offset += read_bits(reader, native_bits);
        tp_il_body_add(body, native_offset, (int32_t)(read_bits(reader, il_bits) - IL_BIAS));
    }
}

bool tp_precompiled_bounds_read(tp_cursor info, uint16_t version, tp_il_body *body)
{
    bit_reader sizes = {.bytes = info};
    uint32_t bounds_bytes = read_nibbles(&sizes);
    (void)read_nibbles(&sizes); /* of the variables */
    bit_reader reader = {.bytes = tp_cursor_split(&sizes.bytes, bounds_bytes)};
    uint32_t count = read_nibbles(&reader);
    if (version > LAST_KNOWN_VERSION || count > MAX_ROWS)
        return false;
    if (version < FIRST_PACKED_VERSION)
        read_nibble_rows(&reader, count, body);
    else
        read_packed_rows(&reader, count, body);
    if (reader.bytes.failed)
        body->plain.count = 0;
    tp_il_body_finish(body);
    return !reader.bytes.failed;
}

typedef struct listed_method {
    uint32_t row;
    uint32_t token;
    const char *arguments;
    uint32_t next; /* with the same name, plus 1 */
} listed_method;

struct tp_precompiled_maps {
    tp_precompiled image;
    tp_intern_table strings;
    tp_map by_name; /* from an id in `strings` to an index in `methods`, plus 1 */
    TP_VEC(listed_method) methods;
};

static void list_method(tp_precompiled_maps *maps, uint32_t row, tp_method_text *text)
{
    tp_buffer_printf(&text->type, ".%s", text->name);
    const char *arguments = strchr(tp_buffer_cstring(&text->signature), '(');
    arguments = tp_intern_string(&maps->strings, arguments ? arguments : "");
    uint64_t *first =
        tp_map_at(&maps->by_name, tp_intern_text(&maps->strings, tp_buffer_cstring(&text->type)));
    TP_PUSH(maps->methods, (listed_method){row, text->token, arguments, (uint32_t)*first});
    *first = maps->methods.count;
}

tp_precompiled_maps *tp_precompiled_maps_new(const tp_assembly *file, const tp_metadata *module,
                                             const tp_assembly_source *source)
{
    tp_precompiled_maps *maps = tp_alloc(1, sizeof *maps);
    tp_precompiled_open(&maps->image, file);
    tp_precompiled_index(&maps->image);
    tp_method_text text = {0};
    for (uint32_t row = 0; row < maps->image.row_count; row++)
        if (tp_precompiled_describe(&maps->image, row, source, &text) && text.module == module &&
            tp_token_table(text.token) == TP_MD_METHOD_DEF)
            list_method(maps, row, &text);
    tp_buffer_free(&text.type);
    tp_buffer_free(&text.signature);
    return maps;
}

void tp_precompiled_maps_free(tp_precompiled_maps *maps)
{
    if (!maps)
        return;
    tp_precompiled_close(&maps->image);
    tp_intern_free(&maps->strings);
    tp_map_free(&maps->by_name);
    TP_VEC_FREE(maps->methods);
    free(maps);
}

/* A function that could be the traced code. */
typedef struct function_match {
    const listed_method *method;
    uint32_t offset;
    int score; /* 0 if there is none */
    bool is_tied;
} function_match;

static bool has_size(tp_precompiled_extent extent, uint32_t start, uint64_t size)
{
    uint32_t length = extent.end - start;
    return extent.is_exact ? length == size : length - size < METHOD_ALIGNMENT;
}

/* An image is loaded at the start of a page, unless it is inside a single-file app. */
static void consider(function_match *best, const listed_method *method, uint32_t method_start,
                     uint32_t start, const tp_code *code)
{
    int score = 1 + 2 * (strcmp(method->arguments, code->arguments) == 0) +
                (start % PAGE_BYTES == code->start % PAGE_BYTES);
    if (score == best->score)
        best->is_tied = true;
    else if (score > best->score)
        *best = (function_match){method, start - method_start, score, false};
}

/* The runtime gives a method's size with its handlers, or none. Our sampler gives each part's. */
static void consider_method(const tp_precompiled *image, const listed_method *method,
                            const tp_code *code, function_match *best)
{
    tp_precompiled_extent part = tp_precompiled_extent_of(image, method->row);
    uint32_t start = part.start;
    bool fits = code->size == 0 || has_size(part, start, code->size);
    for (uint32_t row = method->row + 1;
         row < image->row_count && !tp_precompiled_starts_method(image, row); row++) {
        part = tp_precompiled_extent_of(image, row);
        fits |= has_size(part, start, code->size);
        if (has_size(part, part.start, code->size))
            consider(best, method, start, part.start, code);
    }
    if (fits)
        consider(best, method, start, start, code);
}

bool tp_precompiled_maps_find(const tp_precompiled_maps *maps, const tp_code *code,
                              tp_precompiled_match *match, tp_il_body *body)
{
    uint32_t name;
    if (!tp_intern_find(&maps->strings, code->name, strlen(code->name), &name))
        return false;
    function_match best = {0};
    for (uint64_t next = tp_map_get(&maps->by_name, name); next != 0;
         next = maps->methods.items[next - 1].next)
        consider_method(&maps->image, &maps->methods.items[next - 1], code, &best);
    if (!best.method || best.is_tied)
        return false;
    *match = (tp_precompiled_match){best.method->token, best.offset};
    return tp_precompiled_bounds_read(tp_precompiled_debug_info(&maps->image, best.method->row),
                                      maps->image.version, body);
}
