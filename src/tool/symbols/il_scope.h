/* Which IL a native instruction may have come from. The JIT's map has a row only where the stack of
 * IL is empty, and none for a statement that it merged into another or inlined late. */
#pragma once

#include "tool/symbols/il_maps.h"
#include "tool/symbols/il_method.h"

/* Indexes of instructions, from `first` up to but not including `end`. */
typedef struct tp_il_stretch {
    size_t first;
    size_t end;
} tp_il_stretch;

typedef struct tp_il_scope {
    bool is_mapped;          /* else the map is silent there, and `main` is a wide guess */
    bool leaves_out_catches; /* the code is not that of a handler */
    tp_il_stretch main;      /* the row's statements, and those merged into them */
    tp_il_stretch pending;   /* what may lie ahead of the next row, and so behind this one */
    tp_il_stretch nearby;    /* all that lies between the rows on either side */
} tp_il_scope;

tp_il_scope tp_il_scope_of(const tp_il_method *il, const tp_il_body *body, tp_il_region region);
/* For code that has no map at all. */
tp_il_scope tp_il_scope_of_all(const tp_il_method *il);

static inline bool tp_il_stretch_has(tp_il_stretch stretch, size_t index)
{
    return index >= stretch.first && index < stretch.end;
}

static inline bool tp_il_scope_has(const tp_il_scope *scope, size_t index)
{
    return tp_il_stretch_has(scope->main, index) || tp_il_stretch_has(scope->pending, index);
}

/* Whether the map has a row for the statement of an instruction. */
bool tp_il_has_row(const tp_il_method *il, const tp_il_body *body, size_t index);
