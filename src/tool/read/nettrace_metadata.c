/* Turns a trace's definitions of its events into schemas. */
#include "tool/read/nettrace.h"

#include "tool/read/known_events.h"

/* Starts the key of a type derived from another, as no real definition does. */
#define VARIANT_KEY UINT64_MAX

/* The three ways in which a list of fields has been written. */
typedef enum field_dialect {
    FIELDS_V4, /* the type, then the name */
    FIELDS_V5, /* a size, the name, the type; adds arrays */
    FIELDS_V6, /* the same with narrower numbers and UTF-8; adds more types */
} field_dialect;

typedef struct field_parser {
    tp_nettrace *trace;
    field_dialect dialect;
    uint32_t depth;
} field_parser;

static bool has_room(tp_nettrace *parser, const uint8_t *at, size_t more_bytes)
{
    size_t used = parser->lasting.total_bytes + parser->definitions.arena.total_bytes;
    if (used + more_bytes > TP_MAX_SCHEMA_BYTES)
        return tp_nettrace_damage(parser, at, "event definitions over the limit of %d MiB",
                                  TP_MAX_SCHEMA_BYTES / TP_MIB);
    if (TP_MAX(parser->schemas.count, parser->types.rows.count) >= TP_MAX_SCHEMAS)
        return tp_nettrace_damage(parser, at, "event types over the limit of %d", TP_MAX_SCHEMAS);
    return true;
}

static bool is_array(uint32_t type)
{
    return type == TP_TYPE_ARRAY || type == TP_TYPE_FIXED_ARRAY || type == TP_TYPE_REL_LOC ||
           type == TP_TYPE_DATA_LOC;
}

static bool is_allowed(uint32_t type, field_dialect dialect)
{
    if (type == TP_TYPE_OBJECT || type == TP_TYPE_BOOL8)
        return true;
    uint32_t last = dialect == FIELDS_V6   ? TP_TYPE_DATA_LOC
                    : dialect == FIELDS_V5 ? TP_TYPE_ARRAY
                                           : TP_TYPE_UTF16Z;
    return type >= TP_TYPE_BOOL32 && type <= last;
}

static bool read_members(field_parser *parser, tp_cursor *input, tp_wire_field *object);
static bool read_type(field_parser *parser, tp_cursor *input, tp_wire_field *field);

static bool read_element(field_parser *parser, tp_cursor *input, tp_wire_field *array)
{
    if (!has_room(parser->trace, input->at, sizeof *array))
        return false;
    tp_wire_field *element = tp_arena_alloc(&parser->trace->lasting, sizeof *element);
    element->name = "";
    array->children = element;
    array->child_count = 1;
    bool ok = read_type(parser, input, element);
    if (array->type == TP_TYPE_FIXED_ARRAY)
        array->length = tp_cursor_u16(input);
    return ok && !input->failed;
}

/* These return false for fields that we cannot understand, which is not damage by itself. */
static bool read_type(field_parser *parser, tp_cursor *input, tp_wire_field *field)
{
    uint32_t type = parser->dialect == FIELDS_V6 ? tp_cursor_u8(input) : tp_cursor_u32(input);
    if (!is_allowed(type, parser->dialect))
        return false;
    field->type = (tp_wire_type)type;
    if (type != TP_TYPE_OBJECT && !is_array(type))
        return true;
    if (parser->depth == TP_MAX_FIELD_NESTING)
        return tp_nettrace_damage(parser->trace, input->at,
                                  "fields nested deeper than the limit of %d",
                                  TP_MAX_FIELD_NESTING);
    parser->depth++;
    bool ok =
        is_array(type) ? read_element(parser, input, field) : read_members(parser, input, field);
    parser->depth--;
    return ok;
}

static bool read_field(field_parser *parser, tp_cursor *input, tp_wire_field *field)
{
    tp_arena *arena = &parser->trace->lasting;
    if (parser->dialect == FIELDS_V4) {
        bool ok = read_type(parser, input, field);
        field->name = tp_arena_utf16(arena, tp_cursor_utf16z(input));
        return ok && !input->failed;
    }
    bool v6 = parser->dialect == FIELDS_V6;
    tp_cursor own =
        tp_cursor_split(input, v6 ? tp_cursor_u16(input) : tp_cursor_u32(input) - sizeof(uint32_t));
    field->name =
        v6 ? tp_nettrace_string(&own, arena) : tp_arena_utf16(arena, tp_cursor_utf16z(&own));
    return read_type(parser, &own, field);
}

static bool read_members(field_parser *parser, tp_cursor *input, tp_wire_field *object)
{
    size_t count = parser->dialect == FIELDS_V6 ? tp_cursor_u16(input) : tp_cursor_u32(input);
    if (input->failed || count > tp_cursor_left(input) ||
        !has_room(parser->trace, input->at, count * sizeof *object))
        return false;
    tp_wire_field *members = tp_arena_alloc(&parser->trace->lasting, count * sizeof *members);
    object->children = members;
    object->child_count = (uint32_t)count;
    bool ok = true;
    /* Fields that have sizes can be stepped over, to reach what follows them. */
    for (size_t i = 0; i < count && (ok || parser->dialect == FIELDS_V6); i++)
        ok &= read_field(parser, input, &members[i]);
    return ok;
}

/* An event whose fields we cannot understand keeps none, and its payload shows as raw bytes. */
static bool read_fields(tp_nettrace *trace, tp_cursor *input, field_dialect dialect,
                        tp_schema *schema)
{
    field_parser parser = {.trace = trace, .dialect = dialect};
    tp_wire_field all = {0};
    if (!read_members(&parser, input, &all))
        return false;
    schema->fields = all.children;
    schema->field_count = all.child_count;
    return true;
}

static bool parse_v4(tp_nettrace *parser, tp_cursor input, tp_schema *schema)
{
    schema->provider = tp_arena_utf16(&parser->lasting, tp_cursor_utf16z(&input));
    schema->id = tp_cursor_u32(&input);
    schema->name = tp_arena_utf16(&parser->lasting, tp_cursor_utf16z(&input));
    schema->keywords = tp_cursor_u64(&input);
    schema->version = tp_cursor_u32(&input);
    schema->level = tp_cursor_u32(&input);
    if (input.failed)
        return false;
    if (!read_fields(parser, &input, FIELDS_V4, schema))
        return true;
    while (tp_cursor_left(&input) > 0) {
        uint32_t size = tp_cursor_u32(&input);
        uint8_t kind = tp_cursor_u8(&input);
        tp_cursor tag = tp_cursor_split(&input, size);
        if (kind == TP_NETTRACE_METADATA_OPCODE)
            schema->opcode = tp_cursor_u8(&tag);
        else if (kind == TP_NETTRACE_METADATA_FIELDS)
            read_fields(parser, &tag, FIELDS_V5, schema);
    }
    return true;
}

static void skip_string(tp_cursor *input)
{
    tp_cursor_skip(input, tp_cursor_varint(input));
}

static void read_optional_item(tp_cursor *items, tp_schema *schema)
{
    switch (tp_cursor_u8(items)) {
    case TP_NETTRACE_METADATA_OPCODE:
        schema->opcode = tp_cursor_u8(items);
        break;
    case TP_NETTRACE_METADATA_KEYWORDS:
        schema->keywords = tp_cursor_u64(items);
        break;
    case TP_NETTRACE_METADATA_LEVEL:
        schema->level = tp_cursor_u8(items);
        break;
    case TP_NETTRACE_METADATA_VERSION:
        schema->version = tp_cursor_u8(items);
        break;
    case TP_NETTRACE_METADATA_KEY_VALUE:
        skip_string(items);
        skip_string(items);
        break;
    case TP_NETTRACE_METADATA_MESSAGE:
    case TP_NETTRACE_METADATA_DESCRIPTION:
        skip_string(items);
        break;
    case TP_NETTRACE_METADATA_PROVIDER_GUID:
        tp_cursor_skip(items, TP_GUID_BYTES);
        break;
    default: /* of unknown size, so it hides the rest */
        tp_cursor_skip(items, tp_cursor_left(items));
    }
}

static bool parse_v6(tp_nettrace *parser, tp_cursor input, tp_schema *schema)
{
    schema->provider = tp_nettrace_string(&input, &parser->lasting);
    schema->id = (uint32_t)tp_cursor_varint(&input);
    schema->name = tp_nettrace_string(&input, &parser->lasting);
    read_fields(parser, &input, FIELDS_V6, schema);
    tp_cursor items = tp_cursor_split(&input, tp_cursor_u16(&input));
    while (tp_cursor_left(&items) > 0)
        read_optional_item(&items, schema);
    return !items.failed;
}

/* The type that these bytes defined before, or NULL, in which case add_type must follow. */
static tp_nettrace_type *find_type(tp_nettrace *parser, const void *definition, size_t size)
{
    uint32_t index = tp_intern(&parser->definitions, definition, size);
    return index < parser->schemas.count ? (tp_nettrace_type *)parser->schemas.items[index] : NULL;
}

static tp_nettrace_type *add_type(tp_nettrace *parser, tp_schema schema)
{
    tp_nettrace_type *type = tp_arena_alloc(&parser->lasting, sizeof *type);
    type->schema = schema;
    type->schema.index = (uint32_t)parser->schemas.count;
    type->schema.count = 0;
    type->is_wrapper = tp_known_events_is_wrapper(&schema);
    TP_PUSH(parser->schemas, &type->schema);
    parser->trace.schemas = parser->schemas.items;
    parser->trace.schema_count = parser->schemas.count;
    type->sinks = tp_dispatch_who_wants(&parser->dispatch, &type->schema);
    return type;
}

static bool define(tp_nettrace *parser, uint32_t id, tp_cursor definition)
{
    if (!has_room(parser, definition.at, tp_cursor_left(&definition)))
        return false;
    tp_nettrace_type *type = find_type(parser, definition.at, tp_cursor_left(&definition));
    if (!type) {
        tp_schema schema = {0};
        bool ok = parser->trace.header.version >= TP_NETTRACE_V6
                      ? parse_v6(parser, definition, &schema)
                      : parse_v4(parser, definition, &schema);
        if (!ok || parser->damage[0])
            return tp_nettrace_damage(parser, definition.at, "a malformed event definition");
        tp_known_events_complete(&schema, &parser->lasting);
        type = add_type(parser, schema);
    }
    tp_id_table_set(&parser->types, id, type);
    return true;
}

bool tp_nettrace_read_definition(tp_nettrace *parser, tp_cursor payload)
{
    uint32_t id = tp_cursor_u32(&payload);
    return define(parser, id, payload);
}

bool tp_nettrace_read_metadata(tp_nettrace *parser, tp_cursor block)
{
    const uint8_t *at = block.at;
    tp_cursor_skip(&block, tp_cursor_u16(&block));
    while (tp_cursor_left(&block) > 0) {
        at = block.at;
        tp_cursor row = tp_cursor_split(&block, tp_cursor_u16(&block));
        uint32_t id = (uint32_t)tp_cursor_varint(&row);
        if (!block.failed && !define(parser, id, row))
            return false;
    }
    return !block.failed ||
           tp_nettrace_damage(parser, at, "an event definition that overruns its block");
}

tp_nettrace_type *tp_nettrace_override(tp_nettrace *parser, const uint8_t *at,
                                       const tp_nettrace_type *type, tp_overrides overrides)
{
    tp_schema schema = type->schema;
    if (overrides.present & TP_OVERRIDE_KEYWORDS)
        schema.keywords = overrides.keywords;
    if (overrides.present & TP_OVERRIDE_OPCODE)
        schema.opcode = overrides.opcode;
    if (overrides.present & TP_OVERRIDE_LEVEL)
        schema.level = overrides.level;
    if (overrides.present & TP_OVERRIDE_VERSION)
        schema.version = overrides.version;
    uint64_t key[] = {VARIANT_KEY,   schema.index, schema.keywords,
                      schema.opcode, schema.level, schema.version};
    if (!has_room(parser, at, sizeof key))
        return NULL;
    tp_nettrace_type *variant = find_type(parser, key, sizeof key);
    if (variant)
        return variant;
    tp_known_events_complete(&schema, &parser->lasting);
    return add_type(parser, schema);
}

tp_nettrace_type *tp_nettrace_unwrap(tp_nettrace *parser, tp_nettrace_type *type, tp_cursor payload)
{
    const tp_known_event *kind = tp_known_events_unwrap(payload);
    if (!kind)
        return type;
    uint64_t key[] = {VARIANT_KEY, type->schema.index, (uintptr_t)kind};
    if (!has_room(parser, payload.at, sizeof key))
        return NULL;
    tp_nettrace_type *variant = find_type(parser, key, sizeof key);
    if (variant)
        return variant;
    tp_schema schema = type->schema;
    tp_known_events_apply(kind, &schema, &parser->lasting);
    return add_type(parser, schema);
}
