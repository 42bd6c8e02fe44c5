#include "tool/symbols/call_sites.h"

#include "tool/base/text.h"

enum {
    METHOD_IS_FINAL = 0x20,
    METHOD_IS_VIRTUAL = 0x40,
    METHOD_IS_PINVOKE = 0x2000,
    CODE_TYPE_MASK = 0x3,
    CODE_IS_RUNTIMES = 0x3, /* as a delegate's Invoke is */
    NO_INLINING = 0x8,
    AGGRESSIVE_INLINING = 0x100,

    LARGEST_INLINEE_BYTES = 1024, /* the JIT's own limit, with profile data */
    USUAL_INLINEE_BYTES = 128,    /* and without */
    USUAL_DEPTH = 2,
    MAX_DEPTH = 6,
    MAX_VISITS = 20000,
};

/* How well an instruction explains the effect, from worst to best. */
typedef enum site_fit {
    FIT_NONE,
    FIT_UNKNOWN, /* it calls what we cannot see into */
    FIT_REMOTE,  /* through calls that the JIT seldom inlines */
    FIT_INLINED,
    FIT_DIRECT,
} site_fit;

static uint32_t cell_of(tp_method_ref method, unsigned column)
{
    return tp_metadata_cell(&tp_assembly_of(method.binary)->metadata, method.token, column);
}

/* The JIT makes no tail call from a method that must not be inlined. */
bool tp_method_may_vanish(tp_method_ref method)
{
    uint32_t flags = cell_of(method, TP_MD_METHOD_DEF_IMPL_FLAGS);
    tp_cursor code = tp_il_code(tp_assembly_of(method.binary), method.token);
    return !(flags & NO_INLINING) && !code.failed &&
           (flags & AGGRESSIVE_INLINING || tp_cursor_left(&code) <= LARGEST_INLINEE_BYTES);
}

static bool is_dispatched(const tp_il_instruction *site, tp_method_ref target)
{
    return site->action == TP_IL_CALLS_VIRTUAL &&
           (!target.binary || (cell_of(target, TP_MD_METHOD_DEF_FLAGS) &
                               (METHOD_IS_VIRTUAL | METHOD_IS_FINAL)) == METHOD_IS_VIRTUAL);
}

static bool invokes_delegate(const tp_call_target *target)
{
    return strcmp(target->names.method, "Invoke") == 0 &&
           (!target->method.binary || (cell_of(target->method, TP_MD_METHOD_DEF_IMPL_FLAGS) &
                                       CODE_TYPE_MASK) == CODE_IS_RUNTIMES);
}

static bool is_callee(const tp_effect *effect, const tp_il_instruction *site,
                      const tp_call_target *target)
{
    if (is_dispatched(site, target->method))
        return target->names.method == effect->names.method;
    /* Without its IL, a call into the callee's own class is the nearest that we can get. */
    if (!target->method.binary)
        return target->names.type == effect->names.type && !effect->callee.binary;
    bool is_overload = effect->callee.token && effect->callee.token != target->method.token;
    return target->names.function == effect->names.function && !is_overload;
}

static bool takes_lock(const tp_target_names *names, bool or_leaves)
{
    return (tp_text_starts_with(names->function, "System.Threading.Monitor.") ||
            tp_text_starts_with(names->function, "System.Threading.Lock.")) &&
           (strstr(names->method, "Enter") || (or_leaves && strcmp(names->method, "Exit") == 0) ||
            strcmp(names->method, "Wait") == 0);
}

static bool allocates(const tp_effect *effect, const tp_il_instruction *site,
                      const tp_call_target *target)
{
    if (site->action < TP_IL_NEW_OBJECT)
        return false;
    if (!effect->names.type)
        return true;
    return effect->is_array == (site->action == TP_IL_NEW_ARRAY) &&
           (!*target->names.type || target->names.type == effect->names.type);
}

static bool has_effect_itself(const tp_effect *effect, const tp_il_instruction *site,
                              const tp_call_target *target)
{
    if (effect->kind == TP_EFFECT_ALLOCATION)
        return allocates(effect, site, target);
    if (site->action > TP_IL_NEW_OBJECT || effect->kind == TP_EFFECT_THROW)
        return false;
    if (effect->kind == TP_EFFECT_LOCK)
        return takes_lock(&target->names, effect->is_implicit);
    if (effect->kind == TP_EFFECT_CALL)
        return is_callee(effect, site, target);
    if (!target->method.binary || cell_of(target->method, TP_MD_METHOD_DEF_RVA) != 0)
        return false;
    return cell_of(target->method, TP_MD_METHOD_DEF_FLAGS) & METHOD_IS_PINVOKE ||
           target->names.method == effect->names.method;
}

static site_fit fit_of_method(tp_site_search *search, tp_method_ref method, int depth);

static bool may_be_delegate(tp_site_search *search)
{
    const tp_effect *effect = &search->effect;
    return effect->kind == TP_EFFECT_CALL && effect->callee.binary &&
           tp_map_find(tp_delegate_targets(&search->assemblies, effect->callee.binary),
                       (uintptr_t)effect->names.function);
}

/* In an inlined method, an exception is seldom made, and a library's virtual call mostly has the
 * callee's name by chance. */
static bool is_long_shot(const tp_effect *effect, const tp_binary *binary,
                         const tp_il_instruction *site, const tp_call_target *target)
{
    if (effect->kind == TP_EFFECT_ALLOCATION)
        return tp_text_ends_with(target->names.type, "Exception");
    return is_dispatched(site, target->method) && binary != effect->callee.binary;
}

/* The JIT leaves alone a method that only throws. */
static site_fit best_fit_through(tp_method_ref method, int depth)
{
    const tp_il_method *il = tp_binary_il(method.binary, method.token);
    if (cell_of(method, TP_MD_METHOD_DEF_IMPL_FLAGS) & AGGRESSIVE_INLINING)
        return FIT_INLINED;
    if (!il->returns)
        return FIT_NONE;
    return il->code_bytes > USUAL_INLINEE_BYTES || depth >= USUAL_DEPTH ? FIT_REMOTE : FIT_INLINED;
}

/* Unoptimised code inlines nothing, but what it calls may leave by a tail call. */
static bool may_follow_tail_call(const tp_effect *effect)
{
    return effect->kind == TP_EFFECT_CALL && !effect->is_implicit;
}

static site_fit fit_of_site(tp_site_search *search, tp_binary *binary,
                            const tp_il_instruction *site, int depth)
{
    if (site->action < TP_IL_CALLS)
        return FIT_NONE;
    if (site->action == TP_IL_THROWS)
        return search->effect.kind == TP_EFFECT_THROW ? FIT_DIRECT : FIT_NONE;
    if (site->action == TP_IL_CALLS_POINTER)
        return search->effect.kind == TP_EFFECT_NATIVE_CALL ? FIT_DIRECT : FIT_UNKNOWN;
    const tp_call_target *target = tp_call_target_of(&search->assemblies, binary, site->token);
    if (has_effect_itself(&search->effect, site, target))
        return depth > 0 && is_long_shot(&search->effect, binary, site, target) ? FIT_REMOTE
                                                                                : FIT_DIRECT;
    if (site->action > TP_IL_NEW_OBJECT)
        return FIT_NONE;
    if (invokes_delegate(target))
        return depth == 0 && may_be_delegate(search) ? FIT_DIRECT : FIT_UNKNOWN;
    if (!target->method.binary || is_dispatched(site, target->method) ||
        cell_of(target->method, TP_MD_METHOD_DEF_RVA) == 0)
        return FIT_UNKNOWN;
    bool is_called = !search->may_inline && depth == 0;
    if ((is_called && !may_follow_tail_call(&search->effect)) ||
        !tp_method_may_vanish(target->method))
        return FIT_NONE;
    site_fit inner = fit_of_method(search, target->method, depth + 1);
    if (is_called)
        return inner >= FIT_REMOTE ? FIT_REMOTE : FIT_NONE;
    return TP_MIN(inner, best_fit_through(target->method, depth));
}

static site_fit fit_of_method(tp_site_search *search, tp_method_ref method, int depth)
{
    if (depth > MAX_DEPTH || search->visits > MAX_VISITS)
        return FIT_UNKNOWN;
    const tp_il_method *il = tp_binary_il(method.binary, method.token);
    const uint64_t *known = tp_map_find(&search->fits, (uintptr_t)il);
    if (known)
        return (site_fit)*known;
    *tp_map_at(&search->fits, (uintptr_t)il) = FIT_NONE; /* for a recursive call */
    search->visits += il->instructions.count;
    site_fit best = il->instructions.count > 0 ? FIT_NONE : FIT_UNKNOWN;
    for (size_t i = 0; i < il->instructions.count && best < FIT_INLINED; i++) {
        site_fit fit = fit_of_site(search, method.binary, &il->instructions.items[i], depth);
        best = TP_MAX(best, fit);
    }
    *tp_map_at(&search->fits, (uintptr_t)il) = best;
    return best;
}

bool tp_method_has_effect(tp_site_search *search, tp_method_ref method)
{
    search->visits = 0;
    return fit_of_method(search, method, 1) >= FIT_REMOTE;
}

bool tp_method_lacks_effect(tp_site_search *search, tp_method_ref method)
{
    return fit_of_method(search, method, 1) == FIT_NONE;
}

void tp_site_search_free(tp_site_search *search)
{
    tp_map_free(&search->fits);
}

/* One method that is being searched. */
typedef struct site_choice {
    tp_site_search *search;
    tp_binary *binary;
    const tp_il_method *il;
    const tp_il_body *body;
    const tp_il_scope *scope;
    tp_sites *sites;
    site_fit least; /* that counts as fitting */
} site_choice;

typedef bool site_test(const site_choice *choice, size_t index);

static site_fit fit_at(const site_choice *choice, size_t index)
{
    return fit_of_site(choice->search, choice->binary, &choice->il->instructions.items[index], 0);
}

static bool fits_in_scope(const site_choice *choice, size_t index)
{
    return tp_il_scope_has(choice->scope, index) && fit_at(choice, index) >= choice->least;
}

static bool fits_nearby(const site_choice *choice, size_t index)
{
    return tp_il_stretch_has(choice->scope->nearby, index) &&
           fit_at(choice, index) >= choice->least;
}

static bool fits_anywhere(const site_choice *choice, size_t index)
{
    return fit_at(choice, index) >= choice->least;
}

static bool may_fit_in_scope(const site_choice *choice, size_t index)
{
    return tp_il_scope_has(choice->scope, index) && fit_at(choice, index) == FIT_UNKNOWN;
}

/* A statement that has no row of its own could lie anywhere in the code. */
static bool may_fit_here(const site_choice *choice, size_t index)
{
    return may_fit_in_scope(choice, index) ||
           (choice->il->instructions.items[index].action >= TP_IL_CALLS && choice->body &&
            !tp_il_has_row(choice->il, choice->body, index) && fits_anywhere(choice, index));
}

static bool works_in_scope(const site_choice *choice, size_t index)
{
    return tp_il_scope_has(choice->scope, index) &&
           choice->il->instructions.items[index].action >= TP_IL_COMPUTES;
}

static bool choose(const site_choice *choice, site_test *test)
{
    choice->sites->indexes.count = 0;
    for (size_t i = 0; i < choice->il->instructions.count; i++)
        if (!(choice->scope->leaves_out_catches && choice->il->instructions.items[i].is_in_catch) &&
            test(choice, i))
            TP_PUSH(choice->sites->indexes, i);
    return choice->sites->indexes.count > 0;
}

static bool choose_best(site_choice *choice, site_test *test)
{
    choice->least = FIT_INLINED;
    if (choose(choice, test))
        return true;
    /* The map of unoptimised code is too good for so weak a sign to overrule it. */
    if (!choice->search->may_inline && test != fits_in_scope)
        return false;
    choice->least = FIT_REMOTE;
    return choose(choice, test);
}

static tp_method_ref common_inlinee(const site_choice *choice)
{
    tp_method_ref common = {0};
    TP_EACH (index, choice->sites->indexes) {
        if (fit_at(choice, *index) == FIT_DIRECT)
            return (tp_method_ref){0};
        tp_method_ref target = tp_call_target_of(&choice->search->assemblies, choice->binary,
                                                 choice->il->instructions.items[*index].token)
                                   ->method;
        if (common.binary && (common.binary != target.binary || common.token != target.token))
            return (tp_method_ref){0};
        common = target;
    }
    return common;
}

/* Evidence overrules the map only where the mapped statement cannot have had the effect. */
static bool choose_by_effect(site_choice *choice)
{
    tp_sites *sites = choice->sites;
    bool is_mapped = choice->scope->is_mapped;
    sites->is_proven = choose_best(choice, fits_in_scope);
    if (!sites->is_proven && is_mapped && choice->search->effect.is_implicit)
        return false;
    if (!sites->is_proven && is_mapped && choose(choice, may_fit_in_scope))
        return choose(choice, may_fit_here);
    sites->is_proven =
        sites->is_proven || choose_best(choice, fits_nearby) || choose_best(choice, fits_anywhere);
    if (sites->is_proven)
        sites->inlinee = common_inlinee(choice);
    return sites->is_proven ||
           (!choice->search->effect.is_implicit && choose(choice, may_fit_in_scope));
}

void tp_sites_find(tp_site_search *search, tp_binary *binary, const tp_il_method *il,
                   const tp_il_body *body, const tp_il_scope *scope, tp_sites *sites)
{
    site_choice choice = {search, binary, il, body, scope, sites, FIT_INLINED};
    sites->is_proven = false;
    sites->inlinee = (tp_method_ref){0};
    if (search->effect.kind == TP_EFFECT_NONE || !choose_by_effect(&choice))
        (void)choose(&choice, works_in_scope);
}
