#include "tool/write/runs.h"

#include "tool/model/reshape.h"

#include <inttypes.h>

static void add_sample(tp_thread_runs *thread, const tp_sample *sample, double slack_ns)
{
    tp_run run = {(double)sample->time_ns, sample->weight, sample->stack, .after_gap = true};
    thread->weight += sample->weight;
    if (thread->runs.count > 0) {
        tp_run *last = &thread->runs.items[thread->runs.count - 1];
        double end_ns = last->start_ns + last->weight;
        run.after_gap = run.start_ns > end_ns + slack_ns;
        if (!run.after_gap && run.stack == last->stack) {
            last->weight += run.weight;
            return;
        }
        if (!run.after_gap)
            run.start_ns = end_ns;
    }
    TP_PUSH(thread->runs, run);
}

static int by_falling_weight(const void *left, const void *right)
{
    const tp_thread_runs *a = left;
    const tp_thread_runs *b = right;
    return a->weight != b->weight ? TP_COMPARE(b->weight, a->weight)
                                  : TP_COMPARE(a->thread, b->thread);
}

tp_runs tp_runs_of(tp_profile *profile)
{
    tp_profile_append_labels(profile);
    tp_profile_drop_lines(profile);

    tp_runs threads = {0};
    TP_EACH (thread, profile->threads)
        TP_PUSH(threads, (tp_thread_runs){.thread = thread});
    if (threads.count == 0)
        return threads;
    /* A sampler is never quite on time, and a late sample does not mean that the thread paused. */
    double slack_ns = 2 * (double)profile->period_ns;
    TP_EACH (sample, profile->samples)
        if (sample->weight > 0)
            add_sample(&threads.items[sample->thread], sample, slack_ns);

    TP_SORT(threads, by_falling_weight);
    while (threads.count > 0 && threads.items[threads.count - 1].runs.count == 0)
        threads.count--;
    return threads;
}

void tp_runs_free(tp_runs *threads)
{
    TP_EACH (thread, *threads)
        TP_VEC_FREE(thread->runs);
    TP_VEC_FREE(*threads);
}

char *tp_thread_title(const tp_thread *thread)
{
    return *thread->name ? tp_format("%s (%" PRIu64 ")", thread->name, thread->id)
                         : tp_format("Thread %" PRIu64, thread->id);
}
