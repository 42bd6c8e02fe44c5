#include "tool/cli/site.h"

#include "tool/host/file.h"

#include <math.h>

char *tp_frame_place(const tp_frame *frame)
{
    const char *file = tp_path_base(frame->file);
    return frame->last_line ? tp_format("%s:%u-%u", file, frame->line, frame->last_line)
                            : tp_format("%s:%u", file, frame->line);
}

/* Adds five cells, and the same for people to `text`. The root leaves them blank. */
static void add_place(tp_table *table, tp_buffer *text, const tp_profile *profile, uint32_t stack)
{
    const tp_function *function = &(tp_function){.name = "", .module = ""};
    const tp_frame *frame = &(tp_frame){.file = ""};
    if (stack != TP_ROOT_STACK) {
        function = tp_profile_function(profile, stack);
        frame = tp_profile_frame(profile, stack);
        tp_buffer_printf(text, "%s%s", text->size ? " from " : "", function->name);
    }
    char *place = tp_frame_place(frame);
    if (frame->line)
        tp_buffer_printf(text, " (%s)", place);
    free(place);
    tp_table_text(table, function->name);
    tp_table_text(table, function->module);
    tp_table_text(table, frame->file);
    tp_table_id(table, frame->line);
    tp_table_number(table, frame->last_line ? (double)frame->last_line : NAN);
}

void tp_table_site(tp_table *table, const tp_profile *profile, uint32_t stack)
{
    tp_buffer text = {0};
    add_place(table, &text, profile, stack);
    add_place(table, &text, profile, profile->stacks.items[stack].parent);
    tp_table_text(table, tp_buffer_cstring(&text));
    tp_buffer_free(&text);
}
