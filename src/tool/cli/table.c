#include "tool/cli/table.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

enum {
    GAP = 2,
    NARROWEST_TEXT = 16,
    LINE_BYTES = 4096
};

#define JSON_OPTION                                                        \
    {                                                                      \
        "json", NULL, TP_OPTION_SWITCH, NULL, "print JSON instead of text" \
    }

const tp_option tp_table_options[] = {
    {"number", "-n", TP_OPTION_COUNT, "ROWS", "how many rows to show; 0 for all"},
    JSON_OPTION,
    {0},
};

const tp_option tp_json_options[] = {
    {"number", NULL, TP_OPTION_COUNT, "ROWS",
     "how many rows to show; 0 for all; also -n, beside another target"},
    JSON_OPTION,
    {0},
};

size_t tp_row_limit(const tp_args *args, size_t text_rows)
{
    uint64_t rows = tp_args_count(args, "number", 0, SIZE_MAX, tp_wants_json(args) ? 0 : text_rows);
    return rows == 0 ? SIZE_MAX : rows;
}

void tp_table_free(tp_table *table)
{
    TP_VEC_FREE(table->cells);
    tp_arena_free(&table->texts);
}

static size_t column_count(const tp_table *table)
{
    size_t count = 1;
    while (table->columns[count].key || table->columns[count].heading)
        count++;
    return count;
}

static void add_cell(tp_table *table, tp_cell cell)
{
    size_t row = table->cells_offered++ / column_count(table);
    if (table->limit > 0 && row >= table->limit)
        return;
    if (cell.text)
        cell.text = tp_arena_text(&table->texts, cell.text);
    TP_PUSH(table->cells, cell);
}

void tp_table_text(tp_table *table, const char *text)
{
    add_cell(table, (tp_cell){.text = text, .number = NAN});
}

void tp_table_number(tp_table *table, double number)
{
    add_cell(table, (tp_cell){.number = number, .id = number > 0 && number < 0x1p64 ? number : 0});
}

void tp_table_id(tp_table *table, uint64_t id)
{
    add_cell(table, (tp_cell){.number = (double)id, .id = id});
}

static tp_shown show_number(tp_column_type type, const tp_cell *cell)
{
    tp_shown shown = {""};
    if (isnan(cell->number))
        return shown;
    switch (type) {
    case TP_COLUMN_COUNT:
        snprintf(shown.text, sizeof shown.text, "%s%.32s", cell->number <= -0.5 ? "-" : "",
                 tp_show_count((uint64_t)fmin(round(fabs(cell->number)), 0x1p63)).text);
        return shown;
    case TP_COLUMN_SHARE:
        return tp_show_share(cell->number);
    case TP_COLUMN_BYTES:
        return tp_show_bytes(cell->number);
    case TP_COLUMN_DURATION:
        return tp_show_duration(cell->number);
    case TP_COLUMN_ID:
        snprintf(shown.text, sizeof shown.text, "%" PRIu64, cell->id);
        return shown;
    default:
        snprintf(shown.text, sizeof shown.text, fabs(cell->number) < 1e6 ? "%.6g" : "%.15g",
                 cell->number);
        return shown;
    }
}

/* Row 0 is the headings. */
static const char *render(const tp_table *table, size_t row, size_t column, size_t width,
                          tp_buffer *out)
{
    const tp_column *about = &table->columns[column];
    const tp_cell *cell =
        row ? &table->cells.items[(row - 1) * column_count(table) + column] : NULL;
    tp_buffer_clear(out);
    if (!cell || cell->text)
        tp_text_fit(out, cell ? cell->text : about->heading, width);
    else
        tp_buffer_text(out, show_number(about->type, cell).text);
    return tp_buffer_cstring(out);
}

/* Narrows the widest text columns until the table fits. */
static void fit_widths(const tp_table *table, size_t *widths, size_t available)
{
    for (;;) {
        size_t total = 0;
        size_t *widest = NULL;
        for (size_t i = 0; i < column_count(table); i++) {
            total += widths[i] ? widths[i] + GAP : 0;
            if (table->columns[i].type == TP_COLUMN_TEXT && (!widest || widths[i] > *widest))
                widest = &widths[i];
        }
        if (total <= available || !widest || *widest <= NARROWEST_TEXT)
            return;
        *widest -= 1 + (total - available) / 8 % (*widest - NARROWEST_TEXT);
    }
}

static size_t *measure(const tp_table *table, size_t rows, tp_buffer *scratch)
{
    size_t *widths = tp_alloc(column_count(table), sizeof *widths);
    for (size_t column = 0; column < column_count(table); column++) {
        for (size_t row = 0; table->columns[column].heading && row <= rows; row++) {
            size_t width = tp_text_width(render(table, row, column, SIZE_MAX, scratch));
            widths[column] = TP_MAX(widths[column], width);
        }
    }
    fit_widths(table, widths, tp_terminal_columns(stdout));
    return widths;
}

static void print_row(const tp_table *table, size_t row, const size_t *widths, tp_buffer *scratch)
{
    size_t owed = 0; /* spaces are printed only when something follows them */
    for (size_t column = 0; column < column_count(table); column++) {
        if (widths[column] == 0)
            continue;
        const char *text = render(table, row, column, widths[column], scratch);
        size_t padding = widths[column] - tp_text_width(text);
        bool at_left = table->columns[column].type == TP_COLUMN_TEXT;
        owed += GAP + (at_left ? 0 : padding);
        if (*text) {
            printf("%*s%s", (int)owed, "", text);
            owed = 0;
        }
        owed += at_left ? padding : 0;
    }
}

void tp_table_print(const tp_table *table)
{
    size_t rows = table->cells.count / column_count(table);
    size_t hidden = table->cells_offered / column_count(table) - rows;
    const char *dim = tp_style_code(stdout, TP_STYLE_DIM);
    const char *plain = tp_style_code(stdout, TP_STYLE_PLAIN);
    tp_buffer scratch = {0};
    size_t *widths = measure(table, rows, &scratch);
    for (size_t row = 0; row <= rows; row++) {
        fputs(row == 0 ? dim : "", stdout);
        print_row(table, row, widths, &scratch);
        puts(row == 0 ? plain : "");
    }
    if (hidden > 0)
        printf("  %s… and %s more%s\n", dim, tp_show_count(hidden).text, plain);
    free(widths);
    tp_buffer_free(&scratch);
}

static void write_cell(tp_json *json, const tp_column *column, const tp_cell *cell)
{
    if (cell->text || isnan(cell->number))
        tp_json_string(json, column->key, cell->text);
    else if (column->type == TP_COLUMN_ID)
        tp_json_uint(json, column->key, cell->id);
    else if (column->type == TP_COLUMN_SHARE || column->type == TP_COLUMN_NUMBER)
        tp_json_number(json, column->key, cell->number);
    else
        tp_json_number(json, column->key, round(cell->number));
}

void tp_table_json(const tp_table *table, tp_json *json, const char *key)
{
    size_t columns = column_count(table);
    tp_json_begin_array(json, key);
    for (size_t first = 0; first + columns <= table->cells.count; first += columns) {
        tp_json_begin_object(json, NULL);
        for (size_t i = 0; i < columns; i++)
            if (table->columns[i].key)
                write_cell(json, &table->columns[i], &table->cells.items[first + i]);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void print_styled(const char *style, const char *format, va_list arguments)
{
    char line[LINE_BYTES];
    vsnprintf(line, sizeof line, format, arguments);
    fputs(style, stdout);
    tp_text_print(stdout, line);
    puts(*style ? tp_style_code(stdout, TP_STYLE_PLAIN) : "");
}

void tp_print_heading(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_styled(tp_style_code(stdout, TP_STYLE_BOLD), format, arguments);
    va_end(arguments);
}

void tp_print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_styled("", format, arguments);
    va_end(arguments);
}
