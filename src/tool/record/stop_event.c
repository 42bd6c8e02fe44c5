#include "tool/record/stop_event.h"

#include "tool/base/log.h"
#include "tool/model/payload.h"

#include <strings.h>

bool tp_stop_event_parse_filter(tp_stop_event *stop, const char *filter)
{
    for (const char *at = filter;; at++) {
        at += strspn(at, " ");
        size_t length = strcspn(at, ",");
        size_t name_length = strcspn(at, ":,");
        if (name_length == 0 || name_length == length)
            return false;
        char *pair = tp_format("%.*s", (int)length, at);
        pair[name_length] = '\0';
        TP_PUSH(stop->fields, (tp_field_match){pair, pair + name_length + 1});
        at += length;
        if (!*at)
            return true;
    }
}

/* Tools spell one event both as GC/Start and as GCStart. */
static bool names_agree(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "/");
        b += strspn(b, "/");
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

static bool wants(void *self, const tp_schema *schema)
{
    const tp_stop_event *stop = self;
    return strcasecmp(schema->provider, stop->provider) == 0 &&
           (!stop->name || names_agree(schema->name, stop->name));
}

static bool field_matches(tp_stop_event *stop, const tp_event *event, const tp_field_match *field)
{
    tp_value value;
    if (!tp_payload_find(event, field->name, &value)) {
        if (!stop->has_warned)
            tp_log_warning("%s has no field '%s', so it cannot stop the recording. `tracepipe "
                           "events` shows its fields.",
                           event->schema->name, field->name);
        stop->has_warned = true;
        return false;
    }
    tp_buffer_clear(&stop->text);
    tp_value_text(&value, &stop->text);
    const char *text = tp_buffer_cstring(&stop->text);
    return (value.kind == TP_VALUE_BOOL ? strcasecmp : strcmp)(text, field->value) == 0;
}

static void on_event(void *self, const tp_event *event)
{
    tp_stop_event *stop = self;
    TP_EACH (field, stop->fields)
        if (stop->seen || !field_matches(stop, event, field))
            return;
    stop->seen = true;
}

tp_sink tp_stop_event_sink(tp_stop_event *stop)
{
    return (tp_sink){.self = stop, .wants = wants, .event = on_event};
}

void tp_stop_event_free(tp_stop_event *stop)
{
    TP_EACH (field, stop->fields)
        free(field->name);
    TP_VEC_FREE(stop->fields);
    tp_buffer_free(&stop->text);
}
