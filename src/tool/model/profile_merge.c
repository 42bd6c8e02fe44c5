#include "tool/model/profile_merge.h"

#include "tool/base/units.h"

static void copy_description(tp_profile *to, const tp_profile *from)
{
    to->unit = from->unit;
    to->cpu_clock = from->cpu_clock;
    to->state_basis = from->state_basis;
    to->sampler = tp_intern_string(&to->strings, from->sampler);
    to->period_ns = from->period_ns;
    to->max_frames = from->max_frames;
    to->basis = from->basis;
}

static bool has_events(const tp_profile *profile)
{
    return profile->samples.count > 0 || profile->other_state_weight > 0;
}

/* The sum claims no more than its weakest part. */
static void merge_description(tp_profile *sum, const tp_profile *more)
{
    if (!has_events(sum) && (has_events(more) || !*sum->sampler)) {
        copy_description(sum, more);
    } else if (has_events(more) &&
               (sum->cpu_clock != more->cpu_clock || strcmp(sum->sampler, more->sampler) != 0)) {
        tp_notes_warn(&sum->notes, "mixed_samplers",
                      "The traces come from different samplers, whose times are added as they are. "
                      "Choose one process with --process.");
        sum->cpu_clock &= more->cpu_clock;
        sum->state_basis = TP_MAX(sum->state_basis, more->state_basis);
    }
    sum->coverage = TP_MAX(sum->coverage, more->coverage);
}

static void merge_named_share(tp_profile_merge *merge, const tp_profile *more)
{
    tp_profile *sum = merge->sum;
    if (more->has_managed && !sum->has_managed)
        merge->named_count = merge->counted = 0;
    sum->has_managed |= more->has_managed;
    if (more->has_managed != sum->has_managed || more->count == 0)
        return;
    merge->named_count += more->named_share * (double)more->count;
    merge->counted += (double)more->count;
    sum->named_share = tp_share(merge->named_count, merge->counted);
}

static void add_totals(tp_profile *sum, const tp_profile *more)
{
    sum->count += more->count;
    sum->weight += more->weight;
    sum->other_state_weight += more->other_state_weight;
    sum->cut_count += more->cut_count;
    sum->broken_count += more->broken_count;
    sum->inferred_count += more->inferred_count;
    sum->unchecked_count += more->unchecked_count;
    sum->gapped_count += more->gapped_count;
    sum->lost_count += more->lost_count;
    sum->overflow_count += more->overflow_count;
    sum->unfinished_count += more->unfinished_count;
    /* A note may hold a figure of its own file, so one of each kind stands for all. */
    TP_EACH (note, more->notes)
        if (!tp_notes_have(&sum->notes, note->key))
            TP_PUSH(sum->notes, (tp_note){note->key, note->tone, tp_strdup(note->text)});
}

/* For each stack of `from`, the same frames as a stack of `to`. The caller frees the array. */
static uint32_t *copy_stacks(tp_profile *to, const tp_profile *from)
{
    uint32_t *functions = tp_alloc(from->functions.count, sizeof *functions);
    for (size_t i = 0; i < from->functions.count; i++)
        functions[i] = tp_profile_add_function(to, from->functions.items[i]);
    uint32_t *frames = tp_alloc(from->frames.count, sizeof *frames);
    for (size_t i = 0; i < from->frames.count; i++) {
        tp_frame frame = from->frames.items[i];
        frame.function = functions[frame.function];
        frames[i] = tp_profile_add_frame(to, frame);
    }
    uint32_t *stacks = tp_alloc(from->stacks.count, sizeof *stacks);
    for (size_t i = 1; i < from->stacks.count; i++) {
        const tp_stack_node *node = &from->stacks.items[i];
        stacks[i] = tp_profile_add_stack(to, stacks[node->parent], frames[node->frame]);
    }
    free(frames);
    free(functions);
    return stacks;
}

static uint32_t copy_thread(tp_profile_merge *merge, tp_thread thread)
{
    tp_profile *sum = merge->sum;
    const uint64_t key[] = {thread.id, thread.process};
    uint32_t index = tp_intern(&merge->thread_keys, key, sizeof key);
    thread.name = tp_intern_string(&sum->strings, thread.name);
    if (index == sum->threads.count)
        TP_PUSH(sum->threads, thread);
    else if (*thread.name)
        sum->threads.items[index].name = thread.name;
    return index;
}

static void add_sample(tp_profile_merge *merge, tp_sample sample)
{
    tp_profile *sum = merge->sum;
    int64_t slice_ns = merge->time_slice_ns;
    size_t index = sum->samples.count;
    if (slice_ns != TP_EVERY_EVENT) {
        const uint32_t key[] = {sample.stack, sample.labels, sample.state,
                                merge->across_threads ? 0 : sample.thread,
                                (uint32_t)(slice_ns > 0 ? sample.time_ns / slice_ns : 0)};
        index = tp_intern(&merge->sample_keys, key, sizeof key);
    }
    if (index == sum->samples.count) {
        TP_PUSH(sum->samples, sample);
        return;
    }
    sum->samples.items[index].count += sample.count;
    sum->samples.items[index].weight += sample.weight;
}

static void add_samples(tp_profile_merge *merge, const tp_profile *more)
{
    uint32_t *stacks = copy_stacks(merge->sum, more);
    uint32_t *threads = tp_alloc(more->threads.count, sizeof *threads);
    for (size_t i = 0; i < more->threads.count; i++)
        threads[i] = copy_thread(merge, more->threads.items[i]);
    TP_EACH (from, more->samples) {
        tp_sample sample = *from;
        sample.stack = stacks[from->stack];
        sample.thread = threads[from->thread];
        sample.labels = tp_labels_copy(&merge->sum->labels, &more->labels, from->labels);
        add_sample(merge, sample);
    }
    free(threads);
    free(stacks);
}

bool tp_profile_merge_add(tp_profile_merge *merge, tp_profile *profile)
{
    if (!merge->sum)
        merge->sum = tp_profile_new(profile->unit);
    bool fits =
        merge->sum->unit == profile->unit || !has_events(merge->sum) || !has_events(profile);
    if (fits) {
        merge_description(merge->sum, profile);
        merge_named_share(merge, profile);
        add_totals(merge->sum, profile);
        add_samples(merge, profile);
    }
    tp_profile_free(profile);
    return fits;
}

tp_profile *tp_profile_merge_finish(tp_profile_merge *merge)
{
    tp_profile *sum = merge->sum;
    tp_intern_free(&merge->sample_keys);
    tp_intern_free(&merge->thread_keys);
    *merge = (tp_profile_merge){0};
    return sum;
}
