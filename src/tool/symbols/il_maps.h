/* The JIT's maps from native offsets to IL offsets, and its trees of inlined calls. */
#pragma once

#include "tool/symbols/history.h"

/* A zeroed one is empty. */
typedef struct tp_il_maps {
    tp_history plain; /* these two by the address of the code */
    tp_history rich;
    tp_history methods; /* these two by the runtime's id */
    tp_history types;
    tp_map threads;
    bool has_maps;
    bool has_placeholders; /* as Mono writes, for want of maps */
} tp_il_maps;

void tp_il_maps_free(tp_il_maps *maps);
bool tp_il_maps_wants(const tp_schema *schema);
void tp_il_maps_event(tp_il_maps *maps, const tp_event *event);
void tp_il_maps_loss(tp_il_maps *maps, uint64_t thread);

enum {
    TP_IL_UNKNOWN = -1, /* in a row: code that the JIT added, or inlined and lost track of */
    TP_IL_PROLOG = -2,
    TP_IL_EPILOG = -3,
};

/* From `native_offset` up to the next row. */
typedef struct tp_il_row {
    uint32_t native_offset;
    int32_t il_offset;
    uint32_t node; /* in the inline tree; 0 is the method itself */
    uint32_t order;
} tp_il_row;

typedef TP_VEC(tp_il_row) tp_il_rows;

typedef struct tp_inline_node {
    uint32_t parent;
    uint32_t token;     /* 0 if the trace does not say which method it is */
    uint64_t module_id; /* of the module that defines it */
    uint64_t method_id;
} tp_inline_node;

/* The maps of one body. Rows are in order of native offset. */
typedef struct tp_il_body {
    tp_il_rows plain;   /* inlined code is at the offset of the call */
    uint32_t plain_end; /* where the runtime cut those short, or UINT32_MAX */
    tp_il_rows rich;    /* none unless the trace has inline trees */
    TP_VEC(tp_inline_node) nodes;
    tp_map mapped;          /* the IL offsets that `plain` has, as keys */
    uint32_t first_epilog;  /* these two are native offsets, or UINT32_MAX */
    uint32_t first_handler; /* the code of catch and finally blocks follows all the rest */
} tp_il_body;

/* The caller frees `body`, which has no rows if the trace has no map for the code. */
void tp_il_maps_find(const tp_il_maps *maps, const tp_code *code, tp_il_body *body);
void tp_il_body_free(tp_il_body *body);

/* For a map from elsewhere: start from a zeroed body, add its rows in any order, and finish. */
void tp_il_body_add(tp_il_body *body, uint32_t native_offset, int32_t il_offset);
void tp_il_body_finish(tp_il_body *body);

typedef enum tp_il_region_kind {
    TP_IL_REGION_MAPPED,
    TP_IL_REGION_FRAME,  /* a prolog or an epilog */
    TP_IL_REGION_SILENT, /* no statement claims it */
    TP_IL_REGION_RARE,   /* likewise, and it lies behind an epilog, where rare blocks go */
} tp_il_region_kind;

/* What the plain map says of a native offset. */
typedef struct tp_il_region {
    tp_il_region_kind kind;
    int32_t il_offset;      /* of the nearest statement at or before it */
    int32_t next_il_offset; /* of the nearest after it, or TP_IL_UNKNOWN */
    bool is_handler;
} tp_il_region;

tp_il_region tp_il_body_region(const tp_il_body *body, uint32_t native_offset, bool is_call);

typedef struct tp_il_position {
    uint32_t node;
    int32_t il_offset; /* or TP_IL_UNKNOWN */
} tp_il_position;

/* Fills `positions`, innermost first, and returns how many. The last is in node 0. */
size_t tp_il_body_positions(const tp_il_body *body, uint32_t native_offset,
                            tp_il_position *positions, size_t capacity);
