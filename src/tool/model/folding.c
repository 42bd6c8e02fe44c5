#include "tool/model/folding.h"

#include "tool/base/text.h"

/* Beginnings of names. */
static const char *const PLUMBING[] = {
    "System.Runtime.CompilerServices.AsyncMethodBuilderCore",
    "System.Runtime.CompilerServices.AsyncTaskMethodBuilder",
    "System.Runtime.CompilerServices.AsyncValueTaskMethodBuilder",
    "System.Runtime.CompilerServices.AsyncVoidMethodBuilder",
    "System.Runtime.CompilerServices.AsyncIteratorMethodBuilder",
    "System.Runtime.CompilerServices.PoolingAsyncValueTaskMethodBuilder",
    "System.Runtime.CompilerServices.TaskAwaiter+",
    "System.Runtime.CompilerServices.YieldAwaitable+",
    "System.Threading.ExecutionContext.Run",
    "System.Threading.PortableThreadPool+WorkerThread",
    "System.Threading.QueueUserWorkItemCallback",
    "System.Threading.Tasks.AwaitTaskContinuation",
    "System.Threading.Tasks.Sources.ManualResetValueTaskSourceCore",
    "System.Threading.Tasks.Task+<>c",
    "System.Threading.Tasks.Task+DelayPromise",
    "System.Threading.Tasks.UnwrapPromise",
    "System.Threading.Thread.StartCallback",
    "System.Threading.Thread+StartHelper",
    "System.Threading.ThreadHelper.ThreadStart",
    "System.Threading.ThreadPool+<>c",
    "System.Threading.ThreadPoolWorkQueue.Dispatch",
    "System.Threading.TimerQueueTimer",
    "System.Threading._ThreadPoolWaitCallback",
};

/* Methods of Task and Task<T>. */
static const char *const TASK_PLUMBING[] = {
    ".Execute", ".InnerInvoke", ".Finish", ".RunContinuations", ".RunOrQueueCompletionAction",
    ".TrySet",
};

static const char RUNS_CONTINUATIONS[] = "System.Threading.Tasks.Task.RunContinuations";

static bool names_plumbing(const char *name)
{
    if (!tp_text_starts_with(name, "System."))
        return false;
    for (size_t i = 0; i < TP_COUNT_OF(PLUMBING); i++)
        if (tp_text_starts_with(name, PLUMBING[i]))
            return true;
    if (!tp_text_starts_with(name, "System.Threading.Tasks.Task.") &&
        !tp_text_starts_with(name, "System.Threading.Tasks.Task`"))
        return false;
    for (size_t i = 0; i < TP_COUNT_OF(TASK_PLUMBING); i++)
        if (tp_text_starts_with(strrchr(name, '.'), TASK_PLUMBING[i]))
            return true;
    return false;
}

/* A lambda's own name no longer shows the class that the compiler made for it. */
static bool is_plumbing(const tp_function *function)
{
    return names_plumbing(function->name) ||
           (function->symbols && names_plumbing(function->symbols));
}

/* A frame that stands for no code, but says something of the stack: that it was cut, for one. */
static bool is_marker(const tp_function *function)
{
    return function->name[0] == '[' && strcmp(function->name, "[unknown]") != 0 &&
           (!*function->module || strcmp(function->module, "[tracepipe]") == 0);
}

/* What has become of one stack and its callers. */
typedef struct folded_stack {
    uint32_t stack;   /* with its frame, or else that of its nearest caller that stays */
    uint32_t markers; /* the same with only its markers */
    bool has_managed;
} folded_stack;

double tp_profile_keep_mine(tp_profile *profile)
{
    size_t count = profile->stacks.count;
    uint32_t *callers = tp_alloc(count, sizeof *callers); /* with markers below the leaf */
    uint32_t *leaves = tp_alloc(count, sizeof *leaves);
    for (uint32_t stack = 1; stack < count; stack++) {
        tp_stack_node node = profile->stacks.items[stack];
        const tp_function *function = tp_profile_function(profile, stack);
        bool stays = function->mine || is_marker(function);
        callers[stack] = stays ? tp_profile_add_stack(profile, callers[node.parent], node.frame)
                               : callers[node.parent];
        leaves[stack] = function->mine ? callers[stack] : leaves[node.parent];
    }
    uint32_t other = tp_profile_add_function(profile, (tp_function){.name = TP_NOT_MY_CODE});
    other = tp_profile_add_frame(profile, (tp_frame){.function = other});
    other = tp_profile_add_stack(profile, TP_ROOT_STACK, other);
    double other_weight = 0;
    TP_EACH (sample, profile->samples) {
        sample->stack = leaves[sample->stack] == TP_ROOT_STACK ? other : leaves[sample->stack];
        other_weight += sample->stack == other ? sample->weight : 0;
    }
    free(leaves);
    free(callers);
    return other_weight;
}

static folded_stack fold(tp_profile *profile, folded_stack caller, uint32_t frame, bool is_dropped)
{
    const tp_function *function = &profile->functions.items[profile->frames.items[frame].function];
    bool is_own = function->mine || (function->kind == TP_FUNCTION_MANAGED && !is_marker(function));
    /* The native code above the first managed frame is the host's and the runtime's start-up. */
    if (is_own && !caller.has_managed)
        caller = (folded_stack){caller.markers, caller.markers, true};
    if (is_marker(function))
        caller.markers = tp_profile_add_stack(profile, caller.markers, frame);
    if (!is_dropped)
        caller.stack = tp_profile_add_stack(profile, caller.stack, frame);
    return caller;
}

bool tp_profile_fold_plumbing(tp_profile *profile, uint32_t kept)
{
    bool *drops = tp_alloc(profile->functions.count, sizeof *drops);
    for (size_t i = 0; i < profile->functions.count; i++)
        drops[i] = i != kept && is_plumbing(&profile->functions.items[i]);
    size_t count = profile->stacks.count;
    folded_stack *folded = tp_alloc(count, sizeof *folded);
    for (uint32_t stack = 1; stack < count; stack++) {
        tp_stack_node node = profile->stacks.items[stack];
        uint32_t function = profile->frames.items[node.frame].function;
        folded[stack] = fold(profile, folded[node.parent], node.frame, drops[function]);
        folded[stack].has_managed |= function == kept;
    }
    bool has_folded = false;
    TP_EACH (sample, profile->samples) {
        tp_stack_node leaf = profile->stacks.items[sample->stack];
        uint32_t stack = fold(profile, folded[leaf.parent], leaf.frame, false).stack;
        has_folded |= stack != sample->stack;
        sample->stack = stack;
    }
    free(folded);
    free(drops);
    return has_folded;
}

/* The caller of the state machine that `stack` completes; else `stack` itself. */
static uint32_t without_completed(const tp_profile *profile, uint32_t stack)
{
    uint32_t at = stack;
    while (at != TP_ROOT_STACK && is_plumbing(tp_profile_function(profile, at)))
        at = profile->stacks.items[at].parent;
    const char *symbols = at != TP_ROOT_STACK ? tp_profile_function(profile, at)->symbols : NULL;
    return symbols && strstr(symbols, ".MoveNext") ? profile->stacks.items[at].parent : stack;
}

static uint32_t frames_between(const tp_profile *profile, uint32_t stack, uint32_t caller)
{
    uint32_t frames = 0;
    for (; stack != caller; stack = profile->stacks.items[stack].parent)
        frames++;
    return frames;
}

static void discount_named_frames(tp_profile *profile, double frames)
{
    double unnamed = (1 - profile->named_share) * profile->managed_frames;
    profile->managed_frames = TP_MAX(profile->managed_frames - frames, unnamed);
    if (frames > 0 && unnamed > 0)
        profile->named_share = 1 - unnamed / profile->managed_frames;
}

void tp_profile_drop_completed(tp_profile *profile)
{
    bool *resumes = tp_alloc(profile->functions.count, sizeof *resumes);
    for (size_t i = 0; i < profile->functions.count; i++)
        resumes[i] = strcmp(profile->functions.items[i].name, RUNS_CONTINUATIONS) == 0;
    size_t count = profile->stacks.count;
    uint32_t *changed = tp_alloc(count, sizeof *changed);
    uint32_t *dropped = tp_alloc(count, sizeof *dropped);
    for (uint32_t stack = 1; stack < count; stack++) {
        tp_stack_node node = profile->stacks.items[stack];
        uint32_t caller = changed[node.parent];
        if (resumes[profile->frames.items[node.frame].function])
            caller = without_completed(profile, caller);
        dropped[stack] =
            dropped[node.parent] + frames_between(profile, changed[node.parent], caller);
        changed[stack] =
            caller == node.parent ? stack : tp_profile_add_stack(profile, caller, node.frame);
    }
    double frames = 0;
    TP_EACH (sample, profile->samples) {
        frames += (double)sample->count * dropped[sample->stack];
        sample->stack = changed[sample->stack];
    }
    discount_named_frames(profile, frames);
    free(dropped);
    free(changed);
    free(resumes);
}
