#include "tool/query/background_jit.h"

typedef struct stack_contents {
    bool has_jit;
    bool has_managed;
} stack_contents;

/* Traces from before the runtime's work was labelled have only the module. */
static bool is_jit(const tp_function *function)
{
    return strcmp(function->name, "[JIT]") == 0 || strcmp(function->module, "libclrjit.so") == 0;
}

/* A thread that waits for a compilation has the managed caller on its stack. */
tp_total tp_hottest_outside_background_jit(const tp_profile *profile)
{
    stack_contents *stacks = tp_alloc(profile->stacks.count, sizeof *stacks);
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        const tp_function *function = tp_profile_function(profile, stack);
        stacks[stack] = stacks[profile->stacks.items[stack].parent];
        stacks[stack].has_jit |= is_jit(function);
        stacks[stack].has_managed |= function->kind == TP_FUNCTION_MANAGED;
    }
    double *weights = tp_alloc(profile->functions.count, sizeof *weights);
    tp_total hottest = {0};
    TP_EACH (sample, profile->samples) {
        if (stacks[sample->stack].has_jit && !stacks[sample->stack].has_managed)
            continue;
        uint32_t function = tp_profile_frame(profile, sample->stack)->function;
        weights[function] += sample->weight;
        if (weights[function] > hottest.self)
            hottest = (tp_total){.key = function, .self = weights[function]};
    }
    free(weights);
    free(stacks);
    return hottest;
}
