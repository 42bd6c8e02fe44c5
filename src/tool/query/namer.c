#include "tool/query/namer.h"

#include "common/clr_events.h"
#include "tool/base/text.h"
#include "tool/query/requests/async_stack.h"

/* In a path, in place of a place. */
#define AWAIT_PLACE UINT32_MAX

struct tp_namer {
    tp_tally *tally;
    tp_profile *profile;
    tp_naming naming;

    tp_places places;
    tp_intern_table stack_keys;
    TP_VEC(uint32_t) last_keys; /* by raw stack */
    TP_VEC(tp_named_stack) stacks;
    TP_VEC(uint32_t) path; /* the places of the stack being named */
    uint32_t *threads;     /* from the tally's index to the profile's + 1 */

    double frames_seen;
    double frames_named;
    double managed_seen;
    double managed_named;
};

tp_namer *tp_namer_new(tp_tally *tally, tp_profile *profile, tp_naming naming)
{
    tp_namer *namer = tp_alloc(1, sizeof *namer);
    *namer = (tp_namer){.tally = tally,
                        .profile = profile,
                        .naming = naming,
                        .places = {.code = tally->options.code,
                                   .filter = &tally->options.filter,
                                   .profile = profile,
                                   .lines = naming.lines,
                                   .as_stock = naming.keep_gc_polls},
                        .threads = tp_alloc(tally->threads.count, sizeof(uint32_t))};
    return namer;
}

/* The type that an event's stack allocated or threw, where lines depend on it; else NULL. */
static const char *type_of(const tp_namer *namer, const tp_tally_entry *entry)
{
    bool matters = namer->naming.lines && namer->naming.cause != TP_CAUSE_TIME;
    return matters ? tp_labels_get(&namer->tally->labels, entry->labels, TP_LABEL_TYPE) : NULL;
}

static uint32_t tier_of(const tp_code *code)
{
    return code->flags >> TP_METHOD_TIER_SHIFT & TP_METHOD_TIER_MASK;
}

/* To frame pointers, a body that took over in mid-loop seems called by the one that it replaced. */
static bool is_replaced_body(const tp_code *caller, const tp_code *callee)
{
    return caller && callee && tier_of(callee) == TP_METHOD_TIER_OSR &&
           tier_of(caller) != TP_METHOD_TIER_OSR && caller->method_id == callee->method_id;
}

static bool is_main(const char *function)
{
    return tp_text_ends_with(function, ".Main") || tp_text_ends_with(function, ".<Main>$");
}

/* Fills `path`, leaf first. Returns whether it lacks a frame: the return address of a replaced body
 * is not among the frame pointers. Main's caller is the runtime, which nobody misses. */
static bool find_places(tp_namer *namer, const tp_tally_entry *entry, const uint64_t *addresses,
                        uint32_t depth)
{
    /* A sampler that unwinds marks its cut stacks, and so states no limit. */
    bool has_frame_pointers = namer->naming.leaf_is_exact && namer->profile->max_frames > 0 &&
                              tp_code_map_has_mappings(namer->tally->options.code);
    const tp_code *callee = NULL;
    bool has_gap = false;
    tp_place_walk walk = {.pid = namer->tally->threads.items[entry->site.thread].pid,
                          .time_ns = entry->site.time_ns,
                          .generation = entry->generation,
                          .evidence = {.is_call = !namer->naming.leaf_is_exact,
                                       .cause = namer->naming.cause,
                                       .type = type_of(namer, entry)}};
    namer->path.count = 0;
    for (uint32_t i = 0; i < depth; i++) {
        if (addresses[i] == TP_AWAIT_ADDRESS) {
            TP_PUSH(namer->path, AWAIT_PLACE);
            tp_place_walk_restart(&walk);
            callee = NULL;
            continue;
        }
        uint32_t index = tp_places_next(&namer->places, &walk, addresses[i]);
        const tp_place *at = &namer->places.all.items[index];
        if (at->gc_poll && !namer->naming.keep_gc_polls && i + 1 < depth)
            namer->path.count = 0; /* the caller is charged for the poll and all under it */
        else if (!has_frame_pointers || !is_replaced_body(at->code, callee))
            TP_PUSH(namer->path, index);
        else
            has_gap |= !is_main(at->code->name);
        callee = at->code;
    }
    return has_gap;
}

static uint32_t stand_in_stack(tp_profile *profile, uint32_t raw_stack)
{
    const char *name = raw_stack == TP_RAW_OVERFLOW ? "[too many stacks]" : "[no stack]";
    uint32_t function = tp_profile_add_function(
        profile, (tp_function){.name = name, .kind = TP_FUNCTION_NATIVE, .unnamed = true});
    uint32_t frame = tp_profile_add_frame(profile, (tp_frame){.function = function});
    return tp_profile_add_stack(profile, TP_ROOT_STACK, frame);
}

/* A run of frames in a library without symbols says no more than one of them. */
static bool repeats_module(const tp_namer *namer, uint32_t caller, const tp_place *at)
{
    return !at->code && !at->managed && caller != TP_ROOT_STACK &&
           namer->profile->stacks.items[caller].frame ==
               namer->places.frames.items[at->first_frame];
}

static tp_named_stack name_stack(tp_namer *namer, const tp_tally_entry *entry)
{
    uint32_t depth;
    const uint64_t *addresses = tp_tally_addresses(namer->tally, entry->site.stack, &depth);
    uint64_t *joined = tp_async_stack_join(namer->tally->options.code,
                                           namer->tally->threads.items[entry->site.thread].pid,
                                           entry->site.time_ns, addresses, &depth);
    addresses = joined ? joined : addresses;
    tp_named_stack named = {.marks =
                                tp_stack_marks_read(addresses, &depth, namer->profile->max_frames)};
    named.stack = tp_stack_marks_root(namer->profile, named.marks);
    named.has_gap = find_places(namer, entry, addresses, depth);
    free(joined);
    bool included = namer->tally->options.filter.include_count == 0;
    bool excluded = false;
    for (size_t i = namer->path.count; i-- > 0;) {
        if (namer->path.items[i] == AWAIT_PLACE) {
            named.stack =
                tp_profile_add_stack(namer->profile, named.stack, tp_await_frame(namer->profile));
            continue;
        }
        const tp_place *at = &namer->places.all.items[namer->path.items[i]];
        for (uint32_t frame = 0; frame < at->frame_count && !repeats_module(namer, named.stack, at);
             frame++)
            named.stack = tp_profile_add_stack(namer->profile, named.stack,
                                               namer->places.frames.items[at->first_frame + frame]);
        named.frames++;
        named.named_frames += at->code != NULL;
        named.managed_frames += at->managed;
        named.named_managed_frames += at->managed && at->code;
        included |= at->included;
        excluded |= at->excluded;
    }
    if (named.stack == TP_ROOT_STACK)
        named.stack = stand_in_stack(namer->profile, entry->site.stack);
    named.kept = included && !excluded;
    return named;
}

const tp_named_stack *tp_namer_name(tp_namer *namer, const tp_tally_entry *entry)
{
    const uint32_t key[] = {entry->site.stack, entry->generation,
                            namer->tally->threads.items[entry->site.thread].pid,
                            type_of(namer, entry) ? entry->labels : TP_NO_LABELS};
    /* A raw stack nearly always has the key that it had last time, which saves hashing it. */
    TP_EXTEND(namer->last_keys, (size_t)entry->site.stack + 1);
    uint32_t index = namer->last_keys.items[entry->site.stack];
    if (index >= namer->stacks.count ||
        memcmp(namer->stack_keys.entries.items[index].bytes, key, sizeof key) != 0)
        index = namer->last_keys.items[entry->site.stack] =
            tp_intern(&namer->stack_keys, key, sizeof key);
    if (index == namer->stacks.count) {
        tp_named_stack named = name_stack(namer, entry);
        TP_PUSH(namer->stacks, named);
    }
    return namer->stacks.items[index].kept ? &namer->stacks.items[index] : NULL;
}

static uint32_t thread_of(tp_namer *namer, uint32_t tally_thread)
{
    tp_profile *profile = namer->profile;
    if (namer->threads[tally_thread] == 0) {
        const tp_tally_thread *thread = &namer->tally->threads.items[tally_thread];
        const char *name = tp_code_map_thread_name(namer->tally->options.code, thread->id);
        TP_PUSH(profile->threads, (tp_thread){.id = thread->id,
                                              .pid = thread->pid,
                                              .name = tp_intern_string(&profile->strings, name)});
        namer->threads[tally_thread] = (uint32_t)profile->threads.count;
    }
    return namer->threads[tally_thread] - 1;
}

void tp_namer_add(tp_namer *namer, const tp_tally_entry *entry, const tp_named_stack *stack,
                  tp_sample sample)
{
    tp_profile *profile = namer->profile;
    sample.stack = stack->stack;
    sample.thread = thread_of(namer, entry->site.thread);
    sample.labels = tp_labels_copy(&profile->labels, &namer->tally->labels, entry->labels);
    sample.time_ns = entry->site.time_ns;
    TP_PUSH(profile->samples, sample);
    profile->count += sample.count;
    profile->weight += sample.weight;

    tp_stack_marks_count(profile, stack->marks, sample.count);
    if (stack->has_gap)
        profile->gapped_count += sample.count;
    if (entry->site.stack == TP_RAW_OVERFLOW)
        profile->overflow_count += sample.count;
    double count = (double)sample.count;
    namer->frames_seen += count * stack->frames;
    namer->frames_named += count * stack->named_frames;
    namer->managed_seen += count * stack->managed_frames;
    namer->managed_named += count * stack->named_managed_frames;
}

static int compare_times(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_sample *)left)->time_ns, ((const tp_sample *)right)->time_ns);
}

static bool threads_are_in_order(const tp_profile *profile)
{
    const tp_sample **latest = tp_alloc(profile->threads.count, sizeof *latest);
    bool ordered = true;
    TP_EACH (sample, profile->samples) {
        ordered &= !latest[sample->thread] || latest[sample->thread]->time_ns <= sample->time_ns;
        latest[sample->thread] = sample;
    }
    free(latest);
    return ordered;
}

void tp_namer_finish(tp_namer *namer)
{
    tp_profile *profile = namer->profile;
    profile->has_managed = namer->managed_seen > 0;
    profile->managed_frames = namer->managed_seen;
    if (namer->frames_seen > 0)
        profile->named_share = profile->has_managed ? namer->managed_named / namer->managed_seen
                                                    : namer->frames_named / namer->frames_seen;
    if (namer->tally->options.grouping.time_slice_ns > 0 && !threads_are_in_order(profile))
        TP_SORT(profile->samples, compare_times);
    tp_places_free(&namer->places);
    tp_intern_free(&namer->stack_keys);
    TP_VEC_FREE(namer->last_keys);
    TP_VEC_FREE(namer->stacks);
    TP_VEC_FREE(namer->path);
    free(namer->threads);
    free(namer);
}
