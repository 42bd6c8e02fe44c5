/* The user's methods that the JIT inlines into code that is not the user's: an async method into
 * the box of its state machine, and a minimal API's handler into the method generated for it. */
#include "tool/symbols/lines_private.h"

#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/base/text.h"

#define BOX "StateMachineBox`1["
#define GENERATED "lambda_method"

enum {
    /* A box's callback that only passes on the call is far smaller than these. */
    LARGEST_BARE_CALLBACK_BYTES = 48,
    LARGEST_SHARED_CALLBACK_BYTES = 160, /* it also looks up its type arguments */
};

/* Takes an assembly's name, or a type's. */
static bool is_framework(const char *name)
{
    return tp_text_starts_with(name, "System.") || tp_text_starts_with(name, "Microsoft.");
}

static const tp_module *next_users_assembly(const tp_lines *lines, uint32_t pid, size_t *position)
{
    const tp_module *module;
    do
        module = tp_code_map_next_assembly(lines->code, pid, position);
    while (module && is_framework(module->name));
    return module;
}

/* The last type argument of "...Box`1[System.Int32,Shop.Cart+<Total>d__4].MoveNext". */
static char *state_machine_of(const char *function)
{
    const char *start = strstr(function, BOX) + strlen(BOX);
    int depth = 0;
    for (const char *at = start; *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (depth < 0)
            return tp_format("%.*s", (int)(at - start), start);
        if (depth == 0 && *at == ',')
            start = at + 1;
    }
    return tp_strdup("");
}

static tp_method_ref find_users_method(tp_lines *lines, uint32_t pid, const char *type,
                                       const char *method)
{
    size_t position = 0;
    for (const tp_module *module; (module = next_users_assembly(lines, pid, &position));) {
        tp_binary *binary = tp_images_open(&lines->images, module);
        uint32_t token = tp_binary_find_method(binary, type, method);
        if (token)
            return (tp_method_ref){binary, token};
    }
    return (tp_method_ref){0};
}

static tp_method_ref find_move_next(tp_lines *lines, const tp_code *box)
{
    char *type = state_machine_of(box->name);
    type[strcspn(type, "[")] = '\0';
    tp_method_ref method = is_framework(type)
                               ? (tp_method_ref){0}
                               : find_users_method(lines, box->pid, type, "MoveNext");
    free(type);
    return method;
}

/* The box calls the framework too, so only a call out of it proves anything. */
static bool leaves_framework(const tp_effect *effect)
{
    return effect->kind == TP_EFFECT_CALL && effect->callee.binary &&
           !is_framework(effect->names.function);
}

static tp_method_ref inlined_in_box(tp_lines *lines, const tp_code *box, tp_site_search *search)
{
    const tp_effect *effect = &search->effect;
    bool is_swollen = tp_text_ends_with(box->name, ".ExecutionContextCallback") &&
                      box->size > (strstr(box->name, "__Canon") ? LARGEST_SHARED_CALLBACK_BYTES
                                                                : LARGEST_BARE_CALLBACK_BYTES);
    if (!is_swollen && !leaves_framework(effect))
        return (tp_method_ref){0};
    tp_method_ref method = find_move_next(lines, box);
    if (!method.binary ||
        (effect->kind == TP_EFFECT_CALL &&
         effect->names.function ==
             tp_call_target_of(&search->assemblies, method.binary, method.token)->names.function))
        return (tp_method_ref){0};
    return is_swollen || tp_method_has_effect(search, method) ? method : (tp_method_ref){0};
}

/* A handler is the target of a delegate. If it was inlined, it was never compiled by itself. */
static tp_method_ref handler_by_callee(tp_lines *lines, const tp_code *code, tp_site_search *search,
                                       tp_binary *binary, size_t *count)
{
    tp_method_ref found = {0};
    const tp_map *delegates = tp_delegate_targets(&search->assemblies, binary);
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(delegates, &position));) {
        const tp_call_target *target = (const tp_call_target *)(uintptr_t)entry->value;
        if (target->names.function == search->effect.names.function)
            *count += 2; /* the callee may be the handler itself */
        else if (target->method.binary && tp_method_may_vanish(target->method) &&
                 !tp_code_map_function(lines->code, code->pid, target->names.function) &&
                 tp_method_has_effect(search, target->method)) {
            found = target->method;
            ++*count;
        }
    }
    return found;
}

/* The event names the method being compiled, the caller and the callee, in three parts each. */
void tp_hosted_methods_event(tp_lines *lines, const tp_event *event)
{
    enum {
        HOST = 1,
        CALLER = 4,
        CALLEE_TYPE = 6,
        CALLEE = 7,
        PART_COUNT
    };
    tp_cursor payload = tp_event_payload(event);
    tp_utf16 parts[PART_COUNT];
    for (size_t i = 0; i < PART_COUNT; i++)
        parts[i] = tp_cursor_utf16z(&payload);
    tp_buffer *text = &lines->scratch;
    if (payload.failed || !tp_text_starts_with(tp_utf16_cstring(text, parts[CALLER]), GENERATED) ||
        is_framework(tp_utf16_cstring(text, parts[CALLEE_TYPE])))
        return;
    uint32_t host = tp_intern_text(&lines->strings, tp_utf16_cstring(text, parts[HOST]));
    tp_history_update(&lines->hosted, event, host,
                      (tp_cursor){parts[CALLEE_TYPE].bytes, payload.at, false});
}

static tp_method_ref find_inlinee(tp_lines *lines, uint32_t pid, tp_cursor names)
{
    char *type = tp_strdup(tp_utf16_cstring(&lines->scratch, tp_cursor_utf16z(&names)));
    tp_method_ref found = find_users_method(
        lines, pid, type, tp_utf16_cstring(&lines->scratch, tp_cursor_utf16z(&names)));
    free(type);
    return found;
}

/* The events also list what the handler inlined in turn, but only it is a delegate's target. */
static tp_method_ref handler_by_events(tp_lines *lines, const tp_code *code,
                                       const tp_assemblies *assemblies)
{
    tp_code host = {.pid = code->pid,
                    .start = tp_intern_text(&lines->strings, strstr(code->name, GENERATED)),
                    .load_ns = INT64_MIN,
                    .unload_ns = INT64_MAX};
    tp_records inlinees = tp_history_of_code(&lines->hosted, &host);
    tp_method_ref found = {0};
    TP_EACH (inlinee, inlinees) {
        tp_method_ref method = find_inlinee(lines, code->pid, inlinee->bytes);
        if (!method.binary)
            continue;
        const char *name =
            tp_call_target_of(assemblies, method.binary, method.token)->names.function;
        if (!tp_map_find(tp_delegate_targets(assemblies, method.binary), (uintptr_t)name))
            continue;
        if (found.binary && found.token != method.token)
            return (tp_method_ref){0};
        found = method;
    }
    return found;
}

/* The generated code's own instructions are few, but its calls bind arguments and write results. */
static bool is_in_handler(tp_site_search *search, tp_method_ref handler)
{
    return search->effect.kind == TP_EFFECT_NONE || tp_method_has_effect(search, handler);
}

static tp_method_ref inlined_handler(tp_lines *lines, const tp_code *code, tp_site_search *search)
{
    tp_method_ref listed = handler_by_events(lines, code, &search->assemblies);
    if (listed.binary)
        return is_in_handler(search, listed) ? listed : (tp_method_ref){0};
    if (!leaves_framework(&search->effect) ||
        !tp_code_map_assembly(lines->code, code->pid, "Microsoft.AspNetCore.Http.Extensions"))
        return (tp_method_ref){0};
    tp_method_ref found = {0};
    size_t count = 0;
    size_t position = 0;
    for (const tp_module *module; (module = next_users_assembly(lines, code->pid, &position));) {
        tp_method_ref handler =
            handler_by_callee(lines, code, search, tp_images_open(&lines->images, module), &count);
        found = handler.binary ? handler : found;
    }
    return count == 1 ? found : (tp_method_ref){0};
}

tp_method_ref tp_hosted_method(tp_lines *lines, const tp_code *code, tp_site_search *search)
{
    return code->flags & TP_METHOD_DYNAMIC ? inlined_handler(lines, code, search)
                                           : inlined_in_box(lines, code, search);
}

/* A closure, the handler's target and an HttpContext, which the runtime spells as an address. */
static bool takes_request(const char *arguments)
{
    const char *second = strchr(arguments, ',');
    return second && tp_text_starts_with(second, ",class System.Object,pMT:");
}

bool tp_code_may_host(const tp_code *code)
{
    if (code->flags & TP_METHOD_DYNAMIC)
        return strstr(code->name, GENERATED) && takes_request(code->arguments);
    return tp_code_is_optimised(code) && strstr(code->name, BOX);
}
