/* Learns which processes the files of a recording hold. */
#pragma once

#include "tool/model/process.h"
#include "tool/model/profile.h"

/* Start from a zeroed one, and set `processes`. Their strings last as long as the table. */
typedef struct tp_process_table {
    tp_traced_processes *processes;
    tp_intern_table strings;
    tp_map pids;    /* a set */
    tp_map weights; /* from a row and a function's string to its self weight, as bits */
    tp_buffer scratch;

    /* Of the file being read. */
    tp_traced_processes found;
    tp_map found_rows; /* from a pid to an index + 1 */
    tp_map file_rows;  /* the same into `processes`, once the file has ended */
    const char *path;
    tp_time_range span;
    int64_t duration_ns;
    bool has_counted;
} tp_process_table;

void tp_process_table_free(tp_process_table *table);

/* Returns the sink for the next file. */
tp_sink tp_process_table_begin(tp_process_table *table);
/* Adds the file's processes that the filter keeps, or extends those that the file continues. */
void tp_process_table_end(tp_process_table *table, const char *path, const tp_trace *trace,
                          const tp_filter *filter);
/* Then, for each of the file's profiles: points its threads at their rows. */
void tp_process_table_place(tp_process_table *table, tp_profile *profile);
/* Adds its samples to those rows, if it is the file's first profile of time. */
void tp_process_table_count(tp_process_table *table, const tp_profile *profile);

/* The row that a file of that pid and start would continue, or else the next free one. */
size_t tp_process_table_find(const tp_process_table *table, uint32_t pid, int64_t start_ns);

/* Whether a file that starts at `start_ns` may be the next chunk after one that ends at `end_ns`.
 */
bool tp_chunk_follows(int64_t end_ns, int64_t start_ns);
