#include "tool/query/namer.h"

#include "common/clr_events.h"
#include "tool/base/text.h"

/* What one address stands for: a run of `frames`, outermost first. */
typedef struct place {
    uint32_t first_frame;
    uint32_t frame_count;
    const tp_code *code; /* if it has a name */
    bool managed;
    bool gc_poll;
    bool included;
    bool excluded;
} place;

struct tp_namer {
    tp_tally *tally;
    tp_profile *profile;
    tp_naming naming;

    tp_intern_table place_keys;
    TP_VEC(place) places;
    TP_VEC(uint32_t) frames;
    tp_intern_table stack_keys;
    TP_VEC(tp_named_stack) stacks;
    TP_VEC(uint32_t) path; /* the places of the stack being named */
    uint32_t *threads;     /* from the tally's index to the profile's + 1 */

    double frames_seen;
    double frames_named;
    double managed_seen;
    double managed_named;
};

bool tp_is_gc_poll(const char *function)
{
    return tp_text_starts_with(function, "System.Threading.Thread.") && strstr(function, "PollGC");
}

tp_namer *tp_namer_new(tp_tally *tally, tp_profile *profile, tp_naming naming)
{
    tp_namer *namer = tp_alloc(1, sizeof *namer);
    *namer = (tp_namer){.tally = tally,
                        .profile = profile,
                        .naming = naming,
                        .threads = tp_alloc(tally->threads.count, sizeof(uint32_t))};
    return namer;
}

static void add_frame(tp_namer *namer, place *at, tp_function function, tp_frame frame)
{
    const tp_filter *filter = &namer->tally->options.filter;
    at->included |= tp_filter_includes(filter, function.name, function.module);
    at->excluded |= tp_filter_excludes(filter, function.name, function.module);
    frame.function = tp_profile_add_function(namer->profile, function);
    TP_PUSH(namer->frames, tp_profile_add_frame(namer->profile, frame));
    at->frame_count++;
}

static void add_unnamed(tp_namer *namer, place *at, const tp_code *mapping)
{
    /* Where no mappings are listed, the runtime walked the stack, and it reports only its own. */
    bool only_managed = !tp_code_map_has_mappings(namer->tally->options.code);
    tp_function function = {.module = mapping ? mapping->module->name : "",
                            .kind = mapping        ? mapping->module->kind
                                    : only_managed ? TP_FUNCTION_MANAGED
                                                   : TP_FUNCTION_NATIVE,
                            .unnamed = true};
    char *name = function.module[0] == '['
                     ? tp_strdup(function.module)
                     : tp_format("[%s]", *function.module ? function.module : "unknown");
    function.name = name;
    at->managed = function.kind == TP_FUNCTION_MANAGED;
    add_frame(namer, at, function, (tp_frame){0});
    free(name);
}

static void add_named(tp_namer *namer, place *at, const tp_code *code, uint64_t address)
{
    tp_source_frame source[TP_MAX_INLINE_DEPTH];
    source[0] = (tp_source_frame){0};
    tp_lines *lines = namer->naming.lines;
    size_t count = lines ? tp_lines_resolve(lines, code, address, source) : 1;
    at->code = code;
    /* A stub is no method, so its label must not raise the share of methods that have names. */
    at->managed = code->module->kind == TP_FUNCTION_MANAGED && !(code->flags & TP_METHOD_HELPER);
    at->gc_poll = tp_is_gc_poll(code->name);
    for (size_t i = count; i-- > 0;) {
        const tp_source_frame *frame = &source[i];
        bool inlined = frame->function != NULL;
        add_frame(namer, at,
                  (tp_function){.name = inlined ? frame->function : code->name,
                                .module = frame->module ? frame->module : code->module->name,
                                .kind = code->module->kind},
                  (tp_frame){.line = frame->file ? frame->line : 0,
                             .file = frame->file,
                             .arguments = inlined ? "" : code->arguments,
                             .inlined = inlined});
    }
}

static uint32_t place_of(tp_namer *namer, const tp_tally_entry *entry, uint64_t address,
                         bool is_exact)
{
    uint32_t pid = namer->tally->threads.items[entry->site.thread].pid;
    const uint64_t key[] = {address, (uint64_t)pid << 32 | entry->generation, is_exact};
    uint32_t index = tp_intern(&namer->place_keys, key, sizeof key);
    if (index < namer->places.count)
        return index;
    tp_code_map *map = namer->tally->options.code;
    if (!is_exact)
        address = tp_code_map_call_address(map, address);
    const tp_code *code = tp_code_map_find(map, pid, address, entry->site.time_ns);
    place at = {.first_frame = (uint32_t)namer->frames.count};
    if (code && code->name)
        add_named(namer, &at, code, address);
    else
        add_unnamed(namer, &at, code);
    TP_PUSH(namer->places, at);
    return index;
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
static bool find_places(tp_namer *namer, const tp_tally_entry *entry)
{
    uint32_t depth;
    const uint64_t *addresses = tp_tally_addresses(namer->tally, entry->site.stack, &depth);
    bool has_frame_pointers =
        namer->naming.leaf_is_exact && tp_code_map_has_mappings(namer->tally->options.code);
    const tp_code *callee = NULL;
    bool has_gap = false;
    namer->path.count = 0;
    for (uint32_t i = 0; i < depth; i++) {
        uint32_t index =
            place_of(namer, entry, addresses[i], i == 0 && namer->naming.leaf_is_exact);
        const place *at = &namer->places.items[index];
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
static bool repeats_module(const tp_namer *namer, uint32_t caller, const place *at)
{
    return !at->code && !at->managed && caller != TP_ROOT_STACK &&
           namer->profile->stacks.items[caller].frame == namer->frames.items[at->first_frame];
}

static tp_named_stack name_stack(tp_namer *namer, const tp_tally_entry *entry)
{
    tp_named_stack named = {.stack = TP_ROOT_STACK, .has_gap = find_places(namer, entry)};
    bool included = namer->tally->options.filter.include_count == 0;
    bool excluded = false;
    for (size_t i = namer->path.count; i-- > 0;) {
        const place *at = &namer->places.items[namer->path.items[i]];
        for (uint32_t frame = 0; frame < at->frame_count && !repeats_module(namer, named.stack, at);
             frame++)
            named.stack = tp_profile_add_stack(namer->profile, named.stack,
                                               namer->frames.items[at->first_frame + frame]);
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
                            namer->tally->threads.items[entry->site.thread].pid};
    uint32_t index = tp_intern(&namer->stack_keys, key, sizeof key);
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

    uint32_t depth;
    tp_tally_addresses(namer->tally, entry->site.stack, &depth);
    if (profile->max_frames > 0 && depth == profile->max_frames)
        profile->cut_count += sample.count;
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
    if (namer->frames_seen > 0)
        profile->named_share = profile->has_managed ? namer->managed_named / namer->managed_seen
                                                    : namer->frames_named / namer->frames_seen;
    if (namer->tally->options.grouping.time_slice_ns > 0 && !threads_are_in_order(profile))
        TP_SORT(profile->samples, compare_times);
    tp_intern_free(&namer->place_keys);
    tp_intern_free(&namer->stack_keys);
    TP_VEC_FREE(namer->places);
    TP_VEC_FREE(namer->frames);
    TP_VEC_FREE(namer->stacks);
    TP_VEC_FREE(namer->path);
    free(namer->threads);
    free(namer);
}
