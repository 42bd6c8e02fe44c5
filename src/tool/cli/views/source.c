#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/line_report.h"
#include "tool/cli/trust.h"
#include "tool/query/inliners.h"
#include "tool/query/line_totals.h"

#include <math.h>

enum {
    CONTEXT_LINES = 2, /* enough to show a method's name above its first statement */
    TAB_COLUMNS = 4
};

static const tp_column columns[] = {
    {"self", "Self", TP_COLUMN_SHARE},    {"total", "Total", TP_COLUMN_SHARE},
    {"file", NULL, TP_COLUMN_TEXT},       {"line", NULL, TP_COLUMN_ID},
    {"last_line", NULL, TP_COLUMN_COUNT}, {NULL, "Line", TP_COLUMN_TEXT},
    {"text", "Source", TP_COLUMN_TEXT},   {0},
};

typedef struct hot_line {
    const char *file;
    uint32_t line;
    uint32_t last_line; /* of a range, or 0 */
    uint32_t file_rank; /* files are listed hottest first */
    double self;
    double total;
} hot_line;

typedef TP_VEC(hot_line) hot_lines;

static int compare_places(const void *left, const void *right)
{
    const hot_line *a = left;
    const hot_line *b = right;
    if (a->file_rank != b->file_rank)
        return TP_COMPARE(a->file_rank, b->file_rank);
    return a->line != b->line ? TP_COMPARE(a->line, b->line)
                              : TP_COMPARE(a->last_line, b->last_line);
}

/* The `limit` hottest lines of the chosen frames, in the order of their source. */
static hot_lines find_hot_lines(const tp_profile *profile, const bool *chosen, size_t limit)
{
    hot_lines hot = {0};
    tp_intern_table files = {0};
    tp_totals totals = tp_totals_by_line_within(profile, chosen);
    for (size_t i = 0; i < totals.count && i < limit; i++) {
        const tp_total *total = &totals.items[i];
        const tp_frame *frame = &profile->frames.items[total->key];
        TP_PUSH(hot, (hot_line){frame->file, frame->line, frame->last_line,
                                tp_intern_text(&files, frame->file),
                                tp_share(total->self, profile->weight),
                                tp_share(total->total, profile->weight)});
    }
    TP_SORT(hot, compare_places);
    TP_VEC_FREE(totals);
    tp_intern_free(&files);
    return hot;
}

typedef struct listing {
    const tp_line_report *report;
    tp_table table;
    tp_cursor text; /* what follows line `at` */
    uint32_t at;
    tp_buffer line;
} listing;

static const char *next_text(listing *list)
{
    tp_buffer_clear(&list->line);
    for (uint8_t byte;
         tp_cursor_left(&list->text) > 0 && (byte = tp_cursor_u8(&list->text)) != '\n';) {
        if (byte == '\t')
            tp_buffer_printf(&list->line, "%*s", (int)(TAB_COLUMNS - list->line.size % TAB_COLUMNS),
                             "");
        else
            tp_buffer_u8(&list->line, byte);
    }
    list->at++;
    return tp_buffer_cstring(&list->line);
}

static void add_row(listing *list, hot_line row, const char *text)
{
    tp_table_number(&list->table, row.self);
    tp_table_number(&list->table, row.total);
    tp_table_text(&list->table, row.file);
    tp_table_id(&list->table, row.line);
    tp_table_number(&list->table, row.last_line ? (double)row.last_line : NAN);
    char *label =
        row.last_line ? tp_format("%4u-%u", row.line, row.last_line) : tp_format("%4u", row.line);
    tp_table_text(&list->table, label);
    tp_table_text(&list->table, text);
    free(label);
}

/* Moves on to line `last`, with a row for each line from `first`. None of them has samples. */
static void add_cold_rows(listing *list, const char *file, uint32_t first, uint32_t last)
{
    double nothing = tp_wants_json(list->report->args) ? 0 : NAN;
    while (list->at < last && tp_cursor_left(&list->text) > 0) {
        const char *text = next_text(list);
        if (list->at >= first)
            add_row(list, (hot_line){file, list->at, 0, 0, nothing, nothing}, text);
    }
}

/* A range gets a row of its own after that of its first line, if that has one. */
static const char *text_of(listing *list, const hot_line *hot)
{
    if (list->at != hot->line)
        return tp_cursor_left(&list->text) > 0 ? next_text(list) : NULL;
    return tp_wants_json(list->report->args) ? tp_buffer_cstring(&list->line) : NULL;
}

static void add_file(listing *list, const hot_line *hot, const hot_line *end, bool whole_functions)
{
    const char *file = hot->file;
    uint32_t shown_until = 0;
    for (; hot < end; hot++) {
        tp_line_range extent = {hot->line, TP_MAX(hot->line, hot->last_line)};
        if (whole_functions) {
            extent = tp_lines_extent(list->report->lines, file, hot->line);
            extent.first -= TP_MIN(extent.first, CONTEXT_LINES);
            extent.last++;
        }
        add_cold_rows(list, file, 0, TP_MIN(shown_until, hot->line - 1));
        add_cold_rows(list, file, extent.first, hot->line - 1);
        add_row(list, *hot, text_of(list, hot));
        shown_until = TP_MAX(shown_until, extent.last);
    }
    add_cold_rows(list, file, 0, shown_until);
}

static void list_file(listing *list, const hot_line *hot, const hot_line *end)
{
    const tp_args *args = list->report->args;
    tp_source_text source;
    tp_error problem;
    bool found = tp_lines_source(list->report->lines, hot->file, &source, &problem);
    if (!found)
        tp_log_warning("%s", problem.message);
    list->text = tp_buffer_cursor(&source.text);
    list->at = 0;
    add_file(list, hot, end, tp_row_limit(args, 0) == SIZE_MAX);

    if (!tp_wants_json(args)) {
        putchar('\n');
        tp_print_heading("%s%s", source.path && !source.is_fetched ? source.path : hot->file,
                         !found              ? ""
                         : source.is_fetched ? " (by Source Link)"
                         : !source.path      ? " (from the PDB)"
                         : source.verified   ? ""
                                             : " (as it is now: its symbols have no checksum)");
        tp_table_print(&list->table);
        tp_table_free(&list->table);
        list->table = (tp_table){.columns = columns};
    }
    tp_source_text_free(&source);
}

static void print_listing(const tp_line_report *report, const char *name, const hot_lines *hot)
{
    bool json = tp_wants_json(report->args);
    if (!json) {
        char *clock = tp_trust_clock(report->profile);
        tp_print_heading("Source of %s, as shares of %s", name, clock);
        free(clock);
    }
    listing list = {.report = report, .table = {.columns = columns}};
    for (size_t first = 0, end = 0; first < hot->count; first = end) {
        while (end < hot->count && hot->items[end].file_rank == hot->items[first].file_rank)
            end++;
        list_file(&list, hot->items + first, hot->items + end);
    }
    if (json) {
        tp_print_samples_report(report->args, name, report->trace, report->profile, &list.table);
    } else {
        tp_trust_print(report->trace, report->profile);
    }
    tp_table_free(&list.table);
    tp_buffer_free(&list.line);
}

static bool explain_no_lines(const tp_line_report *report, const char *name, const bool *chosen,
                             tp_error *error)
{
    for (size_t i = 0; i < report->profile->functions.count; i++) {
        if (!chosen[i])
            continue;
        const tp_function *function = &report->profile->functions.items[i];
        tp_line_gap gap = tp_line_report_gap(report, function);
        const char *remedy = tp_line_gap_remedy(gap);
        return tp_fail(error, TP_EXIT_FAILED, "%s in %s has no lines (%s). %s", function->name,
                       function->module, tp_line_gap_label(gap), remedy ? remedy : "");
    }
    return tp_fail(error, TP_EXIT_FAILED,
                   "no sampled function matches '%s'. `tracepipe report %s top` lists them.", name,
                   report->typed);
}

static bool *frames_of(const tp_profile *profile, const bool *functions)
{
    bool *chosen = tp_alloc(profile->frames.count, sizeof *chosen);
    for (size_t i = 0; i < profile->frames.count; i++)
        chosen[i] = functions[profile->frames.items[i].function];
    return chosen;
}

/* Also lists the lines of other functions that may hold the time of the one that was asked for. */
static bool print(const tp_line_report *report, tp_error *error)
{
    const char *name = tp_report_operand(report->args);
    bool *functions = tp_functions_of_source(report->profile, name);
    bool *frames = frames_of(report->profile, functions);
    tp_choose_inliners(report->profile, report->lines, name, frames);
    hot_lines hot = find_hot_lines(report->profile, frames, tp_row_limit(report->args, 0));
    bool found = hot.count > 0 || explain_no_lines(report, name, functions, error);
    if (found)
        print_listing(report, name, &hot);
    TP_VEC_FREE(hot);
    free(frames);
    free(functions);
    return found;
}

static int run(const tp_args *args)
{
    return tp_line_report_run(args, print);
}

const tp_variant tp_view_source = {
    .name = "source",
    .operand = "NAME",
    .summary = "a function's source, with each line's share",
    .rank = -4,
    .options = {tp_symbol_options},
    .run = run,
};
