#include "tool/record/sampler_set.h"

#include "tool/base/log.h"
#include "tool/record/event_filter.h"

typedef struct tp_sampled_tree {
    tp_outputs *outputs;
    tp_sampler *sampler;
    uint32_t root_pid;
    tp_map diagnostics_threads;
    tp_event_filter root_filter;
} tp_sampled_tree;

static bool on_process(void *context, uint32_t pid, tp_sink *sink)
{
    tp_sampled_tree *tree = context;
    const tp_trace_output *known = tp_outputs_find(tree->outputs, pid);
    bool is_late_sample = known && !known->rewriter && !tp_process_is_alive((tp_pid)pid);
    tp_trace_output *output = is_late_sample ? NULL : tp_outputs_open(tree->outputs, pid, true);
    if (!output || output->awaits_exit)
        return false;
    output->sampler = tree->sampler;
    output->awaits_exit = true;
    *sink = tp_outputs_add_source(output);
    if (pid == tree->root_pid && !tree->root_filter.to.event) {
        tree->root_filter =
            (tp_event_filter){.to = *sink, .unsampled_threads = &tree->diagnostics_threads};
        *sink = tp_event_filter_sink(&tree->root_filter);
    }
    return true;
}

static void on_process_exit(void *context, uint32_t pid)
{
    const tp_sampled_tree *tree = context;
    tp_trace_output *output = tp_outputs_find(tree->outputs, pid);
    if (output)
        output->awaits_exit = false;
}

tp_sampler *tp_sampler_set_add(tp_sampler_set *set, tp_pid pid, tp_error *error)
{
    tp_sampled_tree *tree = tp_alloc(1, sizeof *tree);
    tp_sampler_options options = set->options;
    options.pid = tree->root_pid = (uint32_t)pid;
    options.self = tree;
    options.open_process = on_process;
    options.process_exited = on_process_exit;
    tree->outputs = set->outputs;
    tree->sampler = tp_sampler_open(&options, error);
    if (!tree->sampler) {
        free(tree);
        return NULL;
    }
    if (!set->trees.count && !tp_sampler_sees_kernel(tree->sampler))
        tp_log_note("Time in the kernel is not sampled: this user may see only user code.");
    tp_event_filter_find_diagnostics_threads(pid, &tree->diagnostics_threads);
    TP_PUSH(set->trees, tree);
    return tree->sampler;
}

tp_sampler *tp_sampler_set_first(const tp_sampler_set *set)
{
    return set->trees.count ? set->trees.items[0]->sampler : NULL;
}

void tp_sampler_set_drain(tp_sampler_set *set)
{
    if (!set->is_stopped)
        TP_EACH (tree, set->trees)
            tp_sampler_drain((*tree)->sampler);
}

void tp_sampler_set_stop(tp_sampler_set *set)
{
    if (!set->is_stopped)
        TP_EACH (tree, set->trees)
            tp_sampler_stop((*tree)->sampler);
    set->is_stopped = true;
}

void tp_sampler_set_free(tp_sampler_set *set)
{
    TP_EACH (tree, set->trees) {
        tp_sampler_free((*tree)->sampler);
        tp_map_free(&(*tree)->diagnostics_threads);
        free(*tree);
    }
    TP_VEC_FREE(set->trees);
}
