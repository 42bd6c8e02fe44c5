#include "tool/record/sampler/cpu_waits.h"

#include "tool/base/units.h"
#include "tool/host/procfs.h"

enum {
    /* A short recording needs its readings soon, and a long one needs them cheap. */
    EARLY_READINGS = 12,
    EARLY_INTERVAL_NS = 250 * TP_NS_PER_MS,
    LATER_INTERVAL_NS = 2000 * TP_NS_PER_MS,
    REST_PER_READING = 500 /* in multiples of the time that a reading takes */
};

static int compare_threads(const void *a, const void *b)
{
    return TP_COMPARE(((const tp_scheduled_thread *)a)->id, ((const tp_scheduled_thread *)b)->id);
}

/* A new thread counts from zero, also if it has the id of one that ended. */
static tp_scheduled_thread earlier_reading(const tp_cpu_waits *waits,
                                           const tp_scheduled_thread *now)
{
    const tp_scheduled_thread *known =
        waits->threads.count == 0 ? NULL
                                  : bsearch(now, waits->threads.items, waits->threads.count,
                                            sizeof *now, compare_threads);
    bool is_same = known && known->cpu_ns <= now->cpu_ns && known->wait_ns <= now->wait_ns;
    return is_same ? *known : (tp_scheduled_thread){0};
}

static void take_reading(tp_cpu_waits *waits, tp_own_stream *stream, int64_t now_ns)
{
    tp_cpu_waits next = {.read_ns = now_ns, .readings = waits->readings + 1};
    uint64_t cpu_ns = 0;
    uint64_t wait_ns = 0;
    tp_thread_ids ids = {0};
    tp_procfs_threads(stream->pid, &ids);
    TP_EACH (id, ids) {
        tp_scheduled_thread thread = {.id = *id};
        if (!tp_procfs_thread_waits(stream->pid, *id, &thread.cpu_ns, &thread.wait_ns))
            continue;
        tp_scheduled_thread earlier = earlier_reading(waits, &thread);
        cpu_ns += thread.cpu_ns - earlier.cpu_ns;
        wait_ns += thread.wait_ns - earlier.wait_ns;
        TP_PUSH(next.threads, thread);
    }
    TP_VEC_FREE(ids);
    TP_SORT(next.threads, compare_threads);
    if (waits->threads.count > 0 && next.threads.count > 0)
        tp_own_cpu_wait(stream, (uint64_t)(now_ns - waits->read_ns), cpu_ns, wait_ns);
    tp_cpu_waits_free(waits);
    *waits = next;
}

void tp_cpu_waits_tick(tp_cpu_waits *waits, tp_own_stream *stream)
{
    int64_t now_ns = tp_monotonic_ns();
    if (now_ns < waits->next_reading_ns)
        return;
    int64_t start_cpu_ns = tp_thread_cpu_ns();
    take_reading(waits, stream, now_ns);
    int64_t rest_ns = (tp_thread_cpu_ns() - start_cpu_ns) * REST_PER_READING;
    int64_t interval_ns = waits->readings < EARLY_READINGS ? EARLY_INTERVAL_NS : LATER_INTERVAL_NS;
    waits->next_reading_ns = now_ns + TP_MAX(interval_ns, rest_ns);
}

void tp_cpu_waits_free(tp_cpu_waits *waits)
{
    TP_VEC_FREE(waits->threads);
}
