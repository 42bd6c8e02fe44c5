/* Reads from a frame's callee, or from its event, what the frame must have been doing. */
#include "tool/symbols/lines_private.h"

#include "common/clr_events.h"
#include "tool/base/text.h"

/* The JIT calls these for casts, copies, static fields and failed checks. */
static bool is_jit_helper(const char *function)
{
    static const char *const HELPERS[] = {
        "System.Runtime.CompilerServices.CastHelpers.",
        "System.Runtime.CompilerServices.GenericsHelpers.",
        "System.Runtime.CompilerServices.InitHelpers.",
        "System.Runtime.CompilerServices.StaticsHelpers.",
        "System.Runtime.CompilerServices.VirtualDispatchHelpers.",
        "Internal.Runtime.CompilerHelpers.",
        "System.SpanHelpers.Memmove",
        "System.SpanHelpers.ClearWithoutReferences",
        "System.Buffer.BulkMove",
    };
    for (size_t i = 0; i < TP_COUNT_OF(HELPERS); i++)
        if (tp_text_starts_with(function, HELPERS[i]))
            return true;
    return tp_text_ends_with(function, "..cctor");
}

static tp_effect effect_of_event(tp_lines *lines, const tp_frame_evidence *evidence)
{
    if (evidence->cause == TP_CAUSE_TIME)
        return (tp_effect){.kind = TP_EFFECT_NONE};
    if (evidence->cause == TP_CAUSE_LOCK)
        return (tp_effect){.kind = TP_EFFECT_LOCK};
    /* An exception is made where it is thrown, unless a check of the runtime's throws it. */
    tp_effect effect = {.kind = TP_EFFECT_ALLOCATION,
                        .is_implicit = evidence->cause == TP_CAUSE_THROW};
    if (evidence->type && *evidence->type)
        effect.names.type = tp_name_of_type(&lines->images, evidence->type, &effect.is_array);
    return effect;
}

static tp_effect effect_of_native_call(tp_lines *lines, const tp_code *callee)
{
    const char *name = callee->name ? callee->name : "";
    if (strcmp(name, "[allocation]") == 0 || strcmp(name, "[GC]") == 0)
        return (tp_effect){.kind = TP_EFFECT_ALLOCATION, .is_implicit = strcmp(name, "[GC]") == 0};
    if (strcmp(name, "[locks]") == 0)
        return (tp_effect){.kind = TP_EFFECT_LOCK, .is_implicit = true};
    if (strcmp(name, "[exceptions]") == 0)
        return (tp_effect){.kind = TP_EFFECT_THROW, .is_implicit = true};
    /* The runtime's other helpers serve nearly every kind of instruction. */
    if (*name == '[' || (!*name && strstr(callee->module->name, "coreclr")))
        return (tp_effect){.kind = TP_EFFECT_NONE};
    return (tp_effect){.kind = TP_EFFECT_NATIVE_CALL,
                       .names = tp_names_of_function(&lines->images, name),
                       .is_implicit = true};
}

static tp_effect effect_of(tp_lines *lines, const tp_frame_evidence *evidence)
{
    const tp_code *callee = evidence->callee;
    if (!callee || evidence->cause != TP_CAUSE_TIME)
        return effect_of_event(lines, evidence);
    if (callee->module->kind == TP_FUNCTION_NATIVE)
        return effect_of_native_call(lines, callee);
    if (callee->module->kind != TP_FUNCTION_MANAGED || !callee->name ||
        callee->flags & TP_METHOD_HELPER)
        return (tp_effect){.kind = TP_EFFECT_NONE};
    if (tp_text_starts_with(callee->name, "System.Runtime.EH."))
        return (tp_effect){.kind = TP_EFFECT_THROW, .is_implicit = true};
    if (strstr(callee->name, "IL_STUB_PInvoke"))
        return (tp_effect){.kind = TP_EFFECT_NATIVE_CALL};

    tp_binary *binary = tp_images_open(&lines->images, callee->module);
    return (tp_effect){.kind = TP_EFFECT_CALL,
                       .names = tp_names_of_function(&lines->images, callee->name),
                       .callee = {tp_assembly_of(binary) ? binary : NULL,
                                  tp_token_row(callee->token) ? callee->token : 0},
                       .is_implicit = is_jit_helper(callee->name)};
}

tp_site_search tp_search_for_evidence(tp_lines *lines, const tp_code *code,
                                      const tp_frame_evidence *evidence)
{
    return (tp_site_search){.assemblies = {&lines->images, lines->code, code->pid},
                            .effect = effect_of(lines, evidence),
                            .may_inline = tp_code_is_optimised(code)};
}
