/* Writes events one by one: as text for people, as JSON lines, or as CSV. */
#pragma once

#include "tool/symbols/code_map.h"

#include <stdio.h>

typedef enum tp_event_format {
    TP_EVENTS_TEXT,
    TP_EVENTS_JSON,
    TP_EVENTS_CSV,
} tp_event_format;

typedef struct tp_event_list tp_event_list;

tp_event_list *tp_event_list_new(FILE *out, tp_event_format format, bool with_stacks);
/* Gives the code map that names the stacks of the events that follow. */
void tp_event_list_name_by(tp_event_list *list, tp_code_map *code);
void tp_event_list_free(tp_event_list *list);

void tp_event_list_write(tp_event_list *list, const tp_event *event);

/* The id under which an event is shown. TraceEvent, and so every script built on it, gives
 * GC/CommittedUsage an id of its own, though on the wire it shares one. */
uint32_t tp_event_listed_id(const tp_schema *schema);
