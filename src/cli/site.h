/* A place in the code, as columns of a table. */
#pragma once

#include "cli/table.h"
#include "model/profile.h"

#define TP_SITE_COLUMNS(heading)                                          \
    {"function", NULL, TP_COLUMN_TEXT}, {"module", NULL, TP_COLUMN_TEXT}, \
        {"file", NULL, TP_COLUMN_TEXT}, {"line", NULL, TP_COLUMN_COUNT},  \
    {                                                                     \
        NULL, heading, TP_COLUMN_TEXT                                     \
    }

/* Adds the cells of those columns. */
void tp_table_site(tp_table *table, const tp_profile *profile, const tp_frame *frame);
