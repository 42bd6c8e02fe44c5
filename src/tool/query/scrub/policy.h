/* Which texts of which events are known to be harmless. Any other is removed. */
#pragma once

#include "tool/model/event.h"

typedef enum tp_scrub_action {
    TP_SCRUB_REMOVE,
    TP_SCRUB_KEEP,
    TP_SCRUB_FILE_PATH,
    TP_SCRUB_COMMAND_LINE,
    TP_SCRUB_THREAD_NAME,
    TP_SCRUB_URL_PATH,
    TP_SCRUB_ROUTE_VALUES,
    TP_SCRUB_ROUTE_TEMPLATE,
    TP_SCRUB_TAGS,
    TP_SCRUB_NOTE, /* our own words, which stay unless they hold a path or a URL */
} tp_scrub_action;

/* An argument of DiagnosticSource is a field that is named by its key. */
tp_scrub_action tp_scrub_action_for(const tp_schema *schema, const char *field);

/* Whether the event has an array of bytes or characters that could hold anything. */
bool tp_scrub_finds_opaque_data(const tp_schema *schema);
