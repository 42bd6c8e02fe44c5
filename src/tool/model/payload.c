#include "tool/model/payload.h"

enum {
    DECIMAL_BYTES = 16,
    /* Our tables put the length of a counted array among an object's first fields. */
    MAX_LENGTH_INDEX = 32,
    /* Arrays of empty objects take no bytes, so the work on a payload needs a limit of its own. */
    STEPS_PER_BYTE = 16,
    FREE_STEPS = 1024,
};

/* A self-describing event declares a bool as 4 bytes and a decimal as 16, like any other. But it
 * holds a bool in one byte, and a decimal as a double. */
typedef enum payload_layout {
    LAYOUT_UNDECIDED,
    LAYOUT_DECLARED,
    LAYOUT_SELF_DESCRIBING
} payload_layout;

typedef struct walk_state {
    const tp_event *event;
    const tp_payload_visitor *visitor;
    const uint8_t *furthest; /* located arrays lie beyond the fields that point at them */
    uint64_t steps_left;
    bool stopped;
    payload_layout layout;
    bool has_odd_bool; /* neither 0 nor 1, which is a sign of the wrong layout */
} walk_state;

static tp_value unsigned_value(uint64_t number)
{
    return (tp_value){.kind = TP_VALUE_UNSIGNED, .integer = number, .real = (double)number};
}

static tp_value signed_value(int64_t number)
{
    return (tp_value){.kind = TP_VALUE_SIGNED, .integer = (uint64_t)number, .real = (double)number};
}

static tp_value bool_value(bool truth)
{
    return (tp_value){.kind = TP_VALUE_BOOL, .integer = truth, .real = truth};
}

static tp_value bytes_value(tp_value_kind kind, tp_cursor *input, size_t size)
{
    return (tp_value){.kind = kind, .bytes = tp_cursor_take(input, size), .size = size};
}

static tp_value read_text(tp_wire_type type, tp_cursor *input)
{
    const uint8_t *start = input->at;
    switch (type) {
    case TP_TYPE_UTF16Z:
        return (tp_value){
            .kind = TP_VALUE_UTF16, .bytes = start, .size = 2 * tp_cursor_utf16z(input).units};
    case TP_TYPE_UTF8Z:
        return (tp_value){
            .kind = TP_VALUE_UTF8, .bytes = start, .size = strlen(tp_cursor_cstring(input))};
    case TP_TYPE_UTF8_SIZED:
        return bytes_value(TP_VALUE_UTF8, input, tp_cursor_u16(input));
    case TP_TYPE_UTF16_UNIT:
        return bytes_value(TP_VALUE_UTF16, input, sizeof(uint16_t));
    default:
        return bytes_value(TP_VALUE_UTF8, input, 1);
    }
}

static int64_t unzigzag(uint64_t value)
{
    return (int64_t)((value >> 1) ^ -(value & 1));
}

static tp_value read_value(tp_wire_type type, tp_cursor *input, uint32_t pointer_bytes)
{
    switch (type) {
    case TP_TYPE_U8:
        return unsigned_value(tp_cursor_u8(input));
    case TP_TYPE_U16:
        return unsigned_value(tp_cursor_u16(input));
    case TP_TYPE_U32:
        return unsigned_value(tp_cursor_u32(input));
    case TP_TYPE_U64:
        return unsigned_value(tp_cursor_u64(input));
    case TP_TYPE_POINTER:
        return unsigned_value(tp_cursor_pointer(input, pointer_bytes));
    case TP_TYPE_VARUINT:
        return unsigned_value(tp_cursor_varint(input));
    case TP_TYPE_I8:
        return signed_value((int8_t)tp_cursor_u8(input));
    case TP_TYPE_I16:
        return signed_value((int16_t)tp_cursor_u16(input));
    case TP_TYPE_I32:
        return signed_value(tp_cursor_i32(input));
    case TP_TYPE_I64:
        return signed_value(tp_cursor_i64(input));
    case TP_TYPE_VARINT:
        return signed_value(unzigzag(tp_cursor_varint(input)));
    case TP_TYPE_F32:
        return (tp_value){.kind = TP_VALUE_REAL, .real = tp_cursor_f32(input)};
    case TP_TYPE_F64:
        return (tp_value){.kind = TP_VALUE_REAL, .real = tp_cursor_f64(input)};
    case TP_TYPE_BOOL8:
        return bool_value(tp_cursor_u8(input));
    case TP_TYPE_BOOL32:
        return bool_value(tp_cursor_u32(input));
    case TP_TYPE_GUID:
        return bytes_value(TP_VALUE_GUID, input, TP_GUID_BYTES);
    case TP_TYPE_DECIMAL:
        return bytes_value(TP_VALUE_DECIMAL, input, DECIMAL_BYTES);
    case TP_TYPE_DATETIME: /* the specification says 16 bytes, but writers and TraceEvent use 8 */
        return (tp_value){.kind = TP_VALUE_TIME, .integer = tp_cursor_u64(input)};
    default:
        return read_text(type, input);
    }
}

static void report(walk_state *walk, const char *name, tp_wire_type type, tp_value *value,
                   const tp_cursor *input)
{
    if (input->failed)
        return;
    value->type = type;
    if (walk->visitor->value)
        walk->visitor->value(walk->visitor->self, name, value);
}

static void begin(const walk_state *walk, const char *name, bool is_array)
{
    if (walk->visitor->begin)
        walk->visitor->begin(walk->visitor->self, name, is_array);
}

static void end(const walk_state *walk, bool is_array)
{
    if (walk->visitor->end)
        walk->visitor->end(walk->visitor->self, is_array);
}

static uint64_t walk_field(walk_state *walk, const char *name, const tp_wire_field *field,
                           tp_cursor *input, uint64_t length);

static void walk_members(walk_state *walk, const tp_wire_field *members, uint32_t count,
                         tp_cursor *input)
{
    uint64_t integers[MAX_LENGTH_INDEX];
    for (uint32_t i = 0; i < count && !input->failed && !walk->stopped; i++) {
        const tp_wire_field *member = &members[i];
        bool counted =
            member->type == TP_TYPE_COUNTED_ARRAY && member->length < TP_MIN(i, MAX_LENGTH_INDEX);
        uint64_t integer = walk_field(walk, member->name, member, input,
                                      counted ? integers[member->length] : member->length);
        if (i < MAX_LENGTH_INDEX)
            integers[i] = integer;
    }
}

static void walk_object(walk_state *walk, const char *name, const tp_wire_field *object,
                        tp_cursor *input)
{
    bool shown = !name || *name;
    if (shown)
        begin(walk, name, false);
    walk_members(walk, object->children, object->child_count, input);
    if (shown)
        end(walk, false);
}

/* A `length` of UINT64_MAX takes all of the input. */
static void walk_array(walk_state *walk, const char *name, const tp_wire_field *array,
                       tp_cursor *input, uint64_t length)
{
    const tp_wire_field *element = array->children;
    bool to_end = length == UINT64_MAX;
    if (element->type == TP_TYPE_UTF8_UNIT || element->type == TP_TYPE_UTF16_UNIT) {
        size_t unit = element->type == TP_TYPE_UTF8_UNIT ? 1 : sizeof(uint16_t);
        size_t units = to_end ? tp_cursor_left(input) / unit : length;
        tp_value text =
            bytes_value(unit == 1 ? TP_VALUE_UTF8 : TP_VALUE_UTF16, input, units * unit);
        report(walk, name, array->type, &text, input);
        return;
    }
    begin(walk, name, true);
    for (uint64_t i = 0; (to_end ? tp_cursor_left(input) > 0 : i < length) && !input->failed; i++)
        walk_field(walk, NULL, element, input, element->length);
    end(walk, true);
}

static void walk_located_array(walk_state *walk, const char *name, const tp_wire_field *array,
                               tp_cursor *input)
{
    size_t position = tp_cursor_u16(input);
    size_t size = tp_cursor_u16(input);
    if (input->failed)
        return;
    tp_cursor payload = tp_event_payload(walk->event);
    if (array->type == TP_TYPE_REL_LOC)
        position += (size_t)(input->at - payload.at);
    tp_cursor elements = tp_cursor_slice(payload, position, size);
    if (!elements.failed)
        walk_array(walk, name, array, &elements, UINT64_MAX);
    if (elements.failed)
        tp_cursor_fail(input);
}

static tp_payload_outcome walk_payload(walk_state *walk);

static bool fits_exactly(const tp_event *event, payload_layout layout)
{
    walk_state walk = {.event = event, .visitor = &(tp_payload_visitor){0}, .layout = layout};
    tp_payload_outcome outcome = walk_payload(&walk);
    return outcome.whole && tp_cursor_left(&outcome.rest) == 0 && !walk.has_odd_bool;
}

/* Nothing marks such an event for certain. EventSource.Write puts its fields in one object without
 * a name, which settles it where both layouts fit. */
static payload_layout choose_layout(const tp_event *event)
{
    const tp_schema *schema = event->schema;
    if (schema->from_table || !fits_exactly(event, LAYOUT_SELF_DESCRIBING))
        return LAYOUT_DECLARED;
    bool is_wrapped = schema->field_count == 1 && schema->fields[0].type == TP_TYPE_OBJECT &&
                      !*schema->fields[0].name;
    return is_wrapped || !fits_exactly(event, LAYOUT_DECLARED) ? LAYOUT_SELF_DESCRIBING
                                                               : LAYOUT_DECLARED;
}

static tp_wire_type stored_type(walk_state *walk, tp_wire_type declared)
{
    if (declared != TP_TYPE_BOOL32 && declared != TP_TYPE_DECIMAL)
        return declared;
    if (walk->layout == LAYOUT_UNDECIDED)
        walk->layout = choose_layout(walk->event);
    if (walk->layout == LAYOUT_DECLARED)
        return declared;
    return declared == TP_TYPE_BOOL32 ? TP_TYPE_BOOL8 : TP_TYPE_F64;
}

/* Returns the field's value, if it is an integer. `length` is for fixed and counted arrays. */
static uint64_t walk_field(walk_state *walk, const char *name, const tp_wire_field *field,
                           tp_cursor *input, uint64_t length)
{
    tp_value value = {0};
    if (walk->steps_left == 0) {
        tp_cursor_fail(input);
        return 0;
    }
    walk->steps_left--;
    if (field->type == TP_TYPE_OBJECT) {
        walk_object(walk, name, field, input);
    } else if (field->type == TP_TYPE_REL_LOC || field->type == TP_TYPE_DATA_LOC) {
        walk_located_array(walk, name, field, input);
    } else if (field->type == TP_TYPE_GAP16) {
        tp_cursor_skip(input, sizeof(uint16_t));
    } else if (field->type == TP_TYPE_POINTER_GAP) {
        tp_cursor_skip(input, walk->event->pointer_bytes - sizeof(uint32_t));
    } else if (field->child_count > 0) {
        length = field->type == TP_TYPE_ARRAY ? tp_cursor_u16(input) : (uint32_t)length;
        if (!input->failed)
            walk_array(walk, name, field, input, length);
    } else {
        tp_wire_type type = stored_type(walk, field->type);
        tp_cursor ahead = *input;
        walk->has_odd_bool |= type == TP_TYPE_BOOL32 && tp_cursor_u32(&ahead) > 1;
        value = read_value(type, input, walk->event->pointer_bytes);
        report(walk, name, type, &value, input);
    }
    if (!input->failed)
        walk->furthest = TP_MAX(walk->furthest, input->at);
    return value.integer;
}

static tp_payload_outcome walk_payload(walk_state *walk)
{
    const tp_schema *schema = walk->event->schema;
    tp_cursor input = tp_event_payload(walk->event);
    walk->furthest = input.at;
    walk->steps_left = FREE_STEPS + STEPS_PER_BYTE * (uint64_t)walk->event->payload_bytes;
    uint32_t count = schema->field_count;
    /* Only tracepipe's own samplers put a weight after a sample's kind. */
    if (schema->source == TP_SOURCE_SAMPLER && tp_cursor_left(&input) == sizeof(uint32_t))
        count = TP_MIN(count, 1);
    walk_members(walk, schema->fields, count, &input);
    return (tp_payload_outcome){!input.failed, {walk->furthest, input.end, false}};
}

tp_payload_outcome tp_payload_visit(const tp_event *event, const tp_payload_visitor *visitor)
{
    walk_state walk = {.event = event, .visitor = visitor};
    return walk_payload(&walk);
}

typedef struct search_state {
    walk_state walk;
    const char *name;
    uint32_t open_arrays;
    tp_value *found;
} search_state;

static void search_value(void *self, const char *name, const tp_value *value)
{
    search_state *search = self;
    if (search->open_arrays == 0 && strcmp(name, search->name) == 0) {
        *search->found = *value;
        search->walk.stopped = true;
    }
}

static void search_begin(void *self, const char *name, bool is_array)
{
    (void)name;
    ((search_state *)self)->open_arrays += is_array;
}

static void search_end(void *self, bool is_array)
{
    ((search_state *)self)->open_arrays -= is_array;
}

bool tp_payload_find(const tp_event *event, const char *name, tp_value *value)
{
    search_state search = {.name = name, .found = value};
    tp_payload_visitor visitor = {&search, search_value, search_begin, search_end};
    search.walk = (walk_state){.event = event, .visitor = &visitor};
    walk_payload(&search.walk);
    return search.walk.stopped;
}

uint64_t tp_payload_integer(const tp_event *event, const char *name)
{
    tp_value value;
    return tp_payload_find(event, name, &value) ? value.integer : 0;
}

double tp_payload_real(const tp_event *event, const char *name)
{
    tp_value value;
    return tp_payload_find(event, name, &value) ? value.real : 0;
}

const char *tp_payload_text(const tp_event *event, const char *name, tp_buffer *scratch)
{
    tp_value value;
    tp_buffer_clear(scratch);
    if (tp_payload_find(event, name, &value))
        tp_value_text(&value, scratch);
    return tp_buffer_cstring(scratch);
}
