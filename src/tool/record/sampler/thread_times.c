#include "tool/record/sampler/thread_times.h"

#include "tool/host/procfs.h"
#include "tool/record/sampler/cpu_waits.h"

enum {
    REST_PER_READING = 50 /* in multiples of the time that a reading takes */
};

typedef struct {
    uint32_t id;
    uint32_t inner_id;
    uint64_t cpu_ns;
    bool written; /* whether the last reading went into the trace */
    bool moved;   /* whether the reading under way differs */
    uint64_t new_cpu_ns;
    char name[TP_THREAD_NAME_BYTES];
} thread_clock;

typedef TP_VEC(thread_clock) thread_clocks;

struct tp_thread_times {
    tp_own_stream stream;
    thread_clocks threads;
    tp_cpu_waits cpu_waits;
    int64_t next_reading_ns;
};

static int compare_ids(const void *a, const void *b)
{
    return TP_COMPARE(((const thread_clock *)a)->id, ((const thread_clock *)b)->id);
}

/* The threads that exist now, sorted, each with what was known of it and a new reading. */
static thread_clocks read_threads(const tp_thread_times *times)
{
    uint32_t pid = times->stream.pid;
    tp_thread_ids ids = {0};
    thread_clocks found = {0};
    tp_procfs_threads(pid, &ids);
    TP_EACH (id, ids) {
        thread_clock thread = {.id = *id, .written = true};
        const thread_clock *known = times->threads.count == 0
                                        ? NULL
                                        : bsearch(&thread, times->threads.items,
                                                  times->threads.count, sizeof thread, compare_ids);
        if (known)
            thread = *known;
        else
            thread.inner_id = tp_procfs_inner_id(pid, *id);
        if (!tp_procfs_thread_cpu_ns(pid, *id, &thread.new_cpu_ns))
            continue;
        thread.moved = !known || thread.new_cpu_ns != thread.cpu_ns;
        TP_PUSH(found, thread);
    }
    TP_VEC_FREE(ids);
    TP_SORT(found, compare_ids);
    return found;
}

static void write_reading(tp_own_stream *stream, thread_clock *thread)
{
    char name[TP_THREAD_NAME_BYTES];
    tp_procfs_thread_name(stream->pid, thread->id, name);
    if (*name && strcmp(name, thread->name) != 0) {
        memcpy(thread->name, name, sizeof name);
        tp_own_thread_name(stream, thread->inner_id, name);
    }
    thread->cpu_ns = thread->new_cpu_ns;
    tp_own_thread_cpu_time(stream, thread->inner_id, thread->cpu_ns);
}

static void take_reading(tp_thread_times *times, bool last)
{
    int64_t start_ns = tp_monotonic_ns();
    int64_t start_cpu_ns = tp_thread_cpu_ns();
    thread_clocks found = read_threads(times);
    /* A thread that wakes first gets the reading that was left out, at the time of that one. */
    TP_EACH (thread, found)
        if (thread->moved && !thread->written)
            tp_own_thread_cpu_time(&times->stream, thread->inner_id, thread->cpu_ns);
    tp_own_watermark(&times->stream, start_ns);
    TP_EACH (thread, found) {
        thread->written = thread->moved || last;
        if (thread->written)
            write_reading(&times->stream, thread);
    }
    TP_VEC_FREE(times->threads);
    times->threads = found;
    /* In CPU time, so that being preempted once does not put off the next reading. */
    times->next_reading_ns = start_ns + (tp_thread_cpu_ns() - start_cpu_ns) * REST_PER_READING;
}

tp_thread_times *tp_thread_times_open(uint32_t pid, tp_sink sink)
{
    tp_thread_times *times = tp_alloc(1, sizeof *times);
    tp_own_open(&times->stream, sink, pid, tp_monotonic_ns());
    take_reading(times, false);
    return times;
}

void tp_thread_times_tick(tp_thread_times *times)
{
    if (tp_monotonic_ns() >= times->next_reading_ns)
        take_reading(times, false);
    tp_cpu_waits_tick(&times->cpu_waits, &times->stream);
}

void tp_thread_times_close(tp_thread_times *times)
{
    take_reading(times, true);
    tp_own_end(&times->stream);
    tp_cpu_waits_free(&times->cpu_waits);
    tp_own_free(&times->stream);
    TP_VEC_FREE(times->threads);
    free(times);
}
