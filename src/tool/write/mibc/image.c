/* ECMA-335, partition II: sections 22 (tables), 24 (metadata) and 25 (the PE file). */
#include "tool/write/mibc/image.h"

#include "common/utf.h"
#include "tool/model/mibc_format.h"
#include "tool/symbols/signature.h"

#include <xxhash.h>

enum {
    WORD_BYTES = 4,
    NARROW_BITS = 16,
    ALL_HEAPS_WIDE = 0x07,
    STRING_TOKEN = 0x70000000,
    PUBLIC_STATIC = 0x16,
    FAT_HEADER_WORDS = 0x3000,
    MAX_STACK = 8,
    SHA1 = 0x8004,
    METADATA_MAGIC = 0x424A5342, /* "BSJB" */

    FILE_ALIGNMENT = 0x200, /* the headers take one such unit */
    SECTION_RVA = 0x2000,   /* which is also the alignment of sections */
    CLI_HEADER_BYTES = 72,
    BODIES_RVA = SECTION_RVA + CLI_HEADER_BYTES,
};

/* A column is a constant or heap index of some width, or a token to be written as a coded index. */
typedef enum column {
    END,
    U16,
    U32,
    SCOPE,
    TYPE,
    PARENT,
    METHOD,
    METHOD_ROW,
} column;

static const column COLUMNS[TP_MD_METHOD_SPEC + 1][TP_MD_MAX_COLUMNS] = {
    [TP_MD_MODULE] = {U16, U32, U32, U32, U32},
    [TP_MD_TYPE_REF] = {SCOPE, U32, U32},
    [TP_MD_TYPE_DEF] = {U32, U32, U32, TYPE, U16, METHOD_ROW},
    [TP_MD_METHOD_DEF] = {U32, U16, U16, U32, U32, U16},
    [TP_MD_MEMBER_REF] = {PARENT, U32, U32},
    [TP_MD_TYPE_SPEC] = {U32},
    [TP_MD_ASSEMBLY] = {U32, U16, U16, U16, U16, U32, U32, U32, U32},
    [TP_MD_ASSEMBLY_REF] = {U16, U16, U16, U16, U32, U32, U32, U32, U32},
    [TP_MD_METHOD_SPEC] = {METHOD, U32},
};

/* The tables by tag. Those that never grow here stand as TP_MD_MODULE, which is 0. */
static const struct coding {
    unsigned tag_bits;
    tp_md_table tables[5];
} CODINGS[] = {
    [SCOPE] = {2, {[2] = TP_MD_ASSEMBLY_REF, [3] = TP_MD_TYPE_REF}},
    [TYPE] = {2, {[1] = TP_MD_TYPE_REF, [2] = TP_MD_TYPE_SPEC}},
    [PARENT] = {3, {[1] = TP_MD_TYPE_REF, [3] = TP_MD_METHOD_DEF, [4] = TP_MD_TYPE_SPEC}},
    [METHOD] = {1, {TP_MD_METHOD_DEF, TP_MD_MEMBER_REF}},
    [METHOD_ROW] = {0, {TP_MD_METHOD_DEF}},
};

typedef struct metadata_row {
    uint32_t cells[TP_MD_MAX_COLUMNS];
} metadata_row;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void align(tp_buffer *out, size_t unit)
{
    tp_buffer_zeros(out, round_up(out->size, unit) - out->size);
}

static void free_heap(tp_image_heap *heap)
{
    tp_intern_free(&heap->entries);
    TP_VEC_FREE(heap->offsets);
    tp_buffer_free(&heap->bytes);
}

void tp_image_free(tp_image *image)
{
    for (size_t table = 0; table < TP_COUNT_OF(image->rows); table++)
        tp_intern_free(&image->rows[table]);
    free_heap(&image->strings);
    free_heap(&image->user_strings);
    free_heap(&image->blobs);
    tp_buffer_free(&image->bodies);
}

static uint32_t add_to_heap(tp_image_heap *heap, tp_cursor entry, bool with_size)
{
    size_t size = tp_cursor_left(&entry);
    uint32_t id = tp_intern(&heap->entries, entry.at, size);
    if (id == heap->offsets.count) {
        if (id == 0)
            tp_buffer_u8(&heap->bytes, 0); /* every heap starts with an empty entry */
        TP_PUSH(heap->offsets, (uint32_t)heap->bytes.size);
        if (with_size)
            tp_signature_put_unsigned(&heap->bytes, (uint32_t)size);
        tp_buffer_put(&heap->bytes, entry.at, size);
    }
    return heap->offsets.items[id];
}

static uint32_t string(tp_image *image, const char *text)
{
    return *text ? add_to_heap(&image->strings, tp_cursor_over(text, strlen(text) + 1), false) : 0;
}

static uint32_t blob(tp_image *image, tp_cursor bytes)
{
    return add_to_heap(&image->blobs, bytes, true);
}

static uint32_t add_row(tp_image *image, tp_md_table table, metadata_row cells)
{
    return tp_token(table, tp_intern(&image->rows[table], &cells, sizeof cells) + 1);
}

uint32_t tp_image_assembly(tp_image *image, const char *name)
{
    return add_row(image, TP_MD_ASSEMBLY_REF,
                   (metadata_row){{[TP_MD_ASSEMBLY_REF_NAME] = string(image, name)}});
}

uint32_t tp_image_type(tp_image *image, uint32_t scope, const char *space, const char *name)
{
    uint32_t space_index = string(image, space);
    return add_row(image, TP_MD_TYPE_REF,
                   (metadata_row){{scope, string(image, name), space_index}});
}

uint32_t tp_image_type_spec(tp_image *image, tp_cursor signature)
{
    return add_row(image, TP_MD_TYPE_SPEC, (metadata_row){{blob(image, signature)}});
}

uint32_t tp_image_member(tp_image *image, uint32_t type, const char *name, tp_cursor signature)
{
    return add_row(image, TP_MD_MEMBER_REF,
                   (metadata_row){{type, string(image, name), blob(image, signature)}});
}

uint32_t tp_image_method_spec(tp_image *image, uint32_t member, tp_cursor signature)
{
    return add_row(image, TP_MD_METHOD_SPEC, (metadata_row){{member, blob(image, signature)}});
}

uint32_t tp_image_string(tp_image *image, const char *text)
{
    tp_buffer entry = {0};
    tp_utf8_to_utf16(&entry, text, strlen(text));
    tp_buffer_u8(&entry, entry.size != strlen(text) * sizeof(uint16_t)); /* beyond ASCII */
    uint32_t offset = add_to_heap(&image->user_strings, tp_buffer_cursor(&entry), true);
    tp_buffer_free(&entry);
    return STRING_TOKEN | offset;
}

uint32_t tp_image_global_method(tp_image *image, const char *name, tp_cursor code)
{
    static const uint8_t returns_void[] = {0, 0, 1};
    tp_buffer *out = &image->bodies;
    uint32_t rva = BODIES_RVA + (uint32_t)out->size;
    tp_buffer_u16(out, FAT_HEADER_WORDS | TP_IL_FAT);
    tp_buffer_u16(out, MAX_STACK);
    tp_buffer_u32(out, (uint32_t)tp_cursor_left(&code));
    tp_buffer_u32(out, 0); /* no locals */
    tp_buffer_put(out, code.at, tp_cursor_left(&code));
    align(out, WORD_BYTES);
    uint32_t signature = blob(image, tp_cursor_over(returns_void, sizeof returns_void));
    return add_row(image, TP_MD_METHOD_DEF,
                   (metadata_row){{rva, 0, PUBLIC_STATIC, string(image, name), signature, 1}});
}

static void put_cell(const tp_image *image, column kind, uint32_t value, tp_buffer *out)
{
    bool wide = kind == U32;
    if (kind >= SCOPE) {
        const struct coding *coding = &CODINGS[kind];
        uint32_t token = value;
        for (uint32_t tag = 0; tag < TP_COUNT_OF(coding->tables); tag++) {
            tp_md_table table = coding->tables[tag];
            wide |= image->rows[table].entries.count >> (NARROW_BITS - coding->tag_bits) != 0;
            if (token && table == tp_token_table(token))
                value = tp_token_row(token) << coding->tag_bits | tag;
        }
    }
    tp_buffer_put(out, &value, wide ? sizeof(uint32_t) : sizeof(uint16_t));
}

static void put_tables(const tp_image *image, tp_buffer *out)
{
    static const uint8_t start[] = {0, 0, 0, 0, 2, 0, ALL_HEAPS_WIDE, 1}; /* version 2.0 */
    uint64_t present = 0;
    for (size_t table = 0; table < TP_COUNT_OF(image->rows); table++)
        present |= (uint64_t)(image->rows[table].entries.count > 0) << table;
    tp_buffer_put(out, start, sizeof start);
    tp_buffer_u64(out, present);
    tp_buffer_u64(out, 0); /* which are sorted */
    for (size_t table = 0; table < TP_COUNT_OF(image->rows); table++)
        if (present >> table & 1)
            tp_buffer_u32(out, (uint32_t)image->rows[table].entries.count);
    for (size_t table = 0; table < TP_COUNT_OF(image->rows); table++)
        TP_EACH (entry, image->rows[table].entries)
            for (size_t i = 0; i < TP_MD_MAX_COLUMNS && COLUMNS[table][i] != END; i++)
                put_cell(image, COLUMNS[table][i], ((const metadata_row *)entry->bytes)->cells[i],
                         out);
}

static void put_metadata(tp_image *image, tp_buffer *out)
{
    static const char version[12] = "v4.0.30319";
    tp_buffer tables = {0};
    put_tables(image, &tables);
    /* The module's id comes from its contents, so that the same input gives the same file. */
    uint64_t module_id[] = {XXH64(tables.bytes, tables.size, 0),
                            XXH64(image->bodies.bytes, image->bodies.size, 0)};
    const struct {
        const char *name;
        tp_cursor bytes;
    } streams[] = {{"#~", tp_buffer_cursor(&tables)},
                   {"#Strings", tp_buffer_cursor(&image->strings.bytes)},
                   {"#US", tp_buffer_cursor(&image->user_strings.bytes)},
                   {"#GUID", tp_cursor_over(module_id, sizeof module_id)},
                   {"#Blob", tp_buffer_cursor(&image->blobs.bytes)}};

    tp_buffer_u32(out, METADATA_MAGIC);
    tp_buffer_put(out, (const uint16_t[]){1, 1, 0, 0}, sizeof(uint64_t)); /* version 1.1 */
    tp_buffer_u32(out, sizeof version);
    tp_buffer_put(out, version, sizeof version);
    tp_buffer_u16(out, 0);
    tp_buffer_u16(out, TP_COUNT_OF(streams));
    size_t places[TP_COUNT_OF(streams)];
    for (size_t i = 0; i < TP_COUNT_OF(streams); i++) {
        places[i] = out->size;
        tp_buffer_u64(out, 0);
        tp_buffer_put(out, streams[i].name, strlen(streams[i].name) + 1);
        align(out, WORD_BYTES);
    }
    for (size_t i = 0; i < TP_COUNT_OF(streams); i++) {
        size_t size = tp_cursor_left(&streams[i].bytes);
        uint32_t place[] = {(uint32_t)out->size, (uint32_t)round_up(size, WORD_BYTES)};
        tp_buffer_patch(out, places[i], place, sizeof place);
        tp_buffer_put(out, streams[i].bytes.at, size);
        align(out, WORD_BYTES);
    }
    out->failed |= tables.failed || image->strings.bytes.failed ||
                   image->user_strings.bytes.failed || image->blobs.bytes.failed;
    tp_buffer_free(&tables);
}

/* A 32-bit library with one section, which holds the CLI header, the bodies and the metadata. */
static void put_headers(uint32_t bodies_bytes, uint32_t metadata_bytes, tp_buffer *out)
{
    enum {
        PE = 0x80,
        OPTIONAL = PE + 24,
        OPTIONAL_BYTES = 224,
        SECTION = OPTIONAL + OPTIONAL_BYTES,
        CLI = FILE_ALIGNMENT
    };
    uint32_t used = CLI_HEADER_BYTES + bodies_bytes + metadata_bytes;
    uint32_t stored = (uint32_t)round_up(used, FILE_ALIGNMENT);
    const struct {
        uint32_t offset;
        uint32_t value;
    } words[] = {
        {0, 0x5A4D},                              /* "MZ" */
        {0x3C, PE},                               /* where the PE header is */
        {PE, 0x4550},                             /* "PE" */
        {PE + 4, 0x14C | 1 << 16},                /* x86, which means any; one section */
        {PE + 20, OPTIONAL_BYTES | 0x2022 << 16}, /* an executable image, and a library */
        {OPTIONAL, 0x10B},                        /* 32-bit */
        {OPTIONAL + 4, stored},                   /* size of code */
        {OPTIONAL + 20, SECTION_RVA},             /* base of code */
        {OPTIONAL + 28, 0x10000000},              /* image base */
        {OPTIONAL + 32, SECTION_RVA},             /* section alignment */
        {OPTIONAL + 36, FILE_ALIGNMENT},
        {OPTIONAL + 40, 4}, /* system version */
        {OPTIONAL + 48, 4}, /* subsystem version */
        {OPTIONAL + 56, SECTION_RVA + (uint32_t)round_up(used, SECTION_RVA)}, /* size of image */
        {OPTIONAL + 60, FILE_ALIGNMENT},                                      /* size of headers */
        {OPTIONAL + 68, 3},            /* console subsystem */
        {OPTIONAL + 92, 16},           /* number of directories */
        {OPTIONAL + 208, SECTION_RVA}, /* the CLI directory */
        {OPTIONAL + 212, CLI_HEADER_BYTES},
        {SECTION, 0x7865742E}, /* ".tex" */
        {SECTION + 4, 't'},
        {SECTION + 8, used},
        {SECTION + 12, SECTION_RVA},
        {SECTION + 16, stored},
        {SECTION + 20, FILE_ALIGNMENT},
        {SECTION + 36, 0x60000020}, /* readable code */
        {CLI, CLI_HEADER_BYTES},
        {CLI + 4, 2 | 5 << 16}, /* runtime version 2.5 */
        {CLI + 8, BODIES_RVA + bodies_bytes},
        {CLI + 12, metadata_bytes},
        {CLI + 16, 1}, /* IL only */
    };
    tp_buffer_zeros(out, CLI + CLI_HEADER_BYTES);
    for (size_t i = 0; i < TP_COUNT_OF(words); i++)
        tp_buffer_patch(out, words[i].offset, &words[i].value, sizeof(uint32_t));
}

void tp_image_finish(tp_image *image, const char *name, tp_buffer *out)
{
    add_row(image, TP_MD_MODULE, (metadata_row){{0, string(image, name), 1}});
    add_row(image, TP_MD_ASSEMBLY,
            (metadata_row){{SHA1, [TP_MD_ASSEMBLY_NAME] = string(image, name)}});
    add_row(image, TP_MD_TYPE_DEF,
            (metadata_row){{0, string(image, "<Module>"), 0, 0, 1, tp_token(TP_MD_METHOD_DEF, 1)}});
    tp_buffer metadata = {0};
    put_metadata(image, &metadata);
    put_headers((uint32_t)image->bodies.size, (uint32_t)metadata.size, out);
    tp_buffer_put(out, image->bodies.bytes, image->bodies.size);
    tp_buffer_put(out, metadata.bytes, metadata.size);
    align(out, FILE_ALIGNMENT);
    if (out->failed || metadata.failed || image->bodies.failed)
        tp_out_of_memory();
    tp_buffer_free(&metadata);
}
