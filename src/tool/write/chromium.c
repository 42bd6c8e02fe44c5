/* Chromium's trace event format: one complete ("X") event for each stay of a frame on a stack. */
#include "tool/base/json.h"
#include "tool/base/units.h"
#include "tool/model/reshape.h"
#include "tool/write/profile_formats.h"
#include "tool/write/runs.h"

#include <math.h>

enum {
    UNWIELDY_BYTES = 256 << 20, /* half of the longest string that Chrome can hold */
    HANDY_BYTES = 64 << 20,
    EVENT_BYTES = 78, /* about, without its name and category */
    SIZE_BUCKETS = 1000,
};

/* How much is written for each part of the trace. */
typedef struct size_by_time {
    double bucket_ns;
    double bytes[SIZE_BUCKETS];
} size_by_time;

/* Times are whole microseconds: readers round fractions, and then find a callee that outlasts its
 * caller. */
typedef struct span {
    int64_t start_us;
    int64_t end_us;
    uint32_t stack;
} span;

/* Spans are kept in the order in which they open, which is how readers nest those that start and
 * end together. */
typedef struct span_list {
    TP_VEC(span) spans;
    TP_VEC(size_t) open; /* indexes of spans, outermost first */
    int64_t now_us;
} span_list;

static void close_down_to(span_list *list, size_t depth)
{
    while (list->open.count > depth)
        list->spans.items[list->open.items[--list->open.count]].end_us = list->now_us;
}

static void add_run(span_list *list, const tp_run *run, const tp_stack_path *path)
{
    size_t shared = 0;
    while (!run->after_gap && shared < list->open.count && shared < path->count &&
           list->spans.items[list->open.items[shared]].stack == path->items[shared])
        shared++;
    close_down_to(list, shared);
    if (run->after_gap)
        list->now_us = llround(run->start_ns / TP_NS_PER_US);
    for (size_t depth = shared; depth < path->count; depth++) {
        TP_PUSH(list->open, list->spans.count);
        TP_PUSH(list->spans, (span){.start_us = list->now_us, .stack = path->items[depth]});
    }
    list->now_us = llround((run->start_ns + run->weight) / TP_NS_PER_US);
}

static void begin_event(tp_json *json, const char *phase, const char *name, const char *category,
                        const tp_thread *thread)
{
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "ph", phase);
    tp_json_string(json, "name", name);
    tp_json_string(json, "cat", category);
    tp_json_uint(json, "pid", thread->pid);
    tp_json_uint(json, "tid", thread->id);
}

static void write_name(tp_json *json, const char *kind, const tp_thread *thread, const char *name)
{
    begin_event(json, "M", kind, "__metadata", thread);
    tp_json_int(json, "ts", 0);
    tp_json_begin_object(json, "args");
    tp_json_string(json, "name", name);
    tp_json_end_object(json);
    tp_json_end_object(json);
}

static void count_size(size_by_time *sizes, const span *stay, const tp_function *function)
{
    double bucket = (double)stay->start_us * TP_NS_PER_US / sizes->bucket_ns;
    sizes->bytes[(size_t)fmax(0, fmin(bucket, SIZE_BUCKETS - 1))] +=
        (double)(EVENT_BYTES + strlen(function->name) + strlen(function->module));
}

/* Nothing can be left out without falsifying the timeline, so the user gets a range that fits. */
static void warn_if_unwieldy(const size_by_time *sizes, tp_buffer *warning)
{
    double total = 0;
    size_t handy_buckets = 0;
    for (size_t i = 0; i < SIZE_BUCKETS; i++) {
        bool is_first = total == 0;
        total += sizes->bytes[i];
        if (is_first || total <= HANDY_BYTES)
            handy_buckets = i + 1;
    }
    if (total > UNWIELDY_BYTES)
        tp_buffer_printf(
            warning,
            "about %s may be more than DevTools can load. Export a part, such as the "
            "first with --to %.0fms, or one --thread. --format speedscope holds it all "
            "in far less.",
            tp_show_bytes(total).text,
            ceil((double)handy_buckets * sizes->bucket_ns / TP_NS_PER_MS));
}

static void write_thread(tp_json *json, const tp_profile *profile, const tp_thread_runs *thread,
                         size_by_time *sizes)
{
    span_list list = {0};
    tp_stack_path path = {0};
    TP_EACH (run, thread->runs) {
        tp_profile_path(profile, run->stack, &path);
        add_run(&list, run, &path);
    }
    close_down_to(&list, 0);

    char *title = tp_thread_title(thread->thread);
    write_name(json, "thread_name", thread->thread, title);
    TP_EACH (stay, list.spans) {
        if (stay->end_us == stay->start_us)
            continue;
        const tp_function *function = tp_profile_function(profile, stay->stack);
        count_size(sizes, stay, function);
        begin_event(json, "X", function->name, function->module, thread->thread);
        tp_json_int(json, "ts", stay->start_us);
        tp_json_int(json, "dur", stay->end_us - stay->start_us);
        tp_json_end_object(json);
    }
    free(title);
    TP_VEC_FREE(path);
    TP_VEC_FREE(list.spans);
    TP_VEC_FREE(list.open);
}

/* Some samplers only count. Their samples are drawn up to the thread's next, or for one period. */
static void invent_durations(tp_profile *profile)
{
    double period_ns = profile->period_ns > 0 ? (double)profile->period_ns : TP_NS_PER_MS;
    const tp_sample **next = tp_alloc(profile->threads.count, sizeof(const tp_sample *));
    for (size_t i = profile->samples.count; i-- > 0;) {
        tp_sample *sample = &profile->samples.items[i];
        const tp_sample *later = next[sample->thread];
        double gap_ns = later ? (double)later->time_ns - (double)sample->time_ns : INFINITY;
        sample->weight = fmin(gap_ns, period_ns * (double)sample->count);
        next[sample->thread] = sample;
    }
    free((void *)next);
}

void tp_chromium_write(FILE *out, tp_profile *profile, const tp_export_info *info)
{
    bool only_counts = profile->unit == TP_UNIT_COUNT;
    if (only_counts)
        invent_durations(profile);
    char *title = tp_format("%s%s", info->title, only_counts ? " (durations are estimates)" : "");
    tp_runs threads = tp_runs_of(profile);
    tp_map named_processes = {0};
    size_by_time sizes = {.bucket_ns = fmax(1, (double)info->span.to_ns / SIZE_BUCKETS)};
    tp_json json = {.out = out};
    tp_json_begin_object(&json, NULL);
    tp_json_begin_array(&json, "traceEvents");
    TP_EACH (thread, threads) {
        if ((*tp_map_at(&named_processes, thread->thread->pid))++ == 0)
            write_name(&json, "process_name", thread->thread, title);
        write_thread(&json, profile, thread, &sizes);
    }
    tp_json_end_array(&json);
    tp_json_string(&json, "displayTimeUnit", "ms");
    tp_json_begin_object(&json, "otherData");
    tp_json_string(&json, "measure", info->measure);
    tp_json_end_object(&json);
    tp_json_end_object(&json);
    warn_if_unwieldy(&sizes, info->warning);
    free(title);
    tp_map_free(&named_processes);
    tp_runs_free(&threads);
}
