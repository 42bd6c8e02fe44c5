/* Matches the frames of a profile to the methods of a run, by name. */
#include "tool/query/pgo_run.h"

/* The methods of one process that have one name. */
typedef struct namesakes {
    uint32_t count;
    uint32_t method; /* any of them */
    uint64_t samples;
} namesakes;

typedef struct weighing {
    tp_pgo_run *run;
    const tp_profile *profile;
    tp_map by_name; /* pid << 32 | the name's id in the run's texts, to its namesakes */
    tp_arena arena;
} weighing;

static namesakes *of_method(weighing *weigh, const tp_run_method *method)
{
    if (!method->ran || !method->fullname)
        return NULL;
    uint32_t name = tp_intern_text(&weigh->run->texts, method->fullname);
    uint64_t *known = tp_map_at(&weigh->by_name, (uint64_t)method->pid << 32 | name);
    if (!*known)
        *known = (uintptr_t)tp_arena_copy(&weigh->arena, &(namesakes){0}, sizeof(namesakes));
    return (namesakes *)(uintptr_t)*known;
}

static uint32_t innermost_managed(const tp_profile *profile, uint32_t stack)
{
    while (stack != TP_ROOT_STACK &&
           tp_profile_function(profile, stack)->kind != TP_FUNCTION_MANAGED)
        stack = profile->stacks.items[stack].parent;
    return stack;
}

static namesakes *of_stack(weighing *weigh, uint32_t pid, uint32_t stack)
{
    tp_pgo_run *run = weigh->run;
    const tp_profile *profile = weigh->profile;
    if (stack == TP_ROOT_STACK)
        return NULL;
    tp_buffer_clear(&run->scratch);
    tp_buffer_text(&run->scratch, tp_profile_function(profile, stack)->name);
    tp_buffer_text(&run->scratch, tp_profile_frame(profile, stack)->arguments);
    const char *name = tp_buffer_cstring(&run->scratch);
    uint32_t id;
    if (!tp_intern_find(&run->texts, name, strlen(name), &id))
        return NULL;
    return (namesakes *)(uintptr_t)tp_map_get(&weigh->by_name, (uint64_t)pid << 32 | id);
}

static void add_sample(weighing *weigh, const tp_sample *sample)
{
    const tp_profile *profile = weigh->profile;
    uint32_t pid = profile->threads.items[sample->thread].pid;
    uint32_t stack = innermost_managed(profile, sample->stack);
    namesakes *callee = of_stack(weigh, pid, stack);
    if (!callee)
        return;
    callee->samples += sample->count;
    stack = innermost_managed(profile, profile->stacks.items[stack].parent);
    const namesakes *caller = of_stack(weigh, pid, stack);
    if (caller && caller->count == 1 && callee->count == 1)
        *tp_map_at(&weigh->run->calls, (uint64_t)caller->method << 32 | callee->method) +=
            sample->count;
}

void tp_pgo_run_weigh(tp_pgo_run *run, const tp_profile *samples)
{
    weighing weigh = {.run = run, .profile = samples};
    TP_EACH (method, run->methods) {
        namesakes *same = of_method(&weigh, method);
        if (same)
            *same = (namesakes){same->count + 1, (uint32_t)(method - run->methods.items), 0};
    }
    TP_EACH (sample, samples->samples)
        add_sample(&weigh, sample);
    TP_EACH (method, run->methods) {
        const namesakes *same = of_method(&weigh, method);
        if (same)
            method->weight = (double)same->samples / same->count;
    }
    tp_map_free(&weigh.by_name);
    tp_arena_free(&weigh.arena);
}
