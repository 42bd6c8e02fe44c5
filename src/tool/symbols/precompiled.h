/* Which method each function of a ReadyToRun image is, read from the image's own tables of entry
 * points. Asking the runtime instead costs it a name for every method that runs even once. */
#pragma once

#include "tool/base/memory.h"
#include "tool/symbols/assembly.h"

/* Generic code may be compiled into another image than that of its definition. */
typedef struct tp_assembly_source {
    void *self;
    /* The metadata of the assembly with this simple name, or NULL. */
    const tp_metadata *(*find)(void *self, const char *name);
} tp_assembly_source;

/* What starts at a row of the image's table of functions; 0 where it is not that kind. */
typedef struct tp_precompiled_row {
    uint32_t token;           /* of a plain method */
    uint32_t component;       /* its assembly, as a row of a composite image's manifest */
    uint32_t instance_offset; /* of a generic instance's signature, in `instances` */
} tp_precompiled_row;

typedef enum tp_precompiled_progress {
    TP_PRECOMPILED_NO_ROWS,
    TP_PRECOMPILED_PLAIN_ROWS, /* and some of generic instances */
    TP_PRECOMPILED_ALL_ROWS,
} tp_precompiled_progress;

/* It borrows the assembly. */
typedef struct tp_precompiled {
    const tp_assembly *assembly;
    uint16_t version;
    const char *composite; /* the name of the file that holds this assembly's code, or NULL */
    bool has_manifest;
    tp_metadata manifest;
    tp_cursor methods;   /* the entry points of plain methods */
    tp_cursor instances; /* and of generic instances */
    tp_cursor components;
    tp_cursor functions;
    tp_cursor debug_info;
    tp_cursor component_ids;
    TP_VEC(uint32_t) instance_offsets; /* rising */
    tp_precompiled_row *rows;          /* filled as they are needed */
    uint32_t row_count;
    tp_precompiled_progress indexed;
} tp_precompiled;

/* Takes an assembly or a composite image. One without precompiled code, or with damaged tables,
 * gives fewer methods or none. */
void tp_precompiled_open(tp_precompiled *image, const tp_assembly *assembly);
/* Fills every row, for a caller that goes through them all. */
void tp_precompiled_index(tp_precompiled *image);
void tp_precompiled_close(tp_precompiled *image);
/* Whether its code is from before .NET 7, which cannot be read here. */
bool tp_precompiled_is_too_old(const tp_assembly *assembly);

/* As in the runtime's method events. Zero it at first, and free the buffers. */
typedef struct tp_method_text {
    tp_buffer type;
    tp_buffer signature;
    const char *name;
    const tp_metadata *module; /* to which `token` belongs */
    uint32_t token;
} tp_method_text;

/* Describes the method that starts at a row of the table of functions. */
bool tp_precompiled_describe(tp_precompiled *image, uint32_t row, const tp_assembly_source *source,
                             tp_method_text *text);

/* Whether a composite image was compiled from this very assembly. */
bool tp_precompiled_holds(const tp_precompiled *image, const tp_metadata *assembly);

/* Relative virtual addresses. */
typedef struct tp_precompiled_extent {
    uint32_t start;
    uint32_t end;
    bool is_exact; /* otherwise it ends where the next function starts */
} tp_precompiled_extent;

/* In an indexed image, a row that starts no method is a catch or finally block of the method before
 * it. */
tp_precompiled_extent tp_precompiled_extent_of(const tp_precompiled *image, uint32_t row);

static inline bool tp_precompiled_starts_method(const tp_precompiled *image, uint32_t row)
{
    return image->rows[row].token != 0 || image->rows[row].instance_offset != 0;
}

/* The debug information of the method that starts at a row; failed if there is none. */
tp_cursor tp_precompiled_debug_info(const tp_precompiled *image, uint32_t row);
