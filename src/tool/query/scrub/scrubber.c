#include "tool/query/scrub/scrubber.h"

#include "common/utf.h"
#include "tool/base/text.h"
#include "tool/base/user_names.h"
#include "tool/model/payload.h"
#include "tool/model/request_events.h"
#include "tool/query/scrub/policy.h"

#include <xxhash.h>

enum {
    MAX_REQUEST_PATHS = 4096,
    MAX_REMOVALS = 10000,
};

tp_scrubber *tp_scrubber_new(void)
{
    tp_scrubber *scrubber = tp_alloc(1, sizeof *scrubber);
    tp_text_scrubber_init(&scrubber->texts);
    return scrubber;
}

void tp_scrubber_free(tp_scrubber *scrubber)
{
    if (!scrubber)
        return;
    TP_VEC_FREE(scrubber->removals);
    tp_text_scrubber_free(&scrubber->texts);
    tp_intern_free(&scrubber->removal_ids);
    tp_intern_free(&scrubber->paths);
    tp_map_free(&scrubber->request_paths);
    tp_buffer_free(&scrubber->payload);
    tp_buffer_free(&scrubber->text);
    tp_buffer_free(&scrubber->replacement);
    tp_buffer_free(&scrubber->key);
    TP_VEC_FREE(scrubber->labels);
    tp_arena_free(&scrubber->label_texts);
    free(scrubber);
}

/* Its three names are interned as one, and then pointed into. */
static void count_removal(tp_scrubber *scrubber, const char *what, const tp_schema *schema,
                          const char *field)
{
    const char *parts[] = {schema ? schema->provider : "", schema ? schema->name : "", field};
    tp_buffer id_text = {0};
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++)
        tp_buffer_put(&id_text, parts[i], strlen(parts[i]) + 1);
    uint32_t id;
    if (tp_intern_find(&scrubber->removal_ids, id_text.bytes, id_text.size, &id)) {
        scrubber->removals.items[id].count++;
    } else if (scrubber->removals.count < MAX_REMOVALS) {
        id = tp_intern(&scrubber->removal_ids, id_text.bytes, id_text.size);
        const char *provider = tp_intern_lookup(&scrubber->removal_ids, id);
        const char *event = provider + strlen(provider) + 1;
        TP_PUSH(scrubber->removals,
                (tp_removal){what, provider, event, event + strlen(event) + 1, 1});
    }
    tp_buffer_free(&id_text);
}

/* Programs name their threads after anything, but the runtime's start with ".NET". */
static void put_thread_name(const tp_scrubber *scrubber, const char *name, tp_buffer *out)
{
    if (tp_text_starts_with(name, ".NET "))
        tp_buffer_text(out, name);
    else
        tp_scrub_whole(&scrubber->texts, name, out);
}

const char *tp_scrub_thread_name(tp_scrubber *scrubber, const char *name)
{
    tp_buffer_clear(&scrubber->replacement);
    put_thread_name(scrubber, name, &scrubber->replacement);
    if (strcmp(name, tp_buffer_cstring(&scrubber->replacement)) != 0)
        count_removal(scrubber, "thread name", NULL, "");
    return tp_buffer_cstring(&scrubber->replacement);
}

/* Returns what it is that the action takes out. */
static const char *put_replacement(tp_scrubber *scrubber, tp_scrub_action action, const char *text)
{
    tp_buffer *out = &scrubber->replacement;
    tp_buffer_clear(out);
    switch (action) {
    case TP_SCRUB_COMMAND_LINE:
        tp_scrub_command_line(text, out);
        return "command line";
    case TP_SCRUB_THREAD_NAME:
        put_thread_name(scrubber, text, out);
        return "thread name";
    case TP_SCRUB_URL_PATH:
        tp_scrub_url_path(&scrubber->texts, text, out);
        return "values in a URL";
    case TP_SCRUB_ROUTE_VALUES:
        tp_scrub_route_values(&scrubber->texts, text, out);
        return "values in a URL";
    case TP_SCRUB_TAGS:
        tp_scrub_tags(&scrubber->texts, text, out);
        return "values of tags";
    case TP_SCRUB_NOTE:
        tp_buffer_text(out, strpbrk(text, "/\\") ? "A note of the recorder was removed." : text);
        return "text";
    default:
        tp_scrub_whole(&scrubber->texts, text, out);
        return "text";
    }
}

/* The walk over one event, which copies its payload up to each text that it changes. */
typedef struct payload_scrub {
    tp_scrubber *scrubber;
    const tp_event *event;
    size_t copied;
    bool has_offsets; /* some field points at another, so nothing may move */
} payload_scrub;

static bool has_located_array(const tp_wire_field *fields, uint32_t count)
{
    for (const tp_wire_field *field = fields; count > 0; field++, count--)
        if (field->type == TP_TYPE_REL_LOC || field->type == TP_TYPE_DATA_LOC ||
            has_located_array(field->children, field->child_count))
            return true;
    return false;
}

static void copy_until(payload_scrub *walk, size_t end)
{
    if (end > walk->copied)
        tp_buffer_put(&walk->scrubber->payload, walk->event->payload + walk->copied,
                      end - walk->copied);
    walk->copied = TP_MAX(walk->copied, end);
    if (walk->scrubber->payload.failed)
        tp_out_of_memory();
}

/* Where a value lies in the new payload, with its length unchanged. */
static uint8_t *copy_value(payload_scrub *walk, const tp_value *value)
{
    size_t offset = (size_t)(value->bytes - walk->event->payload);
    copy_until(walk, offset + value->size);
    const tp_buffer *payload = &walk->scrubber->payload;
    return payload->bytes + payload->size - (walk->copied - offset);
}

static size_t unit_bytes_of(const tp_value *value)
{
    return value->kind == TP_VALUE_UTF16 ? sizeof(uint16_t) : 1;
}

static void replace_value(payload_scrub *walk, const tp_value *value, const char *text)
{
    bool is_terminated = value->type == TP_TYPE_UTF16Z || value->type == TP_TYPE_UTF8Z;
    if (!is_terminated || walk->has_offsets) {
        uint8_t *bytes = copy_value(walk, value);
        memset(bytes, 0, value->size);
        for (size_t at = 0; at < value->size; at += unit_bytes_of(value))
            bytes[at] = '*';
        return;
    }
    size_t offset = (size_t)(value->bytes - walk->event->payload);
    copy_until(walk, offset);
    if (value->kind == TP_VALUE_UTF16)
        tp_utf8_to_utf16(&walk->scrubber->payload, text, strlen(text));
    else
        tp_buffer_text(&walk->scrubber->payload, text);
    walk->copied = offset + value->size;
}

static const char *text_of(const tp_value *value, tp_buffer *buffer)
{
    tp_buffer_clear(buffer);
    tp_value_text(value, buffer);
    return tp_buffer_cstring(buffer);
}

static void scrub_value(void *self, const char *name, const tp_value *value)
{
    payload_scrub *walk = self;
    tp_scrubber *scrubber = walk->scrubber;
    const tp_schema *schema = walk->event->schema;
    if ((value->kind != TP_VALUE_UTF8 && value->kind != TP_VALUE_UTF16) || value->size == 0)
        return;
    name = name ? name : "";
    bool is_argument = strcmp(schema->provider, TP_DIAGNOSTIC_PROVIDER) == 0;
    if (is_argument && strcmp(name, "Key") == 0)
        text_of(value, &scrubber->key);
    else if (is_argument && strcmp(name, "Value") == 0)
        name = tp_buffer_cstring(&scrubber->key);

    tp_scrub_action action = tp_scrub_action_for(schema, name);
    if (action == TP_SCRUB_FILE_PATH && !scrubber->keeps_file_paths &&
        tp_hide_user_names(copy_value(walk, value), value->size, unit_bytes_of(value)))
        count_removal(scrubber, "user name", schema, name);
    if (action == TP_SCRUB_KEEP || action == TP_SCRUB_FILE_PATH ||
        action == TP_SCRUB_ROUTE_TEMPLATE)
        return;
    const char *text = text_of(value, &scrubber->text);
    const char *what = put_replacement(scrubber, action, text);
    const char *replacement = tp_buffer_cstring(&scrubber->replacement);
    /* A NUL inside a counted text hides the rest from the comparison. */
    bool is_terminated = value->type == TP_TYPE_UTF16Z || value->type == TP_TYPE_UTF8Z;
    if (is_terminated && strcmp(text, replacement) == 0)
        return;
    replace_value(walk, value, replacement);
    count_removal(scrubber, what, schema, name);
}

static bool is_all_zeros(tp_cursor bytes)
{
    while (tp_cursor_left(&bytes) > 0)
        if (tp_cursor_u8(&bytes) != 0)
            return false;
    return true;
}

/* Zeros read as empty texts and arrays, whatever the fields are. */
static void scrub_payload(tp_scrubber *scrubber, tp_event *event)
{
    const tp_schema *schema = event->schema;
    tp_buffer_clear(&scrubber->payload);
    payload_scrub walk = {.scrubber = scrubber,
                          .event = event,
                          .has_offsets = has_located_array(schema->fields, schema->field_count)};
    tp_cursor unexplained = tp_event_payload(event);
    if (!tp_scrub_finds_opaque_data(schema)) {
        tp_payload_outcome outcome =
            tp_payload_visit(event, &(tp_payload_visitor){.self = &walk, .value = scrub_value});
        unexplained = outcome.whole ? outcome.rest : unexplained;
    }
    size_t zeros = tp_cursor_left(&unexplained);
    if (zeros == event->payload_bytes)
        tp_buffer_clear(&scrubber->payload);
    else
        copy_until(&walk, event->payload_bytes - zeros);
    tp_buffer_zeros(&scrubber->payload, zeros);
    if (scrubber->payload.failed)
        tp_out_of_memory();
    if (!is_all_zeros(unexplained))
        count_removal(scrubber, "bytes of unknown meaning", schema, "");
    event->payload = scrubber->payload.bytes;
    event->payload_bytes = (uint32_t)scrubber->payload.size;
}

static void scrub_labels(tp_scrubber *scrubber, tp_event *event)
{
    scrubber->labels.count = 0;
    tp_arena_free(&scrubber->label_texts);
    for (uint32_t i = 0; i < event->label_count; i++) {
        tp_label label = event->labels[i];
        if (label.text) {
            put_replacement(scrubber, TP_SCRUB_REMOVE, label.text);
            label.text =
                tp_arena_text(&scrubber->label_texts, tp_buffer_cstring(&scrubber->replacement));
            count_removal(scrubber, "label", event->schema, label.key);
        }
        TP_PUSH(scrubber->labels, label);
    }
    event->labels = scrubber->labels.items;
}

static uint64_t request_key(const tp_event *event)
{
    return XXH64(event->activity_id, TP_GUID_BYTES, event->pid);
}

static void remember_path(tp_scrubber *scrubber, const tp_event *event)
{
    if (scrubber->request_paths.count >= MAX_REQUEST_PATHS) {
        tp_map_clear(&scrubber->request_paths);
        tp_intern_free(&scrubber->paths);
        scrubber->paths = (tp_intern_table){0};
    }
    *tp_map_at(&scrubber->request_paths, request_key(event)) =
        tp_intern_text(&scrubber->paths, tp_payload_text(event, "path", &scrubber->text));
}

static void learn_from_arguments(tp_scrubber *scrubber, const tp_event *event)
{
    const uint64_t *path = tp_map_find(&scrubber->request_paths, request_key(event));
    tp_diagnostic_arguments arguments = tp_diagnostic_arguments_of(event);
    while (tp_diagnostic_arguments_next(&arguments)) {
        const char *value = tp_utf16_cstring(&scrubber->text, arguments.value);
        if (tp_utf16_is(arguments.key, TP_ARGUMENT_ROUTE_TEMPLATE))
            tp_text_scrubber_learn_template(&scrubber->texts, value);
        else if (path && tp_utf16_is(arguments.key, TP_ARGUMENT_ROUTE_VALUES))
            tp_text_scrubber_learn_route(
                &scrubber->texts, tp_intern_lookup(&scrubber->paths, (uint32_t)*path), value);
    }
}

static void learn(void *self, const tp_event *event)
{
    if (event->schema->source != TP_SOURCE_OTHER || !event->activity_id)
        return;
    tp_request_event kind = tp_request_event_of(event->schema);
    if (kind == TP_EVENT_REQUEST_START)
        remember_path(self, event);
    else if (kind == TP_EVENT_DIAGNOSTIC)
        learn_from_arguments(self, event);
}

static bool teaches(void *self, const tp_schema *schema)
{
    (void)self;
    tp_request_event kind = tp_request_event_of(schema);
    return kind == TP_EVENT_REQUEST_START || kind == TP_EVENT_DIAGNOSTIC;
}

tp_sink tp_scrubber_learning_sink(tp_scrubber *scrubber)
{
    return (tp_sink){.self = scrubber, .wants = teaches, .event = learn};
}

void tp_scrub_event(tp_scrubber *scrubber, tp_event *event)
{
    learn(scrubber, event);
    if (event->payload_bytes > 0)
        scrub_payload(scrubber, event);
    if (event->label_count > 0)
        scrub_labels(scrubber, event);
}
