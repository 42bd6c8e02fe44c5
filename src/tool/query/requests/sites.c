#include "tool/query/requests/sites.h"

#include "common/clr_events.h"
#include "tool/base/text.h"
#include "tool/model/request_events.h"
#include "tool/query/namer.h"
#include "tool/query/requests/async_stack.h"

enum {
    MAX_ADDRESS_BYTES = 512 << 20 /* stacks beyond this are unknown */
};

void tp_step_sites_free(tp_step_sites *sites)
{
    tp_intern_free(&sites->addresses);
    tp_intern_free(&sites->places);
    tp_intern_free(&sites->names);
    tp_map_free(&sites->site_ids);
    TP_VEC_FREE(sites->stacks);
    TP_VEC_FREE(sites->sites);
    TP_VEC_FREE(sites->scratch);
}

uint32_t tp_step_sites_add_stack(tp_step_sites *sites, const tp_event *event)
{
    if (!event->stack || sites->addresses.arena.total_bytes > MAX_ADDRESS_BYTES)
        return 0;
    size_t depth = event->stack->depth;
    TP_RESERVE(sites->scratch, depth + 1);
    sites->scratch.items[0] = event->pid;
    memcpy(sites->scratch.items + 1, event->stack->addresses, depth * sizeof(uint64_t));
    uint32_t id =
        tp_intern(&sites->addresses, sites->scratch.items, (depth + 1) * sizeof(uint64_t));
    if (id == sites->stacks.count)
        TP_PUSH(sites->stacks,
                (tp_site_stack){.first_ns = event->time_ns,
                                .pid = event->pid,
                                .is_sample = event->schema->source == TP_SOURCE_SAMPLER,
                                .is_taken =
                                    tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_THREAD_STACK),
                                .is_on_pool = depth >= TP_RUNTIME_MAX_FRAMES});
    return id + 1;
}

uint32_t tp_step_sites_add(tp_step_sites *sites, uint32_t stack, uint32_t caller)
{
    if (!stack)
        return caller;
    uint32_t depth = caller ? tp_step_sites_get(sites, caller)->depth + 1 : 1;
    if (depth > TP_MAX_SITE_DEPTH)
        return tp_step_sites_add(sites, stack, TP_NO_SITE);
    uint64_t *id = tp_map_at(&sites->site_ids, (uint64_t)caller << 32 | stack);
    if (!*id) {
        TP_PUSH(sites->sites, (tp_step_site){stack, caller, depth});
        *id = sites->sites.count;
    }
    return (uint32_t)*id;
}

const uint64_t *tp_step_sites_addresses(const tp_step_sites *sites, uint32_t stack, uint32_t *depth)
{
    const tp_interned *entry = &sites->addresses.entries.items[stack - 1];
    *depth = (uint32_t)(entry->size / sizeof(uint64_t)) - 1;
    return (const uint64_t *)entry->bytes + 1;
}

static const tp_code_line *keep_place(tp_step_sites *sites, const tp_profile *profile,
                                      uint32_t stack)
{
    const tp_frame *frame = tp_profile_frame(profile, stack);
    const tp_function *function = tp_profile_function(profile, stack);
    tp_code_line place = {tp_intern_string(&sites->names, function->name),
                          tp_intern_string(&sites->names, frame->file), frame->line,
                          function->mine};
    uint32_t id = tp_intern(&sites->places, &place, sizeof place);
    return sites->places.entries.items[id].bytes;
}

static bool is_means_of_waiting(const tp_function *function)
{
    return function->unnamed || function->kind != TP_FUNCTION_MANAGED ||
           tp_is_task_plumbing(function->name) ||
           tp_text_starts_with(function->name, "System.Threading.");
}

/* ASP.NET Core calls a handler from generated code, which the JIT optimizes at once. */
static bool is_inlined_handler(const char *function)
{
    return tp_text_starts_with(function, "dynamicClass.lambda_method");
}

static void find_places(tp_step_sites *sites, tp_site_stack *found, const tp_profile *profile,
                        uint32_t stack)
{
    bool is_past_resumption = false;
    bool is_in_framework = false;
    for (; stack != TP_ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const tp_function *function = tp_profile_function(profile, stack);
        found->is_on_pool |= strstr(function->name, "ThreadPoolWorkQueue.Dispatch") != NULL;
        is_past_resumption |= tp_is_async_resumption(function->name);
        if (is_past_resumption || found->mine)
            continue;
        if (function->mine && !function->unnamed)
            found->mine = keep_place(sites, profile, stack);
        else if ((!found->any && !is_means_of_waiting(function)) ||
                 (!is_in_framework && is_inlined_handler(function->name)))
            found->any = keep_place(sites, profile, stack);
        is_in_framework |= tp_text_starts_with(function->name, "Microsoft.AspNetCore.");
    }
}

static tp_tally_entry entry_of(const tp_step_sites *sites, size_t index, tp_tally *tally)
{
    const tp_site_stack *known = &sites->stacks.items[index];
    tp_stack stack = {.serial = index + 1};
    stack.addresses = tp_step_sites_addresses(sites, (uint32_t)index + 1, &stack.depth);
    tp_event event = {.time_ns = known->first_ns, .pid = known->pid, .stack = &stack};
    return (tp_tally_entry){.site = tp_tally_site_of(tally, &event),
                            .generation =
                                tp_code_map_generation(tally->options.code, event.time_ns)};
}

void tp_step_sites_name(tp_step_sites *sites, tp_pass *pass)
{
    size_t first = sites->named_count;
    size_t count = sites->stacks.count - first;
    if (count == 0)
        return;
    tp_lines *lines = tp_pass_lines(pass);
    tp_tally *tally =
        tp_tally_new(&(tp_tally_options){.code = pass->code, .filter = tp_filter_all()});
    tp_tally_entry *entries = tp_alloc(count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = entry_of(sites, first + i, tally);

    tp_profile *profile = tp_profile_new(TP_UNIT_COUNT);
    bool are_samples_exact = tp_code_map_has_mappings(pass->code);
    tp_namer *namers[] = {
        tp_namer_new(tally, profile, (tp_naming){.lines = lines}),
        tp_namer_new(tally, profile,
                     (tp_naming){.lines = lines, .leaf_is_exact = are_samples_exact})};
    uint32_t *named = tp_alloc(count, sizeof *named);
    for (size_t i = 0; i < count; i++)
        named[i] =
            tp_namer_name(namers[sites->stacks.items[first + i].is_sample], &entries[i])->stack;
    tp_namer_finish(namers[0]);
    tp_namer_finish(namers[1]);

    tp_pass_mark_mine(pass, profile);
    for (size_t i = 0; i < count; i++)
        find_places(sites, &sites->stacks.items[first + i], profile, named[i]);
    sites->named_count = sites->stacks.count;
    free(named);
    free(entries);
    tp_profile_free(profile);
    tp_tally_free(tally);
}

static const tp_site_stack *stack_of(const tp_step_sites *sites, uint32_t site)
{
    return &sites->stacks.items[tp_step_sites_get(sites, site)->stack - 1];
}

const tp_code_line *tp_step_sites_place(const tp_step_sites *sites, uint32_t site)
{
    static const tp_code_line unknown = {.function = "", .file = ""};
    for (uint32_t at = site; at; at = tp_step_sites_get(sites, at)->caller)
        if (stack_of(sites, at)->mine)
            return stack_of(sites, at)->mine;
    return site && stack_of(sites, site)->any ? stack_of(sites, site)->any : &unknown;
}

bool tp_step_sites_is_on_pool(const tp_step_sites *sites, uint32_t site)
{
    return site && stack_of(sites, site)->is_on_pool;
}

bool tp_step_sites_is_taken(const tp_step_sites *sites, uint32_t site)
{
    return site && stack_of(sites, site)->is_taken;
}

bool tp_step_sites_have_inlined_handler(const tp_step_sites *sites)
{
    TP_EACH (stack, sites->stacks)
        if (!stack->is_sample && !stack->mine && stack->any &&
            is_inlined_handler(stack->any->function))
            return true;
    return false;
}

char *tp_code_line_text(const tp_code_line *place)
{
    const char *file = place->file + strlen(place->file);
    while (file > place->file && !strchr("/\\", file[-1]))
        file--;
    return place->line ? tp_format("%s (%s:%u)", place->function, file, place->line)
                       : tp_strdup(place->function);
}
