/* Where a method's time went if it has no frame: to the lines that call it in optimised code. */
#include "tool/symbols/lines_private.h"

#include "tool/model/source_name.h"

enum {
    MAX_DEPTH = 4
};

typedef struct call_search {
    tp_assemblies assemblies;
    const char *name;
    tp_map leads_to; /* from a tp_call_target's address to the wanted function, or to 0 */
    tp_buffer scratch;
} call_search;

static bool is_wanted(call_search *self, const char *function)
{
    return tp_function_is_called(function, self->name) ||
           tp_function_is_called(tp_written_name(function, &self->scratch), self->name);
}

/* The wanted function, if inlining a call could bring it in; else NULL. */
static const char *follow_call(call_search *self, tp_binary *binary, const tp_il_instruction *site,
                               int depth)
{
    if (site->action != TP_IL_CALLS && site->action != TP_IL_CALLS_VIRTUAL &&
        site->action != TP_IL_NEW_OBJECT)
        return NULL;
    const tp_call_target *target = tp_call_target_of(&self->assemblies, binary, site->token);
    tp_method_ref method = target->method;
    if (!method.binary || !tp_method_may_vanish(method))
        return NULL;
    const uint64_t *known = tp_map_find(&self->leads_to, (uintptr_t)target);
    if (known)
        return (const char *)(uintptr_t)*known;
    const char *found = is_wanted(self, target->names.function) ? target->names.function : NULL;
    if (!found && (depth == MAX_DEPTH || method.binary != binary))
        return NULL;
    tp_map_at(&self->leads_to, (uintptr_t)target);
    TP_EACH (inner, tp_binary_il(method.binary, method.token)->instructions)
        found = found ? found : follow_call(self, method.binary, inner, depth + 1);
    *tp_map_at(&self->leads_to, (uintptr_t)target) = (uintptr_t)found;
    return found;
}

tp_inlinable_calls tp_lines_inlinable_calls(tp_lines *lines, const char *name)
{
    tp_inlinable_calls calls = {0};
    call_search self = {.assemblies = {&lines->images, lines->code, 0}, .name = name};
    for (uint32_t i = 0; i < lines->optimised.entries.count && lines->code; i++) {
        const tp_optimised_method *caller = lines->optimised.entries.items[i].bytes;
        tp_method_ref method = {caller->binary, caller->token};
        self.assemblies.pid = caller->pid;
        TP_EACH (site, tp_binary_il(method.binary, method.token)->instructions) {
            const char *callee = follow_call(&self, method.binary, site, 0);
            tp_source_frame frame = {0};
            if (callee &&
                tp_managed_line_at(lines, method, (int32_t)site->offset, &frame) == TP_GAP_NONE)
                TP_PUSH(calls, (tp_inlinable_call){callee, frame.file, frame.line});
        }
    }
    tp_map_free(&self.leads_to);
    tp_buffer_free(&self.scratch);
    return calls;
}
