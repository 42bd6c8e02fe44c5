#include "tool/cli/call_rows.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/trust.h"
#include "tool/model/folding.h"

#include <math.h>

enum {
    TREE_ROWS = 60,
    DEEPEST_INDENT = 40,
    SHARE_COLUMNS = 19, /* what stands before a name, and a margin after it */
    NAME_TO_INDENT = 4, /* of the rest of a narrow terminal, indentation gets one part in so many */
};
static const double DEFAULT_MIN_PERCENT = 1;

const tp_option tp_tree_options[] = {
    {"min-share", NULL, TP_OPTION_TEXT, "PERCENT", "leave out calls below this [1%]"},
    {0},
};

const tp_option tp_folding_options[] = {
    {"all-frames", NULL, TP_OPTION_SWITCH, NULL,
     "also show async, thread-pool and start-up plumbing, and whole names"},
    {0},
};

double tp_least_share(const tp_args *args)
{
    return tp_args_share(args, "min-share", 1, DEFAULT_MIN_PERCENT / 100.0);
}

static bool shows_everything(const tp_args *args)
{
    return tp_args_switch(args, "all-frames", tp_wants_json(args));
}

void tp_fold_callers(const tp_args *args, tp_profile *profile, uint32_t kept)
{
    if (!shows_everything(args) && tp_profile_fold_plumbing(profile, kept))
        tp_notes_explain(&profile->notes, "folded",
                         "Async, thread-pool and start-up plumbing is left out. --all-frames "
                         "shows it.");
}

static void put_without_type_arguments(tp_buffer *out, const char *name)
{
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += *at == '[' && at > name;
        if (depth == 0)
            tp_buffer_u8(out, (uint8_t)*at);
        depth -= *at == ']' && depth > 0;
    }
}

/* Drops type arguments and then namespaces, while the name is too wide. The type and the method
 * stay. The result is `name`, or lies in `scratch`. */
static const char *shorten(const char *name, size_t columns, tp_buffer *scratch)
{
    if (tp_text_width(name) <= columns || *name == '[')
        return name;
    tp_buffer_clear(scratch);
    put_without_type_arguments(scratch, name);
    name = tp_buffer_cstring(scratch);
    for (const char *dot; tp_text_width(name) > columns && (dot = strchr(name, '.')) &&
                          dot[1] != '.' && strchr(dot + 1, '.');)
        name = dot + 1;
    return name;
}

/* How the names of one tree are laid out. */
typedef struct tree_layout {
    size_t columns; /* for indentation and name; SIZE_MAX for any number */
    size_t deepest;
    bool has_numbers;
    tp_buffer scratch;
} tree_layout;

static char *indent(tree_layout *layout, uint32_t depth, const char *name)
{
    int spaces = (int)TP_MIN(depth, layout->deepest);
    size_t room = layout->columns - (size_t)spaces - 1;
    name = shorten(name, room, &layout->scratch);
    if (depth <= layout->deepest)
        return tp_format("%*s%s", spaces, "", name);
    return tp_format("%*u %s", spaces, depth, name);
}

void tp_print_calls(const tp_input *input, tp_profile *profile, const char *title,
                    const tp_calls *calls, bool with_self)
{
    const tp_column columns[] = {
        {"total", "Total", TP_COLUMN_SHARE},
        {"self", with_self ? "Self" : NULL, TP_COLUMN_SHARE},
        {"depth", NULL, TP_COLUMN_COUNT},
        {NULL, "Function", TP_COLUMN_TEXT},
        {"function", NULL, TP_COLUMN_TEXT},
        {"module", NULL, TP_COLUMN_TEXT},
        {0},
    };
    size_t width = TP_MAX(tp_terminal_columns(stdout), (size_t)2 * SHARE_COLUMNS) - SHARE_COLUMNS;
    tree_layout layout = {.columns = shows_everything(input->args) ? SIZE_MAX : width,
                          .deepest = TP_MIN((size_t)DEEPEST_INDENT, width / NAME_TO_INDENT)};
    tp_table table = {.columns = columns, .limit = tp_row_limit(input->args, TREE_ROWS)};
    TP_EACH (call, *calls) {
        const tp_function *function = &profile->functions.items[call->function];
        char *indented = indent(&layout, call->depth, function->name);
        layout.has_numbers |=
            call->depth > layout.deepest && (size_t)(call - calls->items) < table.limit;
        tp_table_number(&table, tp_share(call->total, profile->weight));
        tp_table_number(&table, with_self ? tp_share(call->self, profile->weight) : NAN);
        tp_table_number(&table, call->depth);
        tp_table_text(&table, indented);
        tp_table_text(&table, function->name);
        tp_table_text(&table, function->module);
        free(indented);
    }
    if (layout.has_numbers && !tp_wants_json(input->args))
        tp_notes_explain(&profile->notes, "depth_numbers",
                         "A number before a function is its depth, where there is no room to "
                         "indent further. A row one deeper than the row above lies under it.");
    tp_print_samples_report(input->args, title, input->trace, profile, &table);
    tp_table_free(&table);
    tp_buffer_free(&layout.scratch);
}
