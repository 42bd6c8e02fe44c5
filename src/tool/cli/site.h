/* A place in the code, as columns of a table. */
#pragma once

#include "tool/cli/table.h"
#include "tool/model/profile.h"

/* clang-format off */
#define TP_SITE_COLUMNS(heading)                                                             \
    {"function", NULL, TP_COLUMN_TEXT}, {"module", NULL, TP_COLUMN_TEXT},                    \
    {"file", NULL, TP_COLUMN_TEXT}, {"line", NULL, TP_COLUMN_ID},                            \
    {"caller", NULL, TP_COLUMN_TEXT}, {"caller_module", NULL, TP_COLUMN_TEXT},               \
    {"caller_file", NULL, TP_COLUMN_TEXT}, {"caller_line", NULL, TP_COLUMN_ID},              \
    {NULL, heading, TP_COLUMN_TEXT}
/* clang-format on */

/* Adds the cells of those columns, for a stack as tp_profile_keep_sites leaves it. */
void tp_table_site(tp_table *table, const tp_profile *profile, uint32_t stack);
