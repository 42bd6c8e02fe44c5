#include "analyze/wall_samples.h"

#include "analyze/blocking.h"
#include "analyze/namer.h"

#include <math.h>

/* Samples wait for the thread's next CPU time. A thread that has had none for this many is idle. */
enum {
    HELD_LIMIT = 4096
};

enum {
    VERDICT_UNKNOWN,
    VERDICT_BLOCKS,
    VERDICT_RUNS
};

typedef struct held_sample {
    tp_tally_site site;
    tp_sample_kind kind;
    tp_weights weights;
} held_sample;

typedef struct cpu_reading {
    int64_t time_ns;
    uint64_t cpu_ns;
} cpu_reading;

typedef struct tp_wall_thread {
    held_sample open; /* the latest, whose weight is not yet known */
    uint64_t round;   /* of `open`; 0 if there is none */
    TP_VEC(held_sample) held;
    TP_VEC(cpu_reading) readings; /* the first is the start of the interval being filled */
    double unplaced_cpu_ns;       /* from intervals too short to have had a sample */
} wall_thread;

void tp_wall_samples_free(tp_wall_samples *wall)
{
    TP_EACH (thread, wall->threads) {
        TP_VEC_FREE(thread->held);
        TP_VEC_FREE(thread->readings);
    }
    TP_VEC_FREE(wall->threads);
    TP_VEC_FREE(wall->stack_verdicts);
}

int64_t tp_wall_samples_period_ns(const tp_wall_samples *wall)
{
    double span_ns = (double)wall->round_ns - (double)wall->first_round_ns;
    return wall->round > 1 ? (int64_t)fmax(0, fmin(span_ns / (double)(wall->round - 1), 0x1p62))
                           : 0;
}

/* Recordings that have CPU times also have names ahead of the samples, so they can be used here. */
static bool is_blocked(tp_wall_samples *wall, const held_sample *sample)
{
    uint32_t depth;
    const uint64_t *addresses = tp_tally_addresses(wall->tally, sample->site.stack, &depth);
    if (sample->kind == TP_SAMPLE_MANAGED || depth == 0)
        return false;
    TP_EXTEND(wall->stack_verdicts, (size_t)sample->site.stack + 1);
    uint8_t *verdict = &wall->stack_verdicts.items[sample->site.stack];
    if (*verdict == VERDICT_UNKNOWN) {
        uint32_t pid = wall->tally->threads.items[sample->site.thread].pid;
        const tp_code *code =
            tp_code_map_find(wall->tally->options.code, pid, addresses[0], sample->site.time_ns);
        if (code && code->name)
            *verdict = tp_is_blocking_call(code->name) ? VERDICT_BLOCKS : VERDICT_RUNS;
    }
    return *verdict == VERDICT_BLOCKS;
}

static void release(tp_wall_samples *wall, wall_thread *thread, size_t count)
{
    if (count == 0)
        return;
    held_sample *samples = thread->held.items;
    for (size_t i = 0; i < count; i++)
        tp_tally_add_weights(wall->tally, samples[i].site, samples[i].kind, samples[i].weights);
    thread->held.count -= count;
    memmove(samples, samples + count, thread->held.count * sizeof *samples);
}

/* Shares CPU time among the first `count` held samples: those in a blocking call get only what the
 * others cannot have used. Returns what none of them can have. */
static double share_cpu(tp_wall_samples *wall, wall_thread *thread, size_t count, double cpu_ns)
{
    double wall_ns[2] = {0, 0}; /* running, blocked */
    for (held_sample *sample = thread->held.items; count > 0 && sample < thread->held.items + count;
         sample++)
        wall_ns[is_blocked(wall, sample)] += sample->weights.main;
    double used_ns[2] = {fmin(cpu_ns, wall_ns[0])};
    used_ns[1] = fmin(cpu_ns - used_ns[0], wall_ns[1]);
    for (size_t i = 0; i < count; i++) {
        held_sample *sample = &thread->held.items[i];
        bool blocked = is_blocked(wall, sample);
        if (wall_ns[blocked] > 0)
            sample->weights.cpu = sample->weights.main * used_ns[blocked] / wall_ns[blocked];
    }
    return cpu_ns - used_ns[0] - used_ns[1];
}

/* Releases the samples of each interval between two readings that no more samples can join. */
static void close_intervals(tp_wall_samples *wall, wall_thread *thread, int64_t sampled_to_ns)
{
    size_t closed = 0;
    for (; closed + 1 < thread->readings.count; closed++) {
        const cpu_reading *from = &thread->readings.items[closed];
        const cpu_reading *to = from + 1;
        if (to->time_ns > sampled_to_ns)
            break;
        size_t count = 0;
        while (count < thread->held.count && thread->held.items[count].site.time_ns < to->time_ns)
            count++;
        double cpu_ns = to->cpu_ns > from->cpu_ns ? (double)(to->cpu_ns - from->cpu_ns) : 0;
        double left_ns = share_cpu(wall, thread, count, cpu_ns + thread->unplaced_cpu_ns);
        thread->unplaced_cpu_ns = fmin(left_ns, cpu_ns);
        release(wall, thread, count);
    }
    if (closed == 0)
        return;
    thread->readings.count -= closed;
    memmove(thread->readings.items, thread->readings.items + closed,
            thread->readings.count * sizeof(cpu_reading));
}

static void close_sample(tp_wall_samples *wall, wall_thread *thread, int64_t next_ns,
                         double stock_ns)
{
    held_sample *sample = &thread->open;
    /* A thread with no managed frames is skipped, and that time is not its last stack's. */
    bool was_skipped = thread->round + 1 < wall->round || stock_ns == 0;
    sample->weights =
        (tp_weights){.main = was_skipped ? (double)tp_wall_samples_period_ns(wall) : stock_ns,
                     .stock = stock_ns};
    if (!wall->has_cpu_times) {
        tp_tally_add_weights(wall->tally, sample->site, sample->kind, sample->weights);
        return;
    }
    TP_PUSH(thread->held, *sample);
    close_intervals(wall, thread, next_ns);
    if (thread->held.count > HELD_LIMIT)
        release(wall, thread, HELD_LIMIT / 2);
}

static wall_thread *thread_at(tp_wall_samples *wall, uint32_t index)
{
    TP_EXTEND(wall->threads, (size_t)index + 1);
    return &wall->threads.items[index];
}

void tp_wall_samples_add(tp_wall_samples *wall, const tp_event *event, tp_sample_kind kind)
{
    tp_tally_site site = tp_tally_site_of(wall->tally, event);
    wall_thread *thread = thread_at(wall, site.thread);
    if (thread->round == wall->round) {
        if (wall->round++ == 0)
            wall->first_round_ns = event->time_ns;
        wall->round_ns = event->time_ns;
    }
    if (thread->round > 0) {
        double gap_ns = (double)event->time_ns - (double)thread->open.site.time_ns;
        close_sample(wall, thread, event->time_ns, gap_ns > 0 ? gap_ns : 0);
    }
    thread->open.site = site;
    thread->open.kind = kind;
    thread->round = wall->round;
}

void tp_wall_samples_cpu_time(tp_wall_samples *wall, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_event about = {.pid = event->pid, .thread = tp_cursor_u64(&payload)};
    cpu_reading reading = {event->time_ns, tp_cursor_u64(&payload)};
    if (payload.failed)
        return;
    wall->has_cpu_times = true;
    wall_thread *thread = thread_at(wall, tp_tally_site_of(wall->tally, &about).thread);
    if (thread->readings.count >= HELD_LIMIT) /* of a thread that is never sampled */
        close_intervals(wall, thread, thread->readings.items[HELD_LIMIT / 2].time_ns);
    TP_PUSH(thread->readings, reading);
}

void tp_wall_samples_end(tp_wall_samples *wall)
{
    TP_EACH (thread, wall->threads) {
        if (thread->round > 0)
            close_sample(wall, thread, INT64_MAX, 0);
        thread->round = 0;
        release(wall, thread, thread->held.count);
    }
}
