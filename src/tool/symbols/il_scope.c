#include "tool/symbols/il_scope.h"

/* A run is the instructions from one empty stack to the next. */
static size_t run_start(const tp_il_method *il, size_t index)
{
    while (index > 0 && !il->instructions.items[index].starts_run)
        index--;
    return index;
}

static size_t run_end(const tp_il_method *il, size_t index)
{
    do
        index++;
    while (index < il->instructions.count && !il->instructions.items[index].starts_run);
    return TP_MIN(index, il->instructions.count);
}

bool tp_il_has_row(const tp_il_method *il, const tp_il_body *body, size_t index)
{
    return tp_map_find(&body->mapped, il->instructions.items[run_start(il, index)].offset) != NULL;
}

/* The JIT moves the value of a local that is used once into the statement that uses it. */
static bool may_move_forward(const tp_il_method *il, const tp_il_body *body, size_t end)
{
    return il->instructions.items[end - 1].action == TP_IL_STORES_LOCAL &&
           !tp_il_has_row(il, body, end - 1);
}

static tp_il_stretch merged_around(const tp_il_method *il, const tp_il_body *body, size_t index)
{
    tp_il_stretch merged = {index, run_end(il, index)};
    while (merged.first > 0 && may_move_forward(il, body, merged.first))
        merged.first = run_start(il, merged.first - 1);

    size_t end = merged.end;
    while (end < il->instructions.count && !il->instructions.items[end - 1].ends_flow &&
           !tp_il_has_row(il, body, end)) {
        end = run_end(il, end);
        if (il->code_bytes == 0 || !may_move_forward(il, body, end))
            merged.end = end;
    }
    return merged;
}

/* The code ahead of a row may be its statement's, or that of statements without rows before it. */
static tp_il_stretch pending_at(const tp_il_method *il, const tp_il_body *body, size_t index)
{
    tp_il_stretch pending = {index, index};
    for (size_t end = run_end(il, index);
         pending.end < end && il->instructions.items[pending.end].is_pending;)
        pending.end++;
    if (index == 0 || index == il->instructions.count || may_move_forward(il, body, index))
        return pending;
    while (pending.first > 0 && !il->instructions.items[pending.first - 1].ends_flow &&
           !tp_il_has_row(il, body, pending.first - 1))
        pending.first = run_start(il, pending.first - 1);
    return pending;
}

/* Blocks stay near their neighbours, except that a loop's are in any order, and that rare ones go
 * to the end of the method. */
static tp_il_stretch between_rows(const tp_il_method *il, const tp_il_body *body,
                                  tp_il_region region)
{
    tp_il_span rows = {(uint32_t)TP_MIN(region.il_offset, region.next_il_offset),
                       (uint32_t)TP_MAX(region.il_offset, region.next_il_offset) + 1};
    tp_il_span span = rows;
    tp_il_span innermost = {0, UINT32_MAX};
    TP_EACH (loop, il->loops) {
        bool has_start = rows.start >= loop->start && rows.start < loop->end;
        bool has_end = rows.end > loop->start && rows.end <= loop->end;
        if (has_start != has_end)
            span = (tp_il_span){TP_MIN(span.start, loop->start), TP_MAX(span.end, loop->end)};
        else if (has_start && loop->end - loop->start < innermost.end - innermost.start)
            innermost = *loop;
    }
    if (innermost.end != UINT32_MAX)
        span = (tp_il_span){TP_MIN(span.start, innermost.start), TP_MAX(span.end, innermost.end)};
    size_t last = il->instructions.count - 1;
    return (tp_il_stretch){
        merged_around(il, body, TP_MIN(tp_il_method_index(il, span.start), last)).first,
        run_end(il, TP_MAX(tp_il_method_index(il, span.end), 1) - 1)};
}

tp_il_scope tp_il_scope_of_all(const tp_il_method *il)
{
    return (tp_il_scope){.main = {0, il->instructions.count}};
}

static tp_il_scope scope_by_rows(const tp_il_method *il, const tp_il_body *body,
                                 tp_il_region region)
{
    bool has_next = region.next_il_offset != TP_IL_UNKNOWN;
    size_t index = tp_il_method_index(il, (uint32_t)region.il_offset);
    if (index == il->instructions.count || region.kind == TP_IL_REGION_RARE ||
        (region.kind == TP_IL_REGION_SILENT && !has_next))
        return tp_il_scope_of_all(il);
    if (region.kind == TP_IL_REGION_SILENT)
        return (tp_il_scope){.main = between_rows(il, body, region)};
    tp_il_scope scope = {.is_mapped = true, .main = merged_around(il, body, index)};
    if (has_next) {
        scope.pending =
            pending_at(il, body, tp_il_method_index(il, (uint32_t)region.next_il_offset));
        scope.nearby = between_rows(il, body, region);
    }
    return scope;
}

tp_il_scope tp_il_scope_of(const tp_il_method *il, const tp_il_body *body, tp_il_region region)
{
    tp_il_scope scope = scope_by_rows(il, body, region);
    scope.leaves_out_catches = !region.is_handler && body->first_handler != UINT32_MAX;
    return scope;
}
