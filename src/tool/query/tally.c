#include "common/clr_events.h"
#include "tool/base/text.h"
#include "tool/query/namer.h"

enum {
    /* Events wait this long for the unloads of other threads, which decide their generation. */
    PENDING_LIMIT = 16 * 1024,
    /* Beyond this, new stacks are counted together. */
    RAW_STACK_LIMIT_BYTES = 1024 * 1024 * 1024,
};

tp_tally *tp_tally_new(const tp_tally_options *options)
{
    tp_tally *tally = tp_alloc(1, sizeof *tally);
    tally->options = *options;
    /* Shorter than an address, so that neither equals a real stack. */
    tp_intern_text(&tally->raw_stacks, "");  /* TP_RAW_NO_STACK */
    tp_intern_text(&tally->raw_stacks, "+"); /* TP_RAW_OVERFLOW */
    return tally;
}

void tp_tally_free(tp_tally *tally)
{
    if (!tally)
        return;
    tp_intern_free(&tally->raw_stacks);
    tp_label_table_free(&tally->labels);
    tp_map_free(&tally->thread_indexes);
    tp_map_free(&tally->first_threads);
    tp_map_free(&tally->entry_indexes);
    TP_VEC_FREE(tally->slots);
    TP_VEC_FREE(tally->threads);
    TP_VEC_FREE(tally->entries);
    TP_VEC_FREE(tally->pending);
    free(tally);
}

static uint32_t intern_stack(tp_tally *tally, const uint64_t *addresses, uint32_t depth)
{
    if (tally->raw_stacks.arena.total_bytes > RAW_STACK_LIMIT_BYTES)
        return TP_RAW_OVERFLOW;
    return tp_intern(&tally->raw_stacks, addresses, depth * sizeof(uint64_t));
}

uint32_t tp_tally_find_stack(tp_tally *tally, const tp_stack *stack)
{
    TP_EXTEND(tally->slots, (size_t)stack->slot + 1);
    uint32_t raw_stack = intern_stack(tally, stack->addresses, stack->depth);
    tally->slots.items[stack->slot] = (tp_stack_slot){stack->serial, raw_stack};
    return raw_stack;
}

uint32_t tp_tally_find_thread(tp_tally *tally, const tp_event *event)
{
    uint64_t *index = tp_map_at(&tally->thread_indexes, event->thread ^ (uint64_t)event->pid << 40);
    if (*index == 0) {
        bool kept = tp_filter_keeps_process(&tally->options.filter, event->pid) &&
                    tp_filter_keeps_thread(&tally->options.filter, event->thread);
        TP_PUSH(tally->threads,
                (tp_tally_thread){.id = event->thread, .pid = event->pid, .kept = kept});
        *index = tally->threads.count;
        uint64_t *first = tp_map_at(&tally->first_threads, event->pid);
        *first = *first ? *first : *index;
        tally->threads.items[*index - 1].first_of_process = (uint32_t)(*first - 1);
    }
    tally->threads.items[tally->last_thread].next_thread = (uint32_t)(*index - 1);
    return tally->last_thread = (uint32_t)(*index - 1);
}

tp_tally_site tp_tally_site_of(tp_tally *tally, const tp_event *event)
{
    return (tp_tally_site){event->time_ns, tp_tally_stack(tally, event->stack),
                           tp_tally_thread_index(tally, event)};
}

static int64_t slice_of(const tp_tally *tally, const tp_tally_entry *entry)
{
    int64_t length_ns = tally->options.grouping.time_slice_ns;
    return length_ns > 0 ? entry->site.time_ns / length_ns : 0;
}

static inline bool can_merge(const tp_tally *tally, const tp_tally_entry *a,
                             const tp_tally_entry *b)
{
    return a->site.stack == b->site.stack && a->site.thread == b->site.thread &&
           a->labels == b->labels && a->kind == b->kind && a->generation == b->generation &&
           slice_of(tally, a) == slice_of(tally, b);
}

static inline uint64_t hash_of(const tp_tally *tally, const tp_tally_entry *entry)
{
    uint64_t hash = tp_hash_mix(0, (uint64_t)entry->site.stack << 32 | entry->site.thread);
    hash = tp_hash_mix(hash, (uint64_t)entry->labels << 32 | entry->generation);
    return hash + ((uint64_t)slice_of(tally, entry) << 16) + ((uint64_t)entry->kind << 8);
}

/* The index of the entry that `added` merges with; a new, empty one if there is none. */
static size_t find_entry(tp_tally *tally, const tp_tally_entry *added)
{
    for (uint64_t hash = hash_of(tally, added);; hash++) {
        uint64_t *index = tp_map_at(&tally->entry_indexes, hash);
        if (*index == 0) {
            TP_PUSH(tally->entries, (tp_tally_entry){added->site, added->labels, added->generation,
                                                     .kind = added->kind});
            *index = tally->entries.count;
        }
        if (can_merge(tally, &tally->entries.items[*index - 1], added))
            return *index - 1;
    }
}

static bool run_stages(tp_tally *tally, tp_tally_entry *entry)
{
    const tp_tally_thread *thread = &tally->threads.items[entry->site.thread];
    tp_raw_sample sample = {.time_ns = entry->site.time_ns,
                            .pid = thread->pid,
                            .thread = thread->id,
                            .weight = entry->weight,
                            .labels = entry->labels,
                            .label_table = &tally->labels};
    sample.addresses = tp_tally_addresses(tally, entry->site.stack, &sample.depth);
    const tp_raw_sample original = sample;
    for (size_t i = 0; i < tally->options.stage_count; i++)
        if (!tally->options.stages[i].apply(tally->options.stages[i].self, &sample))
            return false;
    if (sample.addresses != original.addresses || sample.depth != original.depth)
        entry->site.stack = intern_stack(tally, sample.addresses, sample.depth);
    entry->labels = sample.labels;
    return true;
}

static bool has_wanted_labels(const tp_tally *tally, tp_label_set labels)
{
    const tp_filter *filter = &tally->options.filter;
    for (size_t i = 0; i < filter->label_count; i++) {
        const char *value = tp_labels_get(&tally->labels, labels, filter->labels[i].key);
        if (!value || !tp_text_matches(value, filter->labels[i].pattern))
            return false;
    }
    return true;
}

static tp_label_set without_details(tp_tally *tally, tp_label_set labels)
{
    static const char *const DETAILS[] = {TP_LABEL_MESSAGE, TP_LABEL_REQUEST, TP_LABEL_HEAP};
    const char *wanted = tally->options.grouping.detail;
    for (size_t i = 0; i < TP_COUNT_OF(DETAILS); i++)
        if (!(wanted && strcmp(wanted, DETAILS[i]) == 0) &&
            tp_labels_get(&tally->labels, labels, DETAILS[i]))
            labels = tp_labels_with(&tally->labels, labels, DETAILS[i], NULL);
    return labels;
}

static bool select_by_labels(tp_tally *tally, tp_tally_entry *entry)
{
    if (!run_stages(tally, entry) || !has_wanted_labels(tally, entry->labels))
        return false;
    entry->labels = without_details(tally, entry->labels);
    return true;
}

static inline bool select_entry(tp_tally *tally, tp_tally_entry *entry)
{
    const tp_tally_options *options = &tally->options;
    if (!tally->threads.items[entry->site.thread].kept ||
        !tp_filter_keeps_time(&options->filter, entry->site.time_ns))
        return false;
    if ((options->stage_count > 0 || options->filter.label_count > 0) &&
        !select_by_labels(tally, entry))
        return false;
    entry->generation = tp_code_map_generation(options->code, entry->site.time_ns);
    return true;
}

bool tp_tally_select(tp_tally *tally, tp_tally_entry *entry)
{
    return select_entry(tally, entry);
}

static void merge_entry(tp_tally *tally, const tp_tally_entry *added)
{
    if (tally->options.grouping.time_slice_ns == TP_EVERY_EVENT) {
        TP_PUSH(tally->entries, *added);
        return;
    }
    size_t index = find_entry(tally, added);
    tp_tally_entry *entry = &tally->entries.items[index];
    entry->count += added->count;
    entry->weight += added->weight;
    entry->cpu_ns += added->cpu_ns;
    entry->cpu_count += added->cpu_count;
}

/* A large tally is out of the processor's cache, so a batch asks for all its slots first. */
void tp_tally_merge(tp_tally *tally, tp_tally_entry *batch, size_t count)
{
    const tp_grouping *grouping = &tally->options.grouping;
    size_t kept = 0;
    for (tp_tally_entry *added = batch; added < batch + count; added++) {
        if (!select_entry(tally, added))
            continue;
        if (grouping->across_threads && grouping->time_slice_ns != TP_EVERY_EVENT)
            added->site.thread = tally->threads.items[added->site.thread].first_of_process;
        tp_map_prefetch(&tally->entry_indexes, hash_of(tally, added));
        batch[kept++] = *added;
    }
    for (size_t i = 0; i < kept; i++)
        merge_entry(tally, &batch[i]);
}

int64_t tp_tally_steady_until_ns(tp_tally *tally, int64_t time_ns)
{
    const tp_tally_options *options = &tally->options;
    if (options->grouping.time_slice_ns > 0 || options->stage_count > 0)
        return time_ns;
    uint32_t generation = tp_code_map_generation(options->code, time_ns);
    int64_t end_ns = tp_code_map_generation_end_ns(options->code, generation);
    if (time_ns < options->filter.from_ns)
        return TP_MIN(end_ns, options->filter.from_ns);
    return time_ns < options->filter.to_ns ? TP_MIN(end_ns, options->filter.to_ns) : end_ns;
}

void tp_tally_settle(tp_tally *tally)
{
    for (size_t first = 0; first < tally->pending.count; first += TP_TALLY_BATCH)
        tp_tally_merge(tally, tally->pending.items + first,
                       TP_MIN(tally->pending.count - first, (size_t)TP_TALLY_BATCH));
    tally->pending.count = 0;
}

tp_label_set tp_tally_label(tp_tally *tally, tp_label_set set, const char *key, const char *value)
{
    return tp_labels_with(&tally->labels, set, key, value);
}

void tp_tally_add_at(tp_tally *tally, tp_tally_site site, tp_label_set labels, double weight)
{
    TP_PUSH(tally->pending,
            (tp_tally_entry){.site = site, .labels = labels, .count = 1, .weight = weight});
    if (tally->pending.count >= PENDING_LIMIT)
        tp_tally_settle(tally);
}

void tp_tally_add(tp_tally *tally, const tp_event *event, tp_label_set labels, double weight)
{
    if (tp_filter_keeps_event(&tally->options.filter, event))
        tp_tally_add_at(tally, tp_tally_site_of(tally, event), labels, weight);
}

tp_profile *tp_tally_profile(tp_tally *tally, tp_unit unit, tp_cause cause, tp_lines *lines)
{
    tp_tally_settle(tally);
    tp_profile *profile = tp_profile_new(unit);
    profile->max_frames = TP_RUNTIME_MAX_FRAMES;
    tp_namer *namer = tp_namer_new(tally, profile, (tp_naming){.lines = lines, .cause = cause});
    TP_EACH (entry, tally->entries) {
        const tp_named_stack *stack = tp_namer_name(namer, entry);
        if (!stack)
            continue;
        tp_namer_add(
            namer, entry, stack,
            (tp_sample){.state = TP_STATE_RUNNING, .count = entry->count, .weight = entry->weight});
    }
    tp_namer_finish(namer);
    return profile;
}
