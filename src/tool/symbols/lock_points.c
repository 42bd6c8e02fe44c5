#include "tool/symbols/lock_points.h"

#include "tool/symbols/signature.h"

/* The statement is "Lock.Scope scope = gate.EnterScope(); try { ... } finally { ... }". */
static bool find_entry(const tp_il_method *il, const tp_metadata *metadata, uint32_t try_start,
                       uint32_t *il_offset)
{
    const size_t call_and_store = 2;
    size_t index = tp_il_method_index(il, try_start);
    if (index < call_and_store)
        return false;
    index -= call_and_store;
    uint32_t callee = il->instructions.items[index].token;
    if (tp_token_table(callee) != TP_MD_MEMBER_REF ||
        strcmp(tp_metadata_string(metadata, callee, TP_MD_MEMBER_REF_NAME), "EnterScope") != 0)
        return false;
    while (index > 0 && !il->instructions.items[index].starts_run)
        index--;
    *il_offset = il->instructions.items[index].offset;
    return true;
}

static size_t first_point_from(const tp_sequence_points *points, uint32_t il_offset)
{
    size_t index = 0;
    while (index < points->count && points->items[index].il_offset < il_offset)
        index++;
    return index;
}

/* The line after the last statement that ends above `body`. The order of the IL may differ. */
static uint32_t first_free_line(const tp_sequence_points *points, const tp_sequence_point *body)
{
    uint32_t above = 0;
    TP_EACH (point, *points)
        if (!point->is_range && point->document == body->document && point->end_line < body->line)
            above = TP_MAX(above, point->end_line);
    return above ? above + 1 : body->line;
}

static void add_point(tp_sequence_points *points, uint32_t il_offset, uint32_t try_start)
{
    size_t inside = first_point_from(points, try_start);
    while (inside < points->count &&
           (points->items[inside].line == 0 || points->items[inside].is_range))
        inside++;
    if (inside == points->count)
        return;
    const tp_sequence_point *body = &points->items[inside];
    tp_sequence_point lock = {il_offset, body->document, first_free_line(points, body), body->line,
                              .is_range = true};

    size_t index = first_point_from(points, il_offset);
    const tp_sequence_point *old = &points->items[index];
    if (old->il_offset == il_offset) {
        /* A statement that calls EnterScope by name has a point of its own. */
        if (old->line != 0 && !old->is_brace)
            return;
        index++;
    }
    TP_PUSH(*points, lock);
    memmove(points->items + index + 1, points->items + index,
            (points->count - 1 - index) * sizeof lock);
    points->items[index] = lock;
}

void tp_lock_points_add(tp_sequence_points *points, const tp_il_method *il,
                        const tp_metadata *metadata)
{
    uint32_t il_offset;
    TP_EACH (block, il->finallys)
        if (find_entry(il, metadata, block->try_start, &il_offset))
            add_point(points, il_offset, block->try_start);
}
