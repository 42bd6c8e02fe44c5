/*
 * Samples the page's thread from its hooks.
 *
 * Time runs only during bursts, and a sample falls after each period of that time, so idleness is
 * charged to nobody and short bursts add up. The sample belongs to the stack of the gap between two
 * hooks in which it fell. Reading the clock at every hook would cost too much, and reading it at
 * every Nth would favour code that makes many calls. So each kind of gap has a learned duration,
 * and the clock is read when those add up to a small window: at once after a long gap, and seldom
 * among short ones. The gap that fills the window takes the window's time and corrects its
 * estimate.
 */
#include <emscripten.h>
#include <errno.h>
#include <stdlib.h>

#include "os/browser.h"

#define LEARNING_RATE (1.0 / 32)

enum {
    DEFAULT_PERIOD_US = 1000,
    SHORTEST_PERIOD_US = 100,
    LONGEST_PERIOD_US = 1000000,
    WINDOWS_PER_PERIOD = 128,
    /* Bounds the time that is misplaced when a gap turns out far longer than it used to be. */
    MAX_GAPS_PER_WINDOW = 1024,
    GAP_KIND_BITS = 14,
    GAP_KINDS = 1 << GAP_KIND_BITS,
    MAX_FRAMES = 128
};

static const tp_sample_sink *sink;
static uint64_t period_ns;
static double period_ms;
static float *gap_windows; /* by kind of gap: its estimated length, in mean windows */
static uint32_t last_hook;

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

__attribute__((noinline)) static void report_samples(void)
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

__attribute__((noinline)) static void close_full_window(float *gap)
{
    if (is_reporting)
        return;
    double expected = window_size - window_left;
    double actual = close_window() * WINDOWS_PER_PERIOD / period_ms;
    double corrected = *gap * (1 + LEARNING_RATE * (actual - expected) / TP_MAX(expected, 1.0));
    /* Two mean windows fill any window; the margin keeps a coarse clock from wearing that down. */
    *gap = (float)TP_MIN(TP_MAX(corrected, 1.0 / MAX_GAPS_PER_WINDOW), 8.0);
}

void tp_browser_sampler_pass(uint32_t hook)
{
    const uint32_t golden_ratio = 0x9E3779B1;
    float *gap = &gap_windows[(hook + last_hook) * golden_ratio >> (32 - GAP_KIND_BITS)];
    last_hook = hook * golden_ratio;
    window_left -= *gap;
    if (window_left <= 0)
        close_full_window(gap);
}

void tp_browser_sampler_begin_burst(void)
{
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

uint64_t tp_os_sampler_period_ns(void)
{
    if (period_ns == 0) {
        const char *setting = tp_os_setting("TRACEPIPE_SampleIntervalUs");
        int asked_us = setting ? atoi(setting) : 0; // NOLINT(cert-err34-c): 0 is the default
        int period_us = asked_us > 0 ? TP_MAX(asked_us, SHORTEST_PERIOD_US) : DEFAULT_PERIOD_US;
        period_ns = (uint64_t)TP_MIN(period_us, LONGEST_PERIOD_US) * TP_NS_PER_US;
    }
    return period_ns;
}

int tp_os_sampler_start(const tp_sample_sink *new_sink, int signal_number)
{
    (void)signal_number;
    gap_windows = malloc(GAP_KINDS * sizeof *gap_windows);
    if (!gap_windows)
        return -ENOMEM;
    /* A new kind of gap is timed by itself, until it has proved short. */
    for (size_t at = 0; at < GAP_KINDS; at++)
        gap_windows[at] = 2;
    sink = new_sink;
    period_ms = (double)tp_os_sampler_period_ns() / TP_NS_PER_MS;
    until_sample_ms = period_ms * next_random();
    tp_browser_sampler_begin_burst();
    tp_browser_feed_sampler(true);
    return 0;
}

void tp_os_sampler_stop(void)
{
    tp_os_sampler_rest();
    tp_browser_feed_sampler(false);
    free(gap_windows);
    gap_windows = NULL;
}

void tp_os_sampler_rest(void)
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
