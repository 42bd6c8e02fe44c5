#include "library/tracer/schema.h"

#include <errno.h>
#include <stdlib.h>

#include "common/buffer.h"

/* Pointers to schemas, by index minus one. A freed schema leaves a NULL for the next to take. */
static tp_buffer table;
static size_t first_gap;

static tp_event_schema **entries(void)
{
    return (tp_event_schema **)(void *)table.bytes;
}

static size_t entry_count(void)
{
    return table.size / sizeof(tp_event_schema *);
}

const tp_event_schema *tp_schema_at(uint32_t index)
{
    return entries()[index - 1];
}

bool tp_schema_reads_as(const tp_event_schema *schema, const tp_event_schema *other)
{
    return schema->definition_bytes == other->definition_bytes &&
           memcmp(schema->fields, other->fields, schema->definition_bytes) == 0;
}

static bool add_to_table(tp_event_schema *schema)
{
    while (first_gap < entry_count() && entries()[first_gap])
        first_gap++;
    if (first_gap == entry_count())
        tp_buffer_zeros(&table, sizeof schema);
    if (table.failed) {
        table.failed = false;
        return false;
    }
    entries()[first_gap] = schema;
    schema->index = (uint32_t)++first_gap;
    return true;
}

void tp_schemas_collect(void)
{
    bool any_left = false;
    for (size_t at = 0; at < entry_count(); at++) {
        if (entries()[at] && entries()[at]->retired) {
            free(entries()[at]);
            entries()[at] = NULL;
            first_gap = TP_MIN(first_gap, at);
        }
        any_left |= entries()[at] != NULL;
    }
    if (!any_left)
        tp_buffer_free(&table);
}

bool tp_name_is_valid(const char *name)
{
    return name && *name && tp_text_length(name, TP_MAX_NAME_BYTES + 1) <= TP_MAX_NAME_BYTES;
}

static uint8_t fixed_bytes(uint32_t type)
{
    static const uint8_t bytes[] = {
        [TP_FIELD_BOOL] = 4, [TP_FIELD_I8] = 1,  [TP_FIELD_U8] = 1,  [TP_FIELD_I16] = 2,
        [TP_FIELD_U16] = 2,  [TP_FIELD_I32] = 4, [TP_FIELD_U32] = 4, [TP_FIELD_I64] = 8,
        [TP_FIELD_U64] = 8,  [TP_FIELD_F32] = 4, [TP_FIELD_F64] = 8, [TP_FIELD_GUID] = 16};
    return type < sizeof bytes ? bytes[type] : 0;
}

/* Checks the fields. Returns their count, and adds the size of their names to `name_bytes`. */
static int measure_fields(const tp_field_spec *specs, size_t *name_bytes)
{
    int depth = 0;
    for (int count = 0; count <= TP_MAX_FIELDS; count++) {
        const tp_field_spec *spec = &specs[count];
        uint32_t type = spec->type & ~(uint32_t)TP_FIELD_ARRAY;
        if (spec->type == TP_FIELD_END) {
            if (depth-- == 0)
                return count;
            if ((spec[-1].type & ~(uint32_t)TP_FIELD_ARRAY) == TP_FIELD_OBJECT)
                return -EINVAL; /* an object needs a member */
            continue;
        }
        bool is_known = type == TP_FIELD_OBJECT || type == TP_FIELD_STR || fixed_bytes(type) != 0;
        if (!is_known || !spec->name || (*spec->name && !tp_name_is_valid(spec->name)))
            return -EINVAL;
        if (type == TP_FIELD_OBJECT && ++depth > TP_MAX_NESTING)
            return -E2BIG;
        *name_bytes += strlen(spec->name) + 1;
    }
    return -E2BIG;
}

static const char *keep_text(char **at, const char *text)
{
    char *kept = *at;
    size_t size = strlen(text) + 1;
    *at += size;
    return memcpy(kept, text, size);
}

static void copy_fields(tp_event_schema *schema, const tp_field_spec *specs, char *names)
{
    uint8_t open_objects[TP_MAX_NESTING] = {0};
    size_t depth = 0;
    size_t arrays_open = 0;
    schema->field_names = names;
    for (size_t at = 0; at < schema->field_count; at++) {
        tp_schema_field *field = &schema->fields[at];
        field->type = (uint8_t)specs[at].type;
        field->is_array = (specs[at].type & TP_FIELD_ARRAY) != 0;
        field->bytes = fixed_bytes(field->type);
        schema->has_strings |= field->type == TP_FIELD_STR;
        if (field->type == TP_FIELD_END) {
            tp_schema_field *object = &schema->fields[open_objects[--depth]];
            object->end = (uint8_t)at;
            arrays_open -= object->is_array;
            continue;
        }
        keep_text(&names, specs[at].name);
        schema->arg_count +=
            arrays_open == 0 && (field->is_array || field->type != TP_FIELD_OBJECT);
        if (field->type == TP_FIELD_OBJECT) {
            open_objects[depth++] = (uint8_t)at;
            arrays_open += field->is_array;
        }
    }
}

/* For the writer's short path. */
static void measure_scalars(tp_event_schema *schema)
{
    schema->is_scalar = true;
    for (size_t at = 0; at < schema->field_count; at++) {
        const tp_schema_field *field = &schema->fields[at];
        schema->scalar_bytes += field->bytes;
        schema->is_scalar &= !field->is_array && field->bytes != 0 && field->type != TP_FIELD_F32 &&
                             field->type != TP_FIELD_GUID;
    }
}

int tp_schema_new(tp_event_schema **schema, const char *provider, const tp_event_options *options)
{
    if (!tp_name_is_valid(options->name) || options->level > TP_LEVEL_VERBOSE ||
        options->version > UINT8_MAX || options->opcode > UINT8_MAX)
        return -EINVAL;
    size_t text_bytes = strlen(provider) + 1 + strlen(options->name) + 1;
    int field_count = options->fields ? measure_fields(options->fields, &text_bytes) : 0;
    if (field_count < 0)
        return field_count;

    size_t fields_bytes = ((size_t)field_count + 1) * sizeof(tp_schema_field);
    tp_event_schema *made = calloc(1, sizeof *made + fields_bytes + text_bytes);
    if (!made || !add_to_table(made)) {
        free(made);
        return -ENOMEM;
    }
    char *text = (char *)made->fields + fields_bytes;
    made->provider = keep_text(&text, provider);
    made->name = keep_text(&text, options->name);
    made->flags = (uint32_t)options->flags;
    made->field_count = (uint16_t)field_count;
    made->id = options->id;
    made->definition_bytes = (uint32_t)(fields_bytes + text_bytes);
    made->level = (uint8_t)options->level;
    made->version = (uint8_t)options->version;
    made->opcode = (uint8_t)options->opcode;
    made->keywords = options->keywords;
    copy_fields(made, options->fields, text);
    if (!TP_PREFERS_SIZE)
        measure_scalars(made);
    *schema = made;
    return 0;
}

typedef struct wire_builder {
    const tp_schema_field *fields;
    const char *next_name;
    tp_wire_field *unused;
} wire_builder;

static size_t next_sibling(const tp_schema_field *fields, size_t at)
{
    return (fields[at].type == TP_FIELD_OBJECT ? fields[at].end : at) + 1;
}

/* Makes the fields from `first` to the next TP_FIELD_END the children of `parent`. */
static void build_members(wire_builder *builder, size_t first, tp_wire_field *parent)
{
    const tp_schema_field *fields = builder->fields;
    tp_wire_field *member = builder->unused;
    parent->children = member;
    for (size_t at = first; fields[at].type != TP_FIELD_END; at = next_sibling(fields, at))
        parent->child_count++;
    builder->unused += parent->child_count;

    for (size_t at = first; fields[at].type != TP_FIELD_END; at = next_sibling(fields, at)) {
        tp_wire_field *value = member++;
        value->name = builder->next_name;
        builder->next_name += strlen(value->name) + 1;
        if (fields[at].is_array) {
            value->type = TP_TYPE_ARRAY;
            value->child_count = 1;
            value->children = builder->unused;
            value = builder->unused++;
            value->name = "";
        }
        value->type = (tp_wire_type)fields[at].type; /* the public codes are the format's */
        if (fields[at].type == TP_FIELD_OBJECT)
            build_members(builder, at + 1, value);
    }
}

tp_wire_field *tp_schema_wire_fields(const tp_event_schema *schema, size_t *count)
{
    tp_wire_field *all = calloc(2 * (size_t)schema->field_count + 1, sizeof *all);
    if (!all)
        return NULL;
    wire_builder builder = {schema->fields, schema->field_names, all};
    tp_wire_field root = {0};
    build_members(&builder, 0, &root);
    *count = root.child_count;
    return all;
}
