/* A table that prints as aligned text or as an array of JSON objects. */
#pragma once

#include "tool/base/arena.h"
#include "tool/base/json.h"
#include "tool/cli/args.h"

/* --json and -n ROWS. Verbs that take a TARGET, where -n is a name, use tp_json_options. */
extern const tp_option tp_table_options[];
extern const tp_option tp_json_options[];

static inline bool tp_wants_json(const tp_args *args)
{
    return tp_args_switch(args, "json", false);
}

/* The value of -n, where 0 means all. Without it JSON has every row, and text `text_rows`. */
size_t tp_row_limit(const tp_args *args, size_t text_rows);

typedef enum tp_column_type {
    TP_COLUMN_TEXT,
    TP_COLUMN_ID, /* a number printed without separators */
    TP_COLUMN_COUNT,
    TP_COLUMN_SHARE, /* a fraction; a percentage as text */
    TP_COLUMN_BYTES,
    TP_COLUMN_DURATION, /* nanoseconds */
    TP_COLUMN_NUMBER,
} tp_column_type;

/* A table's columns are an array that ends with {0}. */
typedef struct tp_column {
    const char *key;     /* in JSON; NULL leaves the column out there */
    const char *heading; /* in text; NULL leaves it out there */
    tp_column_type type;
} tp_column;

typedef struct tp_cell {
    const char *text;
    double number;
    uint64_t id;
} tp_cell;

/* Start from `{.columns = COLUMNS, .limit = tp_row_limit(args, 20)}`, then add cells row by row. */
typedef struct tp_table {
    const tp_column *columns;
    size_t limit; /* rows beyond it are only counted; 0 keeps all */
    TP_VEC(tp_cell) cells;
    size_t cells_offered;
    tp_arena texts;
} tp_table;

void tp_table_free(tp_table *table);

/* NULL text and a NAN number are blank in text and null in JSON. Text is copied. */
void tp_table_text(tp_table *table, const char *text);
void tp_table_number(tp_table *table, double number);
void tp_table_id(tp_table *table, uint64_t id);

/* To standard output, fitted to the terminal, ending with the number of rows left out. */
void tp_table_print(const tp_table *table);
void tp_table_json(const tp_table *table, tp_json *json, const char *key);

/* A line of text output, in bold on a terminal. What it prints stays text. */
void tp_print_heading(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, not in bold. */
void tp_print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
