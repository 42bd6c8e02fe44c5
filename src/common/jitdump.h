/* jitdump: the file through which a JIT tells Linux perf about its code.
 *
 * perf finds it through an executable mapping of a file named jit-PID.dump. Times are
 * CLOCK_MONOTONIC nanoseconds, as `perf record -k 1` has them. */
#pragma once

#include "common/buffer.h"

/* From `address` up to the next row. Line 0 means none. */
typedef struct tp_jitdump_line {
    uint64_t address;
    uint32_t line;
    const char *file;
} tp_jitdump_line;

typedef struct tp_jitdump_code {
    uint64_t time_ns;
    uint32_t pid;
    uint32_t thread;
    uint64_t address;
    uint64_t size;
    uint64_t index; /* unique in the file: perf names the code's ELF file after it */
    const char *name;
    const uint8_t *bytes; /* `size` of them; the writer takes NULL for zeros */
} tp_jitdump_code;

/* The ELF machine number of this build's processor. */
uint32_t tp_jitdump_native_machine(void);

/* The writers append to `out`, and set its `failed` if a record would reach 4 GiB. */
void tp_jitdump_put_header(tp_buffer *out, uint32_t machine, uint32_t pid, uint64_t time_ns);
/* `lines` (which may be none) are in order of address. The closing row that perf needs is added. */
void tp_jitdump_put_code(tp_buffer *out, const tp_jitdump_code *code, const tp_jitdump_line *lines,
                         size_t line_count);

typedef struct tp_jitdump_reader {
    uint32_t machine;
    uint32_t pid;
    bool cycle_times;    /* times count processor cycles instead */
    bool cut;            /* the file ends inside a record, as a killed writer leaves it */
    const char *problem; /* what is damaged, or NULL */
    size_t offset;       /* of the latest record, or of the cut or the damage */
    tp_cursor rest;
    size_t size;
} tp_jitdump_reader;

/* Reads the header. `bytes` must outlive the reader and all that it returns. */
bool tp_jitdump_open(tp_jitdump_reader *reader, const void *bytes, size_t size);
/* Yields the next piece of code, and its rows for tp_jitdump_next_line. At the end it returns
 * false: then see `cut` and `problem`. */
bool tp_jitdump_next(tp_jitdump_reader *reader, tp_jitdump_code *code, tp_cursor *lines);
/* `line` must be zeroed before the first call and passed back unchanged. */
bool tp_jitdump_next_line(tp_cursor *lines, tp_jitdump_line *line);
