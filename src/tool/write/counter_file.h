/* The CSV and JSON files of `dotnet-counters collect`. */
#pragma once

#include "tool/base/json.h"
#include "tool/model/series.h"

typedef struct tp_counter_file {
    tp_json json; /* its stream serves CSV too */
    bool is_json;
    uint64_t rows;
    tp_buffer line;
} tp_counter_file;

/* A failed write shows in the stream's error flag. */
void tp_counter_file_begin(tp_counter_file *file, FILE *out, bool is_json, const char *process);
/* Writes the counter's latest reading. */
void tp_counter_file_add(tp_counter_file *file, const tp_series *counter, int64_t unix_ns);
/* Leaves a file on disk that is valid as it stands, in case the tool is killed. */
void tp_counter_file_flush(tp_counter_file *file);
void tp_counter_file_end(tp_counter_file *file);
