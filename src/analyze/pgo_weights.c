/* Matches the frames of a profile to the methods of a run, by name. */
#include "analyze/pgo_run.h"

/* The methods that have one name. */
typedef struct namesakes {
    uint32_t count;
    uint32_t method; /* any of them */
    uint64_t samples;
} namesakes;

static namesakes *of_method(tp_pgo_run *run, namesakes *by_text, const tp_run_method *method)
{
    bool counts = method->ran && method->fullname;
    return counts ? &by_text[tp_intern_text(&run->texts, method->fullname)] : NULL;
}

static uint32_t innermost_managed(const tp_profile *profile, uint32_t stack)
{
    while (stack != TP_ROOT_STACK &&
           tp_profile_function(profile, stack)->kind != TP_FUNCTION_MANAGED)
        stack = profile->stacks.items[stack].parent;
    return stack;
}

static namesakes *of_stack(tp_pgo_run *run, namesakes *by_text, const tp_profile *profile,
                           uint32_t stack)
{
    if (stack == TP_ROOT_STACK)
        return NULL;
    tp_buffer_clear(&run->scratch);
    tp_buffer_text(&run->scratch, tp_profile_function(profile, stack)->name);
    tp_buffer_text(&run->scratch, tp_profile_frame(profile, stack)->arguments);
    const char *name = tp_buffer_cstring(&run->scratch);
    uint32_t id;
    return tp_intern_find(&run->texts, name, strlen(name), &id) ? &by_text[id] : NULL;
}

static void add_sample(tp_pgo_run *run, namesakes *by_text, const tp_profile *profile,
                       const tp_sample *sample)
{
    uint32_t stack = innermost_managed(profile, sample->stack);
    namesakes *callee = of_stack(run, by_text, profile, stack);
    if (!callee)
        return;
    callee->samples += sample->count;
    stack = innermost_managed(profile, profile->stacks.items[stack].parent);
    const namesakes *caller = of_stack(run, by_text, profile, stack);
    if (caller && caller->count == 1 && callee->count == 1)
        *tp_map_at(&run->calls, (uint64_t)caller->method << 32 | callee->method) += sample->count;
}

void tp_pgo_run_weigh(tp_pgo_run *run, const tp_profile *samples)
{
    namesakes *by_text = tp_alloc(run->texts.entries.count, sizeof *by_text);
    TP_EACH (method, run->methods) {
        namesakes *same = of_method(run, by_text, method);
        if (same)
            *same = (namesakes){same->count + 1, (uint32_t)(method - run->methods.items), 0};
    }
    TP_EACH (sample, samples->samples)
        add_sample(run, by_text, samples, sample);
    TP_EACH (method, run->methods) {
        const namesakes *same = of_method(run, by_text, method);
        if (same)
            method->weight = (double)same->samples / same->count;
    }
    free(by_text);
}
