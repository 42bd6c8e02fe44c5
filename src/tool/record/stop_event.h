/* Watches for the event that is to end a recording (--stopping-event-*). */
#pragma once

#include "tool/base/memory.h"
#include "tool/model/event.h"

typedef struct tp_field_match {
    char *name; /* owns `value` too */
    const char *value;
} tp_field_match;

typedef struct tp_stop_event {
    const char *provider;
    const char *name; /* NULL for any */
    TP_VEC(tp_field_match) fields;
    bool seen;

    bool has_warned;
    tp_buffer text;
} tp_stop_event;

/* Takes `field:value,...`. False if it has another form. */
bool tp_stop_event_parse_filter(tp_stop_event *stop, const char *filter);
tp_sink tp_stop_event_sink(tp_stop_event *stop);
void tp_stop_event_free(tp_stop_event *stop);
