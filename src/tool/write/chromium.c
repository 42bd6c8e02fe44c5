/* Chromium's trace event format: one complete ("X") event for each stay of a frame on a stack. */
#include "tool/base/json.h"
#include "tool/base/units.h"
#include "tool/model/reshape.h"
#include "tool/query/requests/report.h"
#include "tool/write/profile_formats.h"
#include "tool/write/runs.h"

#include <math.h>

enum {
    UNWIELDY_BYTES = 256 << 20, /* half of the longest string that Chrome can hold */
    HANDY_BYTES = 64 << 20,
    EVENT_BYTES = 78, /* about, without its name and category */
    TIME_BUCKETS = 1000,
    /* Lengths are counted in microseconds, in so many steps for each doubling. */
    STEPS_PER_DOUBLING = 8,
    LENGTH_BUCKETS = 64 * STEPS_PER_DOUBLING,
    PID_BITS = 22, /* no Linux pid has more */
};

/* How much would be written for each part of the trace, and for calls of each length. */
typedef struct size_estimate {
    double bucket_ns;
    double by_time[TIME_BUCKETS];
    double by_length[LENGTH_BUCKETS];
    double total;
} size_estimate;

/* Times are whole microseconds: readers round fractions, and then find a callee that outlasts its
 * caller. */
typedef struct call_span {
    int64_t start_us;
    int64_t end_us;
    uint32_t stack;
} call_span;

/* Spans are kept in the order in which they open, which is how readers nest those that start and
 * end together. */
typedef struct span_list {
    TP_VEC(call_span) spans;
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
        TP_PUSH(list->spans, (call_span){.start_us = list->now_us, .stack = path->items[depth]});
    }
    list->now_us = llround((run->start_ns + run->weight) / TP_NS_PER_US);
}

static span_list spans_of(const tp_profile *profile, const tp_thread_runs *thread)
{
    span_list list = {0};
    tp_stack_path path = {0};
    TP_EACH (run, thread->runs) {
        tp_profile_path(profile, run->stack, &path);
        add_run(&list, run, &path);
    }
    close_down_to(&list, 0);
    TP_VEC_FREE(path);
    TP_VEC_FREE(list.open);
    return list;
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

static size_t length_bucket(const call_span *stay)
{
    double steps = log2((double)stay->end_us - (double)stay->start_us) * STEPS_PER_DOUBLING;
    return (size_t)fmin(steps, LENGTH_BUCKETS - 1);
}

static void count_sizes(size_estimate *sizes, const tp_profile *profile, const span_list *list)
{
    TP_EACH (stay, list->spans) {
        if (stay->end_us <= stay->start_us)
            continue;
        const tp_function *function = tp_profile_function(profile, stay->stack);
        double bytes = (double)(EVENT_BYTES + strlen(function->name) + strlen(function->module));
        double bucket = (double)stay->start_us * TP_NS_PER_US / sizes->bucket_ns;
        sizes->by_time[(size_t)fmax(0, fmin(bucket, TIME_BUCKETS - 1))] += bytes;
        sizes->by_length[length_bucket(stay)] += bytes;
        sizes->total += bytes;
    }
}

/* The end of the first part of the trace that is of a handy size. */
static double handy_end_ms(const size_estimate *sizes)
{
    double total = 0;
    size_t buckets = 0;
    for (size_t i = 0; i < TIME_BUCKETS; i++) {
        bool is_first = total == 0;
        total += sizes->by_time[i];
        if (is_first || total <= HANDY_BYTES)
            buckets = i + 1;
    }
    return ceil((double)buckets * sizes->bucket_ns / TP_NS_PER_MS);
}

/* Returns the shortest length to write, as a bucket. A call is never longer than its caller, so
 * leaving out the short ones gives their time to callers that stay. */
static size_t choose_shortest(const size_estimate *sizes, const tp_export_info *info)
{
    if (sizes->total <= UNWIELDY_BYTES)
        return 0;
    size_t shortest = LENGTH_BUCKETS;
    double kept = 0;
    while (shortest > 0 && kept + sizes->by_length[shortest - 1] <= HANDY_BYTES)
        kept += sizes->by_length[--shortest];
    bool abridges = !info->is_unabridged && kept > 0;
    if (abridges)
        tp_buffer_printf(
            info->warning,
            "calls shorter than %s are left out, and their time shows as their "
            "callers'. With them (--all-frames), ",
            tp_show_duration(exp2((double)shortest / STEPS_PER_DOUBLING) * TP_NS_PER_US).text);
    tp_buffer_printf(
        info->warning,
        "about %s may be more than DevTools can load, or Perfetto. Export a part, such "
        "as the first with --to %.0fms, or one --thread. --format speedscope holds it "
        "all in far less.",
        tp_show_bytes(sizes->total).text, handy_end_ms(sizes));
    return abridges ? shortest : 0;
}

static void write_thread(tp_json *json, const tp_profile *profile, const tp_thread *thread,
                         const span_list *list, size_t shortest)
{
    char *title = tp_thread_title(thread);
    write_name(json, "thread_name", thread, title);
    free(title);
    TP_EACH (stay, list->spans) {
        if (stay->end_us <= stay->start_us || (shortest > 0 && length_bucket(stay) < shortest))
            continue;
        const tp_function *function = tp_profile_function(profile, stay->stack);
        begin_event(json, "X", function->name, function->module, thread);
        tp_json_int(json, "ts", stay->start_us);
        tp_json_int(json, "dur", stay->end_us - stay->start_us);
        tp_json_end_object(json);
    }
}

/* Readers know a process by its pid alone, which containers repeat. */
static void separate_pids(tp_profile *profile)
{
    tp_map first_processes = {0}; /* by pid, + 1 */
    TP_EACH (thread, profile->threads) {
        uint64_t *first = tp_map_at(&first_processes, thread->pid);
        *first = *first ? *first : thread->process + 1;
        if (*first != thread->process + 1)
            thread->pid += (thread->process + 1) << PID_BITS;
    }
    tp_map_free(&first_processes);
}

static void write_process_name(tp_json *json, const tp_thread *thread, const tp_export_info *info,
                               bool only_counts)
{
    const char *name =
        info->processes->count > 1 ? info->processes->items[thread->process].name : info->title;
    char *title = tp_format("%s%s", name, only_counts ? " (durations are estimates)" : "");
    write_name(json, "process_name", thread, title);
    free(title);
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

/* Requests overlap and change threads, so each is a pair of async events. */
static void write_request(tp_json *json, const tp_request *request, const char *route)
{
    const tp_thread owner = {.id = request->pid, .pid = request->pid};
    for (int is_end = 0; is_end <= 1; is_end++) {
        begin_event(json, is_end ? "e" : "b", route, "request", &owner);
        tp_json_uint(json, "id", request->number);
        tp_json_int(json, "ts", (request->start_ns + is_end * request->duration_ns) / TP_NS_PER_US);
        tp_json_begin_object(json, "args");
        if (is_end)
            tp_json_string(json, "status", tp_request_outcome(request).text);
        else
            tp_json_string(json, "id", tp_request_id_of(request).text);
        tp_json_end_object(json);
        tp_json_end_object(json);
    }
}

void tp_chromium_write(FILE *out, tp_profile *profile, const tp_export_info *info)
{
    bool only_counts = profile->unit == TP_UNIT_COUNT;
    if (only_counts)
        invent_durations(profile);
    separate_pids(profile);
    tp_runs threads = tp_runs_of(profile);
    size_estimate sizes = {.bucket_ns = fmax(1, (double)info->span.to_ns / TIME_BUCKETS)};
    TP_EACH (thread, threads) {
        span_list list = spans_of(profile, thread);
        count_sizes(&sizes, profile, &list);
        TP_VEC_FREE(list.spans);
    }
    size_t shortest = choose_shortest(&sizes, info);

    tp_map named_processes = {0};
    tp_json json = {.out = out};
    tp_json_begin_object(&json, NULL);
    tp_json_begin_array(&json, "traceEvents");
    TP_EACH (thread, threads) {
        if ((*tp_map_at(&named_processes, thread->thread->pid))++ == 0)
            write_process_name(&json, thread->thread, info, only_counts);
        span_list list = spans_of(profile, thread);
        write_thread(&json, profile, thread->thread, &list, shortest);
        TP_VEC_FREE(list.spans);
    }
    if (info->requests)
        TP_EACH (request, info->requests->listed)
            write_request(&json, request, tp_request_text(info->requests->tracker, request->route));
    tp_json_end_array(&json);
    tp_json_string(&json, "displayTimeUnit", "ms");
    tp_json_begin_object(&json, "otherData");
    tp_json_string(&json, "measure", info->measure);
    tp_json_end_object(&json);
    tp_json_end_object(&json);
    tp_map_free(&named_processes);
    tp_runs_free(&threads);
}
