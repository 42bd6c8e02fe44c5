/* The line tables that a program gave libtracepipe with the code that it registered. */
#pragma once

#include "tool/symbols/history.h"

void tp_line_tables_event(tp_history *tables, const tp_event *event);
/* The line at an offset in `code`, with its file in `file`; 0 if there is none. */
uint32_t tp_line_tables_find(const tp_history *tables, const tp_code *code, uint32_t offset,
                             tp_utf16 *file);
