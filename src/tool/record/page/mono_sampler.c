#include "tool/record/page/mono_sampler.h"

#include "tool/base/units.h"
#include "tool/host/process_memory.h"

#include <uv.h>

struct tp_mono_sampler {
    tp_mono_sampler_options options;
    uv_thread_t thread;

    /* The thread's own. */
    int pid;
    uint64_t base; /* V8 reserves all of a memory's range, so it stays here as it grows */
    tp_mono_walker *walker;

    uv_mutex_t lock; /* guards the rest */
    uv_cond_t wake;
    bool is_stopping;
    tp_mono_obstacle obstacle;
    tp_mono_samples samples;
};

static bool read_memory(void *self, uint32_t address, void *into, size_t size)
{
    const tp_mono_sampler *sampler = self;
    return tp_process_memory_read(sampler->pid, sampler->base + address, into, size);
}

static bool find_memory_in(tp_mono_sampler *sampler, int pid)
{
    const tp_mono_sampler_options *options = &sampler->options;
    tp_memory_regions regions = {0};
    bool found = false;
    (void)tp_process_memory_regions(pid, &regions);
    for (size_t i = 0; i < regions.count && !found; i++) {
        uint8_t marker[TP_MONO_MARKER_BYTES];
        sampler->pid = pid;
        sampler->base = regions.items[i].start;
        found = regions.items[i].size >= options->facts.memory_bytes &&
                read_memory(sampler, options->marker_address, marker, sizeof marker) &&
                memcmp(marker, options->marker, sizeof marker) == 0;
    }
    TP_VEC_FREE(regions);
    return found;
}

static tp_mono_obstacle attach(tp_mono_sampler *sampler)
{
    TP_EACH (pid, sampler->options.pids) {
        if (!find_memory_in(sampler, *pid))
            continue;
        sampler->walker =
            tp_mono_walker_new((tp_mono_memory){read_memory, sampler}, &sampler->options.facts);
        return sampler->walker ? TP_MONO_NO_OBSTACLE : TP_MONO_UNKNOWN_LAYOUT;
    }
    return TP_MONO_DENIED;
}

static void run(void *self)
{
    tp_mono_sampler *sampler = self;
    tp_mono_obstacle obstacle = attach(sampler);
    uv_mutex_lock(&sampler->lock);
    sampler->obstacle = obstacle;
    while (!obstacle && !sampler->is_stopping) {
        uv_mutex_unlock(&sampler->lock);
        int64_t time_ns = tp_now_ns();
        tp_mono_sample sample = {time_ns, tp_mono_walk(sampler->walker)};
        uv_mutex_lock(&sampler->lock);
        TP_PUSH(sampler->samples, sample);
        if (sample.stack.state == TP_MONO_GONE)
            break;
        (void)uv_cond_timedwait(&sampler->wake, &sampler->lock,
                                (uint64_t)sampler->options.period_ns);
    }
    uv_mutex_unlock(&sampler->lock);
}

tp_mono_sampler *tp_mono_sampler_start(const tp_mono_sampler_options *options)
{
    tp_mono_sampler *sampler = tp_alloc(1, sizeof *sampler);
    sampler->options = *options;
    if (uv_mutex_init(&sampler->lock) || uv_cond_init(&sampler->wake) ||
        uv_thread_create(&sampler->thread, run, sampler))
        tp_out_of_memory();
    return sampler;
}

void tp_mono_sampler_free(tp_mono_sampler *sampler)
{
    if (!sampler)
        return;
    uv_mutex_lock(&sampler->lock);
    sampler->is_stopping = true;
    uv_cond_signal(&sampler->wake);
    uv_mutex_unlock(&sampler->lock);
    uv_thread_join(&sampler->thread);
    uv_cond_destroy(&sampler->wake);
    uv_mutex_destroy(&sampler->lock);
    tp_mono_walker_free(sampler->walker);
    TP_VEC_FREE(sampler->samples);
    TP_VEC_FREE(sampler->options.pids);
    free(sampler);
}

tp_mono_obstacle tp_mono_sampler_take(tp_mono_sampler *sampler, tp_mono_samples *samples)
{
    uv_mutex_lock(&sampler->lock);
    TP_EACH (sample, sampler->samples)
        TP_PUSH(*samples, *sample);
    sampler->samples.count = 0;
    tp_mono_obstacle obstacle = sampler->obstacle;
    uv_mutex_unlock(&sampler->lock);
    return obstacle;
}
