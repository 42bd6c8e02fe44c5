/* perf.data, as far as is needed to find the sampled addresses and to change the mappings. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/memory.h"

#include <stdio.h>

/* Which fields the records of one event have. */
typedef struct tp_perf_layout {
    uint64_t sample_type;
    uint64_t read_format;
} tp_perf_layout;

typedef struct tp_perf_data {
    const char *name;
    tp_cursor file;
    tp_cursor records;
    TP_VEC(tp_perf_layout) layouts;
    tp_map layout_of_id;
} tp_perf_data;

/* Checks the whole file, so that nothing below can fail. It borrows `bytes` and `name`. Close it
 * after a failure too. */
bool tp_perf_data_open(tp_perf_data *data, tp_cursor bytes, const char *name, tp_error *error);
void tp_perf_data_close(tp_perf_data *data);

typedef enum tp_perf_data_record_kind {
    TP_PERF_OTHER,
    TP_PERF_SAMPLE,
    TP_PERF_MAPPING
} tp_perf_data_record_kind;

typedef struct tp_perf_data_record {
    tp_perf_data_record_kind kind;
    tp_cursor bytes; /* all of it */
    uint32_t pid;
    uint64_t time_ns;

    uint64_t address; /* of a sample */
    tp_cursor chain;  /* its u64 addresses, and perf's markers among them */

    const char *path;  /* of a mapping */
    tp_cursor trailer; /* what follows that */
} tp_perf_data_record;

/* Start with `*rest` as `data->records`. */
bool tp_perf_data_next(const tp_perf_data *data, tp_cursor *rest, tp_perf_data_record *record);

/* Appends a mapping with another path and time. */
void tp_perf_put_changed_mapping(const tp_perf_data_record *mapping, const char *path,
                                 uint64_t time_ns, tp_buffer *out);
/* Appends the mapping by which `perf inject --jit` finds a process's jitdump. */
void tp_perf_put_jitdump_mapping(const tp_perf_data *data, uint32_t pid, const char *path,
                                 tp_buffer *out);

typedef struct tp_perf_edit {
    void *self;
    tp_cursor first_records;
    /* Appends what is to stand in the place of a mapping. */
    void (*mapping)(void *self, const tp_perf_data_record *mapping, tp_buffer *out);
    /* Whether to keep what the header says of a file's build. */
    bool (*keeps_build_id)(void *self, const char *path);
} tp_perf_edit;

/* Writes a changed copy. `out` must be seekable; the caller checks it for errors. */
void tp_perf_data_write(const tp_perf_data *data, const tp_perf_edit *edit, FILE *out);
