#include "tool/query/measures/wall_samples.h"

#include "tool/base/units.h"
#include "tool/query/measures/blocking.h"

#include <math.h>

enum {
    /* A flush visits every thread, so it waits for this many records. */
    FLUSH_AT_WATERMARK = 4096,
    /* With this many it waits no longer for a watermark. */
    FLUSH_ANYWAY = 1024 * 1024,
    /* CPU times are written far more often than this while they change. */
    IDLE_AFTER_NS = 2 * TP_NS_PER_S,
};

typedef struct observation {
    int64_t time_ns;
    uint32_t stack;
    uint8_t kind;   /* tp_observation_kind */
    bool after_gap; /* the sampler skipped the thread before it, for having no managed frames */
} observation;

typedef struct cpu_reading {
    int64_t time_ns;
    uint64_t cpu_ns;
} cpu_reading;

typedef struct tp_wall_thread {
    TP_VEC(observation) held;
    bool unsorted;
    uint64_t round;               /* of its latest sample */
    TP_VEC(cpu_reading) readings; /* the first is the start of the interval being filled */
    double unplaced_cpu_ns;       /* from an interval too short to have had a sample */
} wall_thread;

/* Consecutive held observations of one thread. */
typedef struct span {
    wall_thread *thread;
    size_t first;
    size_t end;
} span;

void tp_wall_samples_free(tp_wall_samples *wall)
{
    TP_EACH (thread, wall->threads) {
        TP_VEC_FREE(thread->held);
        TP_VEC_FREE(thread->readings);
    }
    TP_VEC_FREE(wall->threads);
    TP_VEC_FREE(wall->stack_verdicts);
    tp_idle_stacks_free(&wall->idle);
}

int64_t tp_wall_samples_period_ns(const tp_wall_samples *wall)
{
    if (wall->round < 2)
        return 0;
    double span_ns = (double)wall->round_ns - (double)wall->first_round_ns;
    return (int64_t)fmax(0, fmin(span_ns / (double)(wall->round - 1), 0x1p62));
}

static inline double weight_of(const tp_wall_samples *wall, const wall_thread *thread, size_t index)
{
    const observation *at = &thread->held.items[index];
    bool is_last = index + 1 == thread->held.count;
    if (!wall->as_stock && (is_last || at[1].after_gap))
        return (double)tp_wall_samples_period_ns(wall);
    return is_last ? 0 : (double)at[1].time_ns - (double)at->time_ns;
}

static tp_tally_site site_of(const tp_wall_samples *wall, const wall_thread *thread, size_t index)
{
    const observation *at = &thread->held.items[index];
    return (tp_tally_site){at->time_ns, at->stack, (uint32_t)(thread - wall->threads.items)};
}

/* Recordings that have CPU times also have names ahead of the samples, so they can be used here. */
static bool is_blocked(tp_wall_samples *wall, const wall_thread *thread, size_t index)
{
    if (thread->held.items[index].kind == TP_OBSERVATION_LEFT_OUT_BLOCKED)
        return true;
    tp_tally_site site = site_of(wall, thread, index);
    uint32_t depth;
    const uint64_t *addresses = tp_tally_addresses(wall->tally, site.stack, &depth);
    TP_EXTEND(wall->stack_verdicts, (size_t)site.stack + 1);
    uint8_t *verdict = &wall->stack_verdicts.items[site.stack];
    uint32_t pid = wall->tally->threads.items[site.thread].pid;
    if (*verdict == TP_CALL_UNKNOWN)
        *verdict = (uint8_t)tp_call_kind_of_stack(wall->tally->options.code, pid, addresses, depth,
                                                  site.time_ns);
    return *verdict == TP_CALL_BLOCKS;
}

/* `cpu_share` is the part of their time for which unblocked and blocked samples ran, or NULL. */
static void release(tp_wall_samples *wall, span samples, const double *cpu_share)
{
    const observation *held = samples.thread->held.items;
    int64_t steady_until_ns = INT64_MIN;
    tp_tally_entry batch[TP_TALLY_BATCH];
    size_t batched = 0;
    /* A thread tends to stay on one stack, so a whole run goes to the tally as one entry. */
    for (size_t first = samples.first, end; first < samples.end; first = end) {
        const observation *run = &held[first];
        if (run->time_ns >= steady_until_ns)
            steady_until_ns = tp_tally_steady_until_ns(wall->tally, run->time_ns);
        double weight = weight_of(wall, samples.thread, first);
        for (end = first + 1; end < samples.end && held[end].stack == run->stack &&
                              held[end].kind == run->kind && held[end].time_ns < steady_until_ns;
             end++)
            weight += weight_of(wall, samples.thread, end);
        if (run->kind == TP_OBSERVATION_LEFT_OUT || run->kind == TP_OBSERVATION_LEFT_OUT_BLOCKED)
            continue;
        tp_tally_entry entry = {.site = site_of(wall, samples.thread, first),
                                .kind = run->kind,
                                .count = run->kind == TP_OBSERVATION_EVENT ? 0 : end - first,
                                .weight = weight};
        double share = cpu_share ? cpu_share[is_blocked(wall, samples.thread, first)] : 0;
        entry.cpu_ns = weight * share;
        entry.cpu_count = (double)entry.count * share;
        batch[batched++] = entry;
        if (batched == TP_TALLY_BATCH) {
            tp_tally_merge(wall->tally, batch, batched);
            batched = 0;
        }
    }
    tp_tally_merge(wall->tally, batch, batched);
}

/* Shares CPU time among samples: those in a blocking call get only what the others cannot have
 * used. Returns what none of them can have. */
static double release_with_cpu(tp_wall_samples *wall, span samples, double cpu_ns)
{
    double wall_ns[2] = {0, 0};
    for (size_t i = samples.first; i < samples.end; i++)
        wall_ns[is_blocked(wall, samples.thread, i)] += weight_of(wall, samples.thread, i);
    double cpu_share[2];
    for (size_t blocked = 0; blocked < 2; blocked++) {
        double used_ns = fmin(cpu_ns, wall_ns[blocked]);
        cpu_share[blocked] = tp_share(used_ns, wall_ns[blocked]);
        cpu_ns -= used_ns;
    }
    release(wall, samples, cpu_share);
    return cpu_ns;
}

/* Shortens `samples` to those before `time_ns`. */
static span span_before(span samples, int64_t time_ns)
{
    size_t end = samples.first;
    while (end < samples.end && samples.thread->held.items[end].time_ns < time_ns)
        end++;
    return (span){samples.thread, samples.first, end};
}

/* Releases the samples between each two readings up to `time_ns`; returns the rest. */
static span release_intervals(tp_wall_samples *wall, span ready, int64_t time_ns)
{
    wall_thread *thread = ready.thread;
    size_t closed = 0;
    for (; closed + 1 < thread->readings.count; closed++) {
        const cpu_reading *from = &thread->readings.items[closed];
        const cpu_reading *to = from + 1;
        if (to->time_ns > time_ns)
            break;
        span interval = span_before(ready, to->time_ns);
        double cpu_ns = to->cpu_ns > from->cpu_ns ? (double)(to->cpu_ns - from->cpu_ns) : 0;
        double left_ns = release_with_cpu(wall, interval, cpu_ns + thread->unplaced_cpu_ns);
        thread->unplaced_cpu_ns = fmin(left_ns, cpu_ns);
        ready.first = interval.end;
    }
    TP_DROP_FRONT(thread->readings, closed);
    return ready;
}

static int compare_observations(const void *left, const void *right)
{
    return TP_COMPARE(((const observation *)left)->time_ns, ((const observation *)right)->time_ns);
}

/* Everything before `time_ns` has arrived; INT64_MAX is the end of the trace. */
static void flush_thread(tp_wall_samples *wall, wall_thread *thread, int64_t time_ns)
{
    if (thread->unsorted)
        TP_SORT(thread->held, compare_observations);
    thread->unsorted = false;
    /* The latest stays, since its weight depends on the next. */
    size_t kept = time_ns < INT64_MAX && thread->held.count > 0;
    span ready = {thread, 0, thread->held.count - kept};
    if (wall->has_cpu_times) {
        ready = release_intervals(wall, ready, time_ns);
        if (time_ns < INT64_MAX)
            ready = span_before(ready, TP_MAX(time_ns, 0) - IDLE_AFTER_NS);
    }
    release(wall, ready, NULL);
    TP_DROP_FRONT(thread->held, ready.end);
}

static void flush(tp_wall_samples *wall, int64_t time_ns)
{
    TP_EACH (thread, wall->threads)
        flush_thread(wall, thread, time_ns);
    wall->added = 0;
}

void tp_wall_samples_watermark(tp_wall_samples *wall, int64_t time_ns)
{
    if (wall->added >= TP_MAX(FLUSH_AT_WATERMARK, wall->threads.count))
        flush(wall, time_ns);
}

void tp_wall_samples_end(tp_wall_samples *wall)
{
    flush(wall, INT64_MAX);
}

/* The thread that one more record is about to be added to. */
static inline wall_thread *thread_for(tp_wall_samples *wall, const tp_event *event)
{
    if (++wall->added >= FLUSH_ANYWAY)
        flush(wall, event->time_ns);
    size_t index = tp_tally_thread_index(wall->tally, event);
    TP_EXTEND(wall->threads, index + 1);
    return &wall->threads.items[index];
}

void tp_wall_samples_add(tp_wall_samples *wall, const tp_event *event, tp_observation_kind kind)
{
    uint32_t stack = tp_tally_stack(wall->tally, event->stack);
    wall_thread *thread = thread_for(wall, event);
    bool after_gap = false;
    if (kind != TP_OBSERVATION_EVENT) {
        if (thread->round == wall->round) {
            if (wall->round++ == 0)
                wall->first_round_ns = event->time_ns;
            wall->round_ns = event->time_ns;
        }
        after_gap = thread->round + 1 < wall->round;
        thread->round = wall->round;
        if (!wall->has_cpu_times)
            tp_idle_stacks_add(&wall->idle, (uint32_t)(thread - wall->threads.items),
                               kind == TP_OBSERVATION_EXTERNAL ? stack : TP_RAW_NO_STACK,
                               event->time_ns);
    }
    if (thread->held.count > 0 &&
        thread->held.items[thread->held.count - 1].time_ns > event->time_ns)
        thread->unsorted = true;
    TP_PUSH(thread->held, (observation){event->time_ns, stack, (uint8_t)kind, after_gap});
}

void tp_wall_samples_cpu_time(tp_wall_samples *wall, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_event about = {
        .time_ns = event->time_ns, .pid = event->pid, .thread = tp_cursor_u64(&payload)};
    cpu_reading reading = {event->time_ns, tp_cursor_u64(&payload)};
    if (payload.failed || wall->as_stock)
        return;
    wall->has_cpu_times = true;
    wall_thread *thread = thread_for(wall, &about);
    TP_PUSH(thread->readings, reading);
}
