#include "tool/symbols/metadata.h"

#include "tool/model/event.h"

enum {
    ROOT_SIGNATURE = 0x424A5342, /* "BSJB" */
    ROOT_VERSION_BYTES = 8,
    STREAM_NAME_ALIGNMENT = 4,
    TABLES_VERSION_BYTES = 6,

    WIDE_STRINGS = 0x01,
    WIDE_GUIDS = 0x02,
    WIDE_BLOBS = 0x04,
    EXTRA_HEADER_WORD = 0x40,

    NARROW_BYTES = 2,
    NARROW_BITS = 16,
    WIDE_BYTES = 4,
    MAX_TYPE_NESTING = 64,
};

/* What a column holds. END closes a row, and INDEX(table) points into that table. */
enum {
    END,
    U16,
    U32,
    STRING,
    GUID,
    BLOB,

    FIRST_CODED,
    TYPE_DEF_OR_REF = FIRST_CODED,
    HAS_CONSTANT,
    HAS_CUSTOM_ATTRIBUTE,
    HAS_FIELD_MARSHAL,
    HAS_DECL_SECURITY,
    MEMBER_REF_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    MEMBER_FORWARDED,
    IMPLEMENTATION,
    CUSTOM_ATTRIBUTE_TYPE,
    RESOLUTION_SCOPE,
    TYPE_OR_METHOD_DEF,
    HAS_CUSTOM_DEBUG_INFO,

    FIRST_INDEX,
};
#define INDEX(table) (FIRST_INDEX + TP_MD_##table)

static const uint8_t columns[TP_MD_TABLE_COUNT][TP_MD_MAX_COLUMNS] = {
    [TP_MD_MODULE] = {U16, STRING, GUID, GUID, GUID},
    [TP_MD_TYPE_REF] = {RESOLUTION_SCOPE, STRING, STRING},
    [TP_MD_TYPE_DEF] = {U32, STRING, STRING, TYPE_DEF_OR_REF, INDEX(FIELD), INDEX(METHOD_DEF)},
    [TP_MD_FIELD] = {U16, STRING, BLOB},
    [TP_MD_METHOD_DEF] = {U32, U16, U16, STRING, BLOB, INDEX(PARAM)},
    [TP_MD_PARAM] = {U16, U16, STRING},
    [TP_MD_INTERFACE_IMPL] = {INDEX(TYPE_DEF), TYPE_DEF_OR_REF},
    [TP_MD_MEMBER_REF] = {MEMBER_REF_PARENT, STRING, BLOB},
    [TP_MD_CONSTANT] = {U16, HAS_CONSTANT, BLOB},
    [TP_MD_CUSTOM_ATTRIBUTE] = {HAS_CUSTOM_ATTRIBUTE, CUSTOM_ATTRIBUTE_TYPE, BLOB},
    [TP_MD_FIELD_MARSHAL] = {HAS_FIELD_MARSHAL, BLOB},
    [TP_MD_DECL_SECURITY] = {U16, HAS_DECL_SECURITY, BLOB},
    [TP_MD_CLASS_LAYOUT] = {U16, U32, INDEX(TYPE_DEF)},
    [TP_MD_FIELD_LAYOUT] = {U32, INDEX(FIELD)},
    [TP_MD_STAND_ALONE_SIG] = {BLOB},
    [TP_MD_EVENT_MAP] = {INDEX(TYPE_DEF), INDEX(EVENT)},
    [TP_MD_EVENT] = {U16, STRING, TYPE_DEF_OR_REF},
    [TP_MD_PROPERTY_MAP] = {INDEX(TYPE_DEF), INDEX(PROPERTY)},
    [TP_MD_PROPERTY] = {U16, STRING, BLOB},
    [TP_MD_METHOD_SEMANTICS] = {U16, INDEX(METHOD_DEF), HAS_SEMANTICS},
    [TP_MD_METHOD_IMPL] = {INDEX(TYPE_DEF), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF},
    [TP_MD_MODULE_REF] = {STRING},
    [TP_MD_TYPE_SPEC] = {BLOB},
    [TP_MD_IMPL_MAP] = {U16, MEMBER_FORWARDED, STRING, INDEX(MODULE_REF)},
    [TP_MD_FIELD_RVA] = {U32, INDEX(FIELD)},
    [TP_MD_ENC_LOG] = {U32, U32},
    [TP_MD_ENC_MAP] = {U32},
    [TP_MD_ASSEMBLY] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},
    [TP_MD_ASSEMBLY_PROCESSOR] = {U32},
    [TP_MD_ASSEMBLY_OS] = {U32, U32, U32},
    [TP_MD_ASSEMBLY_REF] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB},
    [TP_MD_ASSEMBLY_REF_PROCESSOR] = {U32, INDEX(ASSEMBLY_REF)},
    [TP_MD_ASSEMBLY_REF_OS] = {U32, U32, U32, INDEX(ASSEMBLY_REF)},
    [TP_MD_FILE] = {U32, STRING, BLOB},
    [TP_MD_EXPORTED_TYPE] = {U32, U32, STRING, STRING, IMPLEMENTATION},
    [TP_MD_MANIFEST_RESOURCE] = {U32, U32, STRING, IMPLEMENTATION},
    [TP_MD_NESTED_CLASS] = {INDEX(TYPE_DEF), INDEX(TYPE_DEF)},
    [TP_MD_GENERIC_PARAM] = {U16, U16, TYPE_OR_METHOD_DEF, STRING},
    [TP_MD_METHOD_SPEC] = {METHOD_DEF_OR_REF, BLOB},
    [TP_MD_GENERIC_PARAM_CONSTRAINT] = {INDEX(GENERIC_PARAM), TYPE_DEF_OR_REF},
    [TP_MD_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [TP_MD_METHOD_DEBUG_INFO] = {INDEX(DOCUMENT), BLOB},
    [TP_MD_LOCAL_SCOPE] = {INDEX(METHOD_DEF), INDEX(IMPORT_SCOPE), INDEX(LOCAL_VARIABLE),
                           INDEX(LOCAL_CONSTANT), U32, U32},
    [TP_MD_LOCAL_VARIABLE] = {U16, U16, STRING},
    [TP_MD_LOCAL_CONSTANT] = {STRING, BLOB},
    [TP_MD_IMPORT_SCOPE] = {INDEX(IMPORT_SCOPE), BLOB},
    [TP_MD_STATE_MACHINE_METHOD] = {INDEX(METHOD_DEF), INDEX(METHOD_DEF)},
    [TP_MD_CUSTOM_DEBUG_INFO] = {HAS_CUSTOM_DEBUG_INFO, GUID, BLOB},
};

enum {
    UNUSED_TAG = TP_MD_TABLE_COUNT - 1, /* no table has this number */
    MAX_TAGS = 27
};

typedef struct coded_index {
    uint8_t tag_bits;
    uint8_t tag_count;
    uint8_t tables[MAX_TAGS];
} coded_index;

#define ATTRIBUTE_PARENTS                                                                          \
    TP_MD_METHOD_DEF, TP_MD_FIELD, TP_MD_TYPE_REF, TP_MD_TYPE_DEF, TP_MD_PARAM,                    \
        TP_MD_INTERFACE_IMPL, TP_MD_MEMBER_REF, TP_MD_MODULE, TP_MD_DECL_SECURITY, TP_MD_PROPERTY, \
        TP_MD_EVENT, TP_MD_STAND_ALONE_SIG, TP_MD_MODULE_REF, TP_MD_TYPE_SPEC, TP_MD_ASSEMBLY,     \
        TP_MD_ASSEMBLY_REF, TP_MD_FILE, TP_MD_EXPORTED_TYPE, TP_MD_MANIFEST_RESOURCE,              \
        TP_MD_GENERIC_PARAM, TP_MD_GENERIC_PARAM_CONSTRAINT, TP_MD_METHOD_SPEC
#define CODED(bits, ...)                        \
    {                                           \
        bits, sizeof((uint8_t[]){__VA_ARGS__}), \
        {                                       \
            __VA_ARGS__                         \
        }                                       \
    }

static const coded_index coded_indexes[FIRST_INDEX] = {
    [TYPE_DEF_OR_REF] = CODED(2, TP_MD_TYPE_DEF, TP_MD_TYPE_REF, TP_MD_TYPE_SPEC),
    [HAS_CONSTANT] = CODED(2, TP_MD_FIELD, TP_MD_PARAM, TP_MD_PROPERTY),
    [HAS_CUSTOM_ATTRIBUTE] = CODED(5, ATTRIBUTE_PARENTS),
    [HAS_FIELD_MARSHAL] = CODED(1, TP_MD_FIELD, TP_MD_PARAM),
    [HAS_DECL_SECURITY] = CODED(2, TP_MD_TYPE_DEF, TP_MD_METHOD_DEF, TP_MD_ASSEMBLY),
    [MEMBER_REF_PARENT] = CODED(3, TP_MD_TYPE_DEF, TP_MD_TYPE_REF, TP_MD_MODULE_REF,
                                TP_MD_METHOD_DEF, TP_MD_TYPE_SPEC),
    [HAS_SEMANTICS] = CODED(1, TP_MD_EVENT, TP_MD_PROPERTY),
    [METHOD_DEF_OR_REF] = CODED(1, TP_MD_METHOD_DEF, TP_MD_MEMBER_REF),
    [MEMBER_FORWARDED] = CODED(1, TP_MD_FIELD, TP_MD_METHOD_DEF),
    [IMPLEMENTATION] = CODED(2, TP_MD_FILE, TP_MD_ASSEMBLY_REF, TP_MD_EXPORTED_TYPE),
    [CUSTOM_ATTRIBUTE_TYPE] = CODED(3, UNUSED_TAG, UNUSED_TAG, TP_MD_METHOD_DEF, TP_MD_MEMBER_REF),
    [RESOLUTION_SCOPE] =
        CODED(2, TP_MD_MODULE, TP_MD_MODULE_REF, TP_MD_ASSEMBLY_REF, TP_MD_TYPE_REF),
    [TYPE_OR_METHOD_DEF] = CODED(1, TP_MD_TYPE_DEF, TP_MD_METHOD_DEF),
    [HAS_CUSTOM_DEBUG_INFO] = CODED(5, ATTRIBUTE_PARENTS, TP_MD_DOCUMENT, TP_MD_LOCAL_SCOPE,
                                    TP_MD_LOCAL_VARIABLE, TP_MD_LOCAL_CONSTANT, TP_MD_IMPORT_SCOPE),
};

/* What decides the width of a column. A PDB counts the rows of its assembly's tables too. */
typedef struct sizes {
    uint8_t heap_flags;
    uint32_t rows[TP_MD_TABLE_COUNT];
} sizes;

static bool is_wide(const sizes *known, uint8_t column)
{
    switch (column) {
    case U16:
        return false;
    case U32:
        return true;
    case STRING:
        return known->heap_flags & WIDE_STRINGS;
    case GUID:
        return known->heap_flags & WIDE_GUIDS;
    case BLOB:
        return known->heap_flags & WIDE_BLOBS;
    default:
        break;
    }
    if (column >= FIRST_INDEX)
        return known->rows[column - FIRST_INDEX] >> NARROW_BITS;
    const coded_index *coded = &coded_indexes[column];
    for (unsigned tag = 0; tag < coded->tag_count; tag++)
        if (known->rows[coded->tables[tag]] >> (NARROW_BITS - coded->tag_bits))
            return true;
    return false;
}

static void read_row_counts(tp_cursor *stream, uint64_t present, sizes *known)
{
    for (unsigned table = 0; table < TP_MD_TABLE_COUNT; table++)
        if (present >> table & 1)
            known->rows[table] = tp_cursor_u32(stream);
}

/* These return what is wrong, or NULL. */
static const char *read_tables(tp_metadata *metadata, tp_cursor stream, sizes *known)
{
    tp_cursor_skip(&stream, TABLES_VERSION_BYTES);
    known->heap_flags = tp_cursor_u8(&stream);
    tp_cursor_skip(&stream, 1);
    uint64_t present = tp_cursor_u64(&stream);
    tp_cursor_skip(&stream, sizeof(uint64_t)); /* which tables are sorted */
    read_row_counts(&stream, present, known);
    if (known->heap_flags & EXTRA_HEADER_WORD)
        tp_cursor_skip(&stream, sizeof(uint32_t));

    for (unsigned table = 0; table < TP_MD_TABLE_COUNT; table++) {
        if (!(present >> table & 1) || known->rows[table] == 0)
            continue;
        /* That includes the pointer tables, which only edit-and-continue leaves behind. */
        if (columns[table][0] == END)
            return "it has a table that compilers do not write";
        if (known->rows[table] > TP_MD_ROW_MASK)
            return "a table claims too many rows";
        tp_md_layout *layout = &metadata->tables[table];
        for (unsigned i = 0; i < TP_MD_MAX_COLUMNS; i++) {
            uint8_t column = columns[table][i];
            int width = column == END ? 0 : is_wide(known, column) ? WIDE_BYTES : NARROW_BYTES;
            layout->offsets[i + 1] = (uint8_t)(layout->offsets[i] + width);
        }
        layout->rows = known->rows[table];
        layout->cells =
            tp_cursor_take(&stream, (uint64_t)layout->rows * layout->offsets[TP_MD_MAX_COLUMNS]);
    }
    return stream.failed ? "its tables are missing or overrun their stream" : NULL;
}

static const char *read_root(tp_metadata *metadata, tp_cursor bytes)
{
    tp_cursor root = bytes;
    if (tp_cursor_u32(&root) != ROOT_SIGNATURE)
        return "the metadata signature is missing";
    tp_cursor_skip(&root, ROOT_VERSION_BYTES);
    tp_cursor_skip(&root, tp_cursor_u32(&root)); /* the version as text */
    tp_cursor_skip(&root, sizeof(uint16_t));     /* flags */

    sizes known = {0};
    tp_cursor tables = tp_cursor_over(NULL, 0);
    for (unsigned left = tp_cursor_u16(&root); left > 0; left--) {
        uint32_t offset = tp_cursor_u32(&root);
        tp_cursor stream = tp_cursor_slice(bytes, offset, tp_cursor_u32(&root));
        const char *name = tp_cursor_cstring(&root);
        tp_cursor_skip(&root, ~strlen(name) % STREAM_NAME_ALIGNMENT);
        if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0) {
            tables = stream;
        } else if (strcmp(name, "#Strings") == 0) {
            metadata->strings = stream;
        } else if (strcmp(name, "#US") == 0) {
            metadata->user_strings = stream;
        } else if (strcmp(name, "#Blob") == 0) {
            metadata->blobs = stream;
        } else if (strcmp(name, "#GUID") == 0) {
            metadata->guids = stream;
        } else if (strcmp(name, "#Pdb") == 0) {
            metadata->pdb_id = tp_cursor_take(&stream, TP_PDB_ID_BYTES);
            tp_cursor_skip(&stream, sizeof(uint32_t)); /* entry point */
            read_row_counts(&stream, tp_cursor_u64(&stream), &known);
        }
        if (root.failed || stream.failed)
            return "a metadata stream is cut short";
    }
    return read_tables(metadata, tables, &known);
}

bool tp_metadata_open(tp_metadata *metadata, tp_cursor bytes, const char *name, tp_error *error)
{
    tp_cursor none = tp_cursor_over(NULL, 0);
    tp_metadata empty = {.strings = none, .user_strings = none, .blobs = none, .guids = none};
    *metadata = empty;
    const char *problem = read_root(metadata, bytes);
    if (!problem)
        return true;
    *metadata = empty;
    return tp_fail(error, TP_EXIT_FAILED, "%s is damaged: %s. Copy it again from the build.", name,
                   problem);
}

bool tp_metadata_has(const tp_metadata *metadata, uint32_t token)
{
    return tp_token_table(token) < TP_MD_TABLE_COUNT &&
           tp_token_row(token) - 1 < metadata->tables[tp_token_table(token)].rows;
}

uint32_t tp_metadata_cell(const tp_metadata *metadata, uint32_t token, unsigned column)
{
    if (!tp_metadata_has(metadata, token) || column >= TP_MD_MAX_COLUMNS)
        return 0;
    const tp_md_layout *layout = &metadata->tables[tp_token_table(token)];
    const uint8_t *row =
        layout->cells + (size_t)(tp_token_row(token) - 1) * layout->offsets[TP_MD_MAX_COLUMNS];
    uint32_t value = 0;
    memcpy(&value, row + layout->offsets[column],
           (size_t)(layout->offsets[column + 1] - layout->offsets[column]));

    uint8_t kind = columns[tp_token_table(token)][column];
    if (kind < FIRST_CODED)
        return value;
    if (kind >= FIRST_INDEX)
        return tp_token((tp_md_table)(kind - FIRST_INDEX), value);
    const coded_index *coded = &coded_indexes[kind];
    uint32_t tag = value & ((1U << coded->tag_bits) - 1);
    if (tag >= coded->tag_count)
        return 0;
    return tp_token((tp_md_table)coded->tables[tag], value >> coded->tag_bits);
}

const char *tp_metadata_string(const tp_metadata *metadata, uint32_t token, unsigned column)
{
    tp_cursor heap = metadata->strings;
    tp_cursor_skip(&heap, tp_metadata_cell(metadata, token, column));
    return tp_cursor_cstring(&heap);
}

static tp_cursor heap_entry(tp_cursor heap, uint32_t index)
{
    if (index == 0) /* empty, even where the heap is absent */
        return tp_cursor_over(NULL, 0);
    tp_cursor_skip(&heap, index);
    uint32_t size = tp_blob_unsigned(&heap);
    return tp_cursor_split(&heap, size);
}

tp_cursor tp_metadata_blob_at(const tp_metadata *metadata, uint32_t index)
{
    return heap_entry(metadata->blobs, index);
}

tp_cursor tp_metadata_blob(const tp_metadata *metadata, uint32_t token, unsigned column)
{
    tp_cursor blob = heap_entry(metadata->blobs, tp_metadata_cell(metadata, token, column));
    if (!tp_metadata_has(metadata, token))
        tp_cursor_fail(&blob);
    return blob;
}

const uint8_t *tp_metadata_guid(const tp_metadata *metadata, uint32_t token, unsigned column)
{
    uint32_t index = tp_metadata_cell(metadata, token, column);
    if (index == 0)
        return NULL;
    tp_cursor heap = metadata->guids;
    tp_cursor_skip(&heap, (uint64_t)(index - 1) * TP_GUID_BYTES);
    return tp_cursor_take(&heap, TP_GUID_BYTES);
}

tp_utf16 tp_metadata_user_string(const tp_metadata *metadata, uint32_t token)
{
    tp_cursor text = heap_entry(metadata->user_strings, tp_token_row(token));
    return (tp_utf16){text.at, tp_cursor_left(&text) / sizeof(uint16_t)};
}

/* The last row whose cell is at most `value`, in a table sorted by that column; else row 0. */
static uint32_t last_row_up_to(const tp_metadata *metadata, tp_md_table table, unsigned column,
                               uint32_t value)
{
    uint32_t low = 0;
    for (uint32_t high = tp_metadata_rows(metadata, table); low < high;) {
        uint32_t middle = high - (high - low) / 2;
        if (tp_metadata_cell(metadata, tp_token(table, middle), column) <= value)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

uint32_t tp_metadata_declaring_type(const tp_metadata *metadata, uint32_t method)
{
    if (tp_token_table(method) != TP_MD_METHOD_DEF || !tp_metadata_has(metadata, method))
        return 0;
    uint32_t row = last_row_up_to(metadata, TP_MD_TYPE_DEF, TP_MD_TYPE_DEF_METHODS, method);
    return row ? tp_token(TP_MD_TYPE_DEF, row) : 0;
}

uint32_t tp_metadata_enclosing_type(const tp_metadata *metadata, uint32_t type)
{
    if (tp_token_table(type) == TP_MD_TYPE_REF) {
        uint32_t scope = tp_metadata_cell(metadata, type, TP_MD_TYPE_REF_SCOPE);
        return tp_token_table(scope) == TP_MD_TYPE_REF ? scope : 0;
    }
    uint32_t row = last_row_up_to(metadata, TP_MD_NESTED_CLASS, TP_MD_NESTED_CLASS_NESTED, type);
    uint32_t nesting = tp_token(TP_MD_NESTED_CLASS, row);
    if (tp_metadata_cell(metadata, nesting, TP_MD_NESTED_CLASS_NESTED) != type)
        return 0;
    return tp_metadata_cell(metadata, nesting, TP_MD_NESTED_CLASS_ENCLOSING);
}

void tp_metadata_type_name(const tp_metadata *metadata, uint32_t type, tp_buffer *out)
{
    uint32_t nest[MAX_TYPE_NESTING];
    size_t depth = 0;
    for (; type && depth < MAX_TYPE_NESTING; type = tp_metadata_enclosing_type(metadata, type))
        nest[depth++] = type;
    while (depth-- > 0) {
        const char *space = tp_metadata_string(metadata, nest[depth], TP_MD_TYPE_NAMESPACE);
        tp_buffer_text(out, space);
        tp_buffer_text(out, *space ? "." : "");
        tp_buffer_text(out, tp_metadata_string(metadata, nest[depth], TP_MD_TYPE_NAME));
        tp_buffer_text(out, depth > 0 ? "+" : "");
    }
}

void tp_metadata_method_name(const tp_metadata *metadata, uint32_t method, tp_buffer *out)
{
    tp_metadata_type_name(metadata, tp_metadata_declaring_type(metadata, method), out);
    tp_buffer_text(out, ".");
    tp_buffer_text(out, tp_metadata_string(metadata, method, TP_MD_METHOD_DEF_NAME));
}

/* A big-endian number of one, two or four bytes, whose leading bits say which. */
static uint32_t read_compressed(tp_cursor *blob, unsigned *bits)
{
    static const struct {
        uint8_t mask, prefix, bytes, bits;
    } forms[] = {{0x80, 0x00, 1, 7}, {0xC0, 0x80, 2, 14}, {0xE0, 0xC0, 4, 29}};

    uint32_t value = tp_cursor_u8(blob);
    for (size_t form = 0; form < TP_COUNT_OF(forms); form++) {
        if ((value & forms[form].mask) != forms[form].prefix)
            continue;
        value ^= forms[form].prefix;
        for (unsigned i = 1; i < forms[form].bytes; i++)
            value = value << 8 | tp_cursor_u8(blob);
        *bits = forms[form].bits;
        return blob->failed ? 0 : value;
    }
    tp_cursor_fail(blob);
    return 0;
}

uint32_t tp_blob_unsigned(tp_cursor *blob)
{
    unsigned bits = 0;
    return read_compressed(blob, &bits);
}

int32_t tp_blob_signed(tp_cursor *blob)
{
    unsigned bits = 1;
    uint32_t rotated = read_compressed(blob, &bits); /* the sign is the lowest bit */
    return (int32_t)(rotated >> 1) - (int32_t)((rotated & 1) << (bits - 1));
}
