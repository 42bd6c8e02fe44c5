#include "tool/write/event_list.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/memory_stream.h"
#include "tool/model/payload.h"
#include "tool/query/measures/sample_state.h"

#include <inttypes.h>

struct tp_event_list {
    FILE *out;
    tp_event_format format;
    bool with_stacks;
    tp_code_map *code;
    bool has_heading;
    tp_buffer line;
    tp_buffer scratch;

    const tp_schema *schema; /* text: of the event being written */
    bool needs_space;

    tp_memory_stream cell; /* CSV: takes the JSON of the fields */
};

tp_event_list *tp_event_list_new(FILE *out, tp_event_format format, bool with_stacks)
{
    tp_event_list *list = tp_alloc(1, sizeof *list);
    *list = (tp_event_list){.out = out, .format = format, .with_stacks = with_stacks};
    tp_memory_stream_open(&list->cell);
    return list;
}

void tp_event_list_name_by(tp_event_list *list, tp_code_map *code)
{
    list->code = code;
}

static void write_csv_heading(tp_event_list *list)
{
    if (list->format == TP_EVENTS_CSV && !list->has_heading)
        fprintf(list->out, "time_ns,pid,thread,provider,id,name,activity_id,fields,undecoded%s\r\n",
                list->with_stacks ? ",stack" : "");
    list->has_heading = true;
}

void tp_event_list_free(tp_event_list *list)
{
    write_csv_heading(list);
    tp_memory_stream_close(&list->cell);
    tp_buffer_free(&list->line);
    tp_buffer_free(&list->scratch);
    free(list);
}

uint32_t tp_event_listed_id(const tp_schema *schema)
{
    const uint32_t committed_usage_id = 65524;
    return schema->from_table && strcmp(schema->name, "GC/CommittedUsage") == 0 ? committed_usage_id
                                                                                : schema->id;
}

/* Our own events are of no thread, and say so with an id that none has. */
static tp_shown show_thread(const tp_event *event, const char *none)
{
    tp_shown shown;
    if (event->thread == UINT32_MAX)
        snprintf(shown.text, sizeof shown.text, "%s", none);
    else
        snprintf(shown.text, sizeof shown.text, "%" PRIu64, event->thread);
    return shown;
}

static uint32_t frames_to_write(const tp_event_list *list, const tp_event *event)
{
    return list->with_stacks && event->stack ? event->stack->depth : 0;
}

/* "Module!Namespace.Type.Method", or as much of it as is known and the address. */
static void put_frame(tp_buffer *out, tp_code_map *map, const tp_event *event, uint32_t index)
{
    const tp_code *code = tp_event_frame(map, event, index);
    if (code && *code->module->name) {
        tp_buffer_text(out, code->module->name);
        tp_buffer_u8(out, '!');
    }
    if (code && code->name)
        tp_buffer_text(out, code->name);
    else
        tp_buffer_printf(out, "0x%" PRIx64, event->stack->addresses[index]);
}

static tp_buffer *fresh_scratch(tp_event_list *list)
{
    tp_buffer_clear(&list->scratch);
    return &list->scratch;
}

static const char *guid_text(tp_event_list *list, const uint8_t *guid)
{
    tp_guid_text(guid, fresh_scratch(list));
    return tp_buffer_cstring(&list->scratch);
}

/* The bytes that no field explains, in hexadecimal; NULL if the payload fits its schema. */
static const char *undecoded_text(tp_event_list *list, tp_payload_outcome outcome)
{
    if (outcome.whole && tp_cursor_left(&outcome.rest) == 0)
        return NULL;
    tp_hex_text(outcome.rest.at, tp_cursor_left(&outcome.rest), fresh_scratch(list));
    return tp_buffer_cstring(&list->scratch);
}

static void end_line(tp_event_list *list, const char *ending)
{
    tp_buffer_text(&list->line, ending);
    if (list->line.failed)
        tp_out_of_memory();
    fwrite(list->line.bytes, 1, list->line.size, list->out);
    tp_buffer_clear(&list->line);
}

static const char *label_text(tp_event_list *list, const tp_label *label)
{
    if (label->text)
        return label->text;
    tp_buffer_printf(fresh_scratch(list), "%" PRId64, label->number);
    return tp_buffer_cstring(&list->scratch);
}

static void write_json_context(tp_event_list *list, const tp_event *event, tp_json *json)
{
    if (event->activity_id)
        tp_json_string(json, "activity_id", guid_text(list, event->activity_id));
    if (event->related_activity_id)
        tp_json_string(json, "related_activity_id", guid_text(list, event->related_activity_id));
    if (event->label_count == 0)
        return;
    tp_json_begin_object(json, "labels");
    for (uint32_t i = 0; i < event->label_count; i++)
        tp_json_string(json, event->labels[i].key, label_text(list, &event->labels[i]));
    tp_json_end_object(json);
}

static void write_json_stack(tp_event_list *list, const tp_event *event, tp_json *json)
{
    tp_json_begin_array(json, "stack");
    for (uint32_t i = 0; i < frames_to_write(list, event); i++) {
        const tp_code *code = tp_event_frame(list->code, event, i);
        tp_buffer_printf(fresh_scratch(list), "0x%" PRIx64, event->stack->addresses[i]);
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "address", tp_buffer_cstring(&list->scratch));
        tp_json_string(json, "function", code && code->name ? code->name : "");
        tp_json_string(json, "module", code ? code->module->name : "");
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_json(tp_event_list *list, const tp_event *event)
{
    const tp_schema *schema = event->schema;
    tp_json json = {.out = list->out};
    tp_json_begin_object(&json, NULL);
    tp_json_int(&json, "time_ns", event->time_ns);
    tp_json_uint(&json, "pid", event->pid);
    if (event->thread == UINT32_MAX)
        tp_json_string(&json, "thread", NULL);
    else
        tp_json_uint(&json, "thread", event->thread);
    tp_json_string(&json, "provider", schema->provider);
    tp_json_uint(&json, "id", tp_event_listed_id(schema));
    tp_json_string(&json, "name", schema->name);
    tp_json_uint(&json, "version", schema->version);
    tp_json_uint(&json, "level", schema->level);
    write_json_context(list, event, &json);
    const char *undecoded =
        undecoded_text(list, tp_payload_json(event, &json, "fields", &list->scratch));
    if (undecoded)
        tp_json_string(&json, "undecoded", undecoded);
    if (list->with_stacks)
        write_json_stack(list, event, &json);
    tp_json_end_object(&json);
}

static void put_cell(tp_event_list *list, const char *text)
{
    tp_buffer_u8(&list->line, ',');
    tp_text_csv(&list->line, text ? text : "");
}

static void write_csv(tp_event_list *list, const tp_event *event)
{
    write_csv_heading(list);
    tp_buffer_printf(&list->line, "%" PRId64 ",%u,%s", event->time_ns, event->pid,
                     show_thread(event, "").text);
    put_cell(list, event->schema->provider);
    tp_buffer_printf(&list->line, ",%u", tp_event_listed_id(event->schema));
    put_cell(list, event->schema->name);
    put_cell(list, event->activity_id ? guid_text(list, event->activity_id) : NULL);

    tp_payload_outcome outcome =
        tp_payload_json(event, &(tp_json){.out = list->cell.file}, NULL, &list->scratch);
    size_t size;
    char *fields = tp_memory_stream_take(&list->cell, &size);
    fields[size - 1] = '\0'; /* was the newline */
    put_cell(list, fields);
    put_cell(list, undecoded_text(list, outcome));

    tp_buffer *stack = fresh_scratch(list);
    for (uint32_t i = 0; i < frames_to_write(list, event); i++) {
        tp_buffer_text(stack, i > 0 ? ";" : "");
        put_frame(stack, list->code, event, i);
    }
    if (list->with_stacks)
        put_cell(list, tp_buffer_cstring(stack));
    end_line(list, "\r\n");
}

static void put_key(tp_event_list *list, const char *name)
{
    if (list->needs_space)
        tp_buffer_u8(&list->line, ' ');
    if (name) {
        tp_text_terminal(&list->line, name);
        tp_buffer_u8(&list->line, '=');
    }
    list->needs_space = true;
}

static void put_pair(tp_event_list *list, const char *name, const char *text)
{
    put_key(list, name);
    tp_text_terminal(&list->line, text);
}

/* Many of the runtime's addresses are declared as plain integers. */
static bool is_address(const tp_schema *schema, const char *name, const tp_value *value)
{
    return value->type == TP_TYPE_POINTER ||
           (schema->from_table && value->type == TP_TYPE_U64 && name &&
            (tp_text_ends_with(name, "ID") || tp_text_ends_with(name, "Address")));
}

static void put_value(void *self, const char *name, const tp_value *value)
{
    tp_event_list *list = self;
    put_key(list, name);
    if (is_address(list->schema, name, value)) {
        tp_buffer_printf(&list->line, "%#" PRIx64, value->integer);
        return;
    }
    const char *quote = value->kind == TP_VALUE_UTF8 || value->kind == TP_VALUE_UTF16 ? "\"" : "";
    tp_value_text(value, fresh_scratch(list));
    tp_buffer_text(&list->line, quote);
    tp_text_terminal(&list->line, tp_buffer_cstring(&list->scratch));
    tp_buffer_text(&list->line, quote);
}

static void put_opening(void *self, const char *name, bool is_array)
{
    tp_event_list *list = self;
    put_key(list, name);
    tp_buffer_u8(&list->line, is_array ? '[' : '{');
    list->needs_space = false;
}

static void put_closing(void *self, bool is_array)
{
    tp_event_list *list = self;
    tp_buffer_u8(&list->line, is_array ? ']' : '}');
    list->needs_space = true;
}

static void write_text(tp_event_list *list, const tp_event *event)
{
    tp_buffer *line = &list->line;
    list->schema = event->schema;
    list->needs_space = true;
    tp_buffer_printf(line, "%11.6fs %7s", (double)event->time_ns / TP_NS_PER_S,
                     show_thread(event, "-").text);
    put_pair(list, NULL, event->schema->provider);
    if (*event->schema->name)
        put_pair(list, NULL, event->schema->name);
    else
        tp_buffer_printf(line, " #%u", event->schema->id);

    tp_payload_visitor visitor = {list, put_value, put_opening, put_closing};
    const char *undecoded = undecoded_text(list, tp_payload_visit(event, &visitor));
    if (undecoded)
        put_pair(list, "undecoded", undecoded);
    if (event->activity_id)
        put_pair(list, "activity", guid_text(list, event->activity_id));
    for (uint32_t i = 0; i < event->label_count; i++)
        put_pair(list, event->labels[i].key, label_text(list, &event->labels[i]));

    for (uint32_t i = 0; i < frames_to_write(list, event); i++) {
        put_frame(fresh_scratch(list), list->code, event, i);
        tp_buffer_text(line, "\n        at ");
        tp_text_terminal(line, tp_buffer_cstring(&list->scratch));
    }
    end_line(list, "\n");
}

void tp_event_list_write(tp_event_list *list, const tp_event *event)
{
    if (list->format == TP_EVENTS_JSON)
        write_json(list, event);
    else if (list->format == TP_EVENTS_CSV)
        write_csv(list, event);
    else
        write_text(list, event);
}
