/*
 * Samples the page's thread from its hooks.
 *
 * Time runs only during bursts, and a sample falls after each period of that time, so idleness is
 * charged to nobody and short bursts add up. The sample belongs to the stack of the gap between two
 * hooks in which it fell. Reading the clock at every hook would cost too much, and reading it at
 * every Nth would favour code that makes many calls. So each kind of gap has an estimated length,
 * and the clock is read when those add up to a small window: at once after a long gap, and seldom
 * among short ones. The gap that fills the window takes the window's time.
 *
 * The estimates come from probes, which time about one gap for each window by itself. Most gaps are
 * far shorter than a step of the clock, but the mean of many probes is still true.
 */
#include <emscripten.h>
#include <errno.h>
#include <stdlib.h>

#include "library/os/browser.h"

/* Lengths of gaps are in mean windows. No window is longer than two. */
#define LONG_GAP 8.0
#define SHORTEST_GAP (1.0 / 1024)

enum {
    DEFAULT_PERIOD_US = 1000,
    SHORTEST_PERIOD_US = 100,
    LONGEST_PERIOD_US = 1000000,
    WINDOWS_PER_PERIOD = 128,
    MOST_HOOKS_PER_PROBE = 2048,
    MOST_HOOKS_FROM_WINDOW_TO_PROBE = 32,
    /* A kind of gap with fewer probes than this goes by the windows that it fills. */
    FEW_PROBES = 32,
    REMEMBERED_PROBES = 16384,
    GAP_KIND_BITS = 13,
    GAP_KINDS = 1 << GAP_KIND_BITS,
    MAX_FRAMES = 128
};

typedef struct gap_kind {
    float length;
    float probe_mean; /* with the clock's own cost */
    uint32_t probe_count;
} gap_kind;

static const tp_sample_sink *sink;
static uint64_t period_ns;
static double period_ms;
static gap_kind *gap_kinds;
static uint32_t last_hook;

static int hooks_until_probe; /* 0 during a probe */
static double probe_start_ms;
static double clock_step = WINDOWS_PER_PERIOD; /* the least that it has been seen to take */
static double clock_cost;

static float window_size; /* in mean windows, as is `window_left` */
static float window_left;
static double window_start_ms;
static double until_sample_ms;
static bool burst_has_sample;
static bool is_reporting; /* writing a sample can run the program's callbacks, and their hooks */

/* From 0 to 1. Random windows and periods cannot fall into step with the program. */
static float next_random(void)
{
    static uint32_t state = 1;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return (float)state / (float)UINT32_MAX;
}

static void open_window(double now_ms)
{
    window_start_ms = now_ms;
    window_left = window_size = 2 * next_random();
}

__attribute__((noinline, minsize)) static void report_samples(void)
{
    uint64_t weight_ns = 0;
    for (; until_sample_ms <= 0; weight_ns += period_ns)
        until_sample_ms += period_ms * (0.5 + next_random());
    uint64_t frames[MAX_FRAMES];
    size_t count = tp_os_walk_stack((tp_caller){0}, (tp_stack_bounds){0}, frames, MAX_FRAMES);
    is_reporting = true;
    sink->running(weight_ns, frames, count);
    is_reporting = false;
    burst_has_sample = true;
}

/* Charges the window to the present stack, and returns its length in milliseconds. */
static double close_window(void)
{
    double now_ms = tp_browser_now_ms();
    double length_ms = now_ms - window_start_ms;
    until_sample_ms -= length_ms;
    if (until_sample_ms <= 0) {
        report_samples();
        now_ms = tp_browser_now_ms();
    }
    open_window(now_ms);
    return length_ms;
}

static void plan_probe(int most_hooks)
{
    hooks_until_probe = 2 + (int)(next_random() * (float)most_hooks);
}

static double in_windows(double ms)
{
    return ms * WINDOWS_PER_PERIOD / period_ms;
}

/* Too long to be explained by the clock's steps. */
static bool is_long(double length)
{
    return length > LONG_GAP && length > 2.5 * clock_step;
}

static void set_length(gap_kind *gap, double length)
{
    gap->length = (float)TP_MIN(TP_MAX(length, SHORTEST_GAP), LONG_GAP);
}

__attribute__((noinline)) static void close_full_window(gap_kind *gap)
{
    if (is_reporting)
        return;
    double expected = window_size - window_left;
    double actual = in_windows(close_window());
    if (gap->probe_count < FEW_PROBES)
        set_length(gap, gap->length * (1 + (actual - expected) / TP_MAX(expected, 1) / FEW_PROBES));
    if (hooks_until_probe > MOST_HOOKS_FROM_WINDOW_TO_PROBE)
        plan_probe(MOST_HOOKS_FROM_WINDOW_TO_PROBE);
}

__attribute__((noinline)) static void begin_probe(void)
{
    double before_ms = tp_browser_now_ms();
    probe_start_ms = tp_browser_now_ms();
    double cost = in_windows(probe_start_ms - before_ms);
    if (cost > 0)
        clock_step = TP_MIN(clock_step, cost);
    static uint32_t count;
    count += count < 4 * REMEMBERED_PROBES;
    if (!is_long(cost))
        clock_cost += (cost - clock_cost) / count;
}

__attribute__((noinline)) static void end_probe(gap_kind *gap)
{
    double length = in_windows(tp_browser_now_ms() - probe_start_ms);
    plan_probe(MOST_HOOKS_PER_PROBE);
    if (is_long(length)) {
        gap->length = LONG_GAP; /* until its next probe, in case the thread was only preempted */
        return;
    }
    gap->probe_count += gap->probe_count < REMEMBERED_PROBES;
    gap->probe_mean += ((float)length - gap->probe_mean) / (float)gap->probe_count;
    if (gap->probe_count >= FEW_PROBES)
        set_length(gap, gap->probe_mean - clock_cost);
}

void tp_browser_sampler_pass(uint32_t hook)
{
    const uint32_t golden_ratio = 0x9E3779B1;
    gap_kind *gap = &gap_kinds[(hook + last_hook) * golden_ratio >> (32 - GAP_KIND_BITS)];
    last_hook = hook * golden_ratio;
    /* The estimate from before the probe, or a gap that met a step of the clock would be favoured.
     */
    window_left -= gap->length;
    if (hooks_until_probe == 0)
        end_probe(gap);
    if (window_left <= 0)
        close_full_window(gap);
    if (--hooks_until_probe == 0)
        begin_probe();
}

void tp_browser_sampler_begin_burst(void)
{
    if (hooks_until_probe == 0)
        plan_probe(MOST_HOOKS_FROM_WINDOW_TO_PROBE); /* that one would have timed the idleness */
    open_window(tp_browser_now_ms());
}

void tp_browser_sampler_end_burst(void)
{
    if (is_reporting)
        return;
    close_window();
    tp_os_sampler_rest();
}

const char *tp_os_sampler_name(void)
{
    return "hooks";
}

__attribute__((minsize)) uint64_t tp_os_sampler_period_ns(void)
{
    if (period_ns == 0) {
        int asked_us = 0;
        for (const char *digit = tp_os_setting("TRACEPIPE_SampleIntervalUs");
             digit && *digit >= '0' && *digit <= '9' && asked_us < LONGEST_PERIOD_US; digit++)
            asked_us = asked_us * 10 + *digit - '0';
        int period_us = asked_us > 0 ? TP_MAX(asked_us, SHORTEST_PERIOD_US) : DEFAULT_PERIOD_US;
        period_ns = (uint64_t)TP_MIN(period_us, LONGEST_PERIOD_US) * TP_NS_PER_US;
    }
    return period_ns;
}

__attribute__((minsize)) int tp_os_sampler_start(const tp_sample_sink *new_sink, int signal_number)
{
    (void)signal_number;
    gap_kinds = malloc(GAP_KINDS * sizeof *gap_kinds);
    if (!gap_kinds)
        return -ENOMEM;
    /* A new kind of gap is timed by itself, until it has proved short. */
    for (size_t at = 0; at < GAP_KINDS; at++)
        gap_kinds[at] = (gap_kind){.length = 2};
    sink = new_sink;
    period_ms = (double)tp_os_sampler_period_ns() / TP_NS_PER_MS;
    until_sample_ms = period_ms * next_random();
    tp_browser_sampler_begin_burst();
    tp_browser_feed_sampler(true);
    return 0;
}

__attribute__((minsize)) void tp_os_sampler_stop(void)
{
    tp_os_sampler_rest();
    tp_browser_feed_sampler(false);
    free(gap_kinds);
    gap_kinds = NULL;
}

__attribute__((minsize)) void tp_os_sampler_rest(void)
{
    if (!burst_has_sample)
        return;
    burst_has_sample = false;
    is_reporting = true;
    sink->waiting(tp_os_thread_id(), NULL, 0);
    is_reporting = false;
}

uint64_t tp_os_sampler_poll(uint64_t now_ns)
{
    (void)now_ns;
    return TP_NEVER;
}

/* A tool is served between tasks, when the page's thread has no stack to show. */
void tp_os_sampler_snapshot(void)
{
    sink->named(tp_os_thread_id(), "main");
}

bool tp_os_sampler_snapshot_done(void)
{
    return true;
}

void tp_os_sampler_forget(void)
{
}
