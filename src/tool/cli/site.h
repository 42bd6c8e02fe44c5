/* A place in the code, as columns of a table. */
#pragma once

#include "tool/cli/table.h"
#include "tool/model/profile.h"

/* clang-format off */
#define TP_SITE_COLUMNS(heading)                                                             \
    {"function", NULL, TP_COLUMN_TEXT}, {"module", NULL, TP_COLUMN_TEXT},                    \
    {"file", NULL, TP_COLUMN_TEXT}, {"line", NULL, TP_COLUMN_ID},                            \
    {"last_line", NULL, TP_COLUMN_COUNT},                                                    \
    {"caller", NULL, TP_COLUMN_TEXT}, {"caller_module", NULL, TP_COLUMN_TEXT},               \
    {"caller_file", NULL, TP_COLUMN_TEXT}, {"caller_line", NULL, TP_COLUMN_ID},              \
    {"caller_last_line", NULL, TP_COLUMN_COUNT}, {NULL, heading, TP_COLUMN_TEXT}
/* clang-format on */

/* Adds the cells of those columns, for a stack as tp_profile_keep_sites leaves it. */
void tp_table_site(tp_table *table, const tp_profile *profile, uint32_t stack);

/* "Cart.cs:81", or "Cart.cs:81-82" for a range. Free it. */
char *tp_frame_place(const tp_frame *frame);
