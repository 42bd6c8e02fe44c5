#include "cli/site.h"

#include "base/file.h"

#include <math.h>

void tp_table_site(tp_table *table, const tp_profile *profile, const tp_frame *frame)
{
    const tp_function *function = &profile->functions.items[frame->function];
    tp_table_text(table, function->name);
    tp_table_text(table, function->module);
    tp_table_text(table, frame->line ? frame->file : NULL);
    tp_table_number(table, frame->line ? (double)frame->line : NAN);
    char *place = tp_format("%s (%s:%u)", function->name, tp_path_base(frame->file), frame->line);
    tp_table_text(table, frame->line ? place : function->name);
    free(place);
}
