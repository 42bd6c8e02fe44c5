#include "tool/model/own_note.h"

#include "common/own_events.h"
#include "common/providers.h"
#include "common/utf.h"

enum {
    /* Beyond the schemas of any stream that gets a note. */
    SCHEMA_INDEX = 1022,
    MAX_NOTES = 32,
};

static const tp_wire_field FIELDS[] = {{.name = "Key", .type = TP_TYPE_UTF16Z},
                                       {.name = "Text", .type = TP_TYPE_UTF16Z}};
static const tp_schema SCHEMA = {.index = SCHEMA_INDEX,
                                 .source = TP_SOURCE_OWN,
                                 .provider = TP_OWN_PROVIDER,
                                 .name = "Note",
                                 .id = TP_OWN_NOTE,
                                 .level = TP_PROVIDER_LEVEL_INFO,
                                 .fields = FIELDS,
                                 .field_count = TP_COUNT_OF(FIELDS)};

void tp_own_note_write(const tp_sink *sink, const tp_trace_header *header, int64_t time_ns,
                       const char *key, const char *text)
{
    tp_buffer payload = {0};
    tp_buffer_utf16z(&payload, key);
    tp_buffer_utf16z(&payload, text);
    sink->event(sink->self, &(tp_event){.schema = &SCHEMA,
                                        .time_ns = time_ns,
                                        .thread = TP_OWN_NO_THREAD,
                                        .capture_thread = TP_OWN_NO_THREAD,
                                        .pid = header->pid,
                                        .pointer_bytes = header->pointer_bytes,
                                        .payload = payload.bytes,
                                        .payload_bytes = (uint32_t)payload.size});
    tp_buffer_free(&payload);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_NOTE);
}

static void on_note(void *self, const tp_event *event)
{
    tp_own_note_reader *reader = self;
    tp_cursor payload = tp_event_payload(event);
    tp_utf16 key = tp_cursor_utf16z(&payload);
    tp_utf16 text = tp_cursor_utf16z(&payload);
    if (payload.failed || reader->notes->count >= MAX_NOTES)
        return;
    tp_buffer scratch = {0};
    const char *kept_key = tp_intern_string(&reader->keys, tp_utf16_cstring(&scratch, key));
    tp_notes_warn(reader->notes, kept_key, "%s", tp_utf16_cstring(&scratch, text));
    tp_buffer_free(&scratch);
}

tp_sink tp_own_note_sink(tp_own_note_reader *reader)
{
    return (tp_sink){.self = reader, .wants = wants, .event = on_note};
}
