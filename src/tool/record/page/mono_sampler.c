#include "tool/record/page/mono_sampler.h"

#include "tool/base/units.h"

#include <uv.h>

struct tp_mono_sampler {
    tp_mono_sampler_options options;
    uv_thread_t thread;
    tp_mono_walker *walker; /* the thread's own */

    uv_mutex_t lock; /* guards the rest */
    uv_cond_t wake;
    bool is_stopping;
    bool has_failed;
    tp_mono_samples samples;
};

static bool read_memory(void *self, uint32_t address, void *into, size_t size)
{
    return tp_page_memory_read(self, address, into, size);
}

static void run(void *self)
{
    tp_mono_sampler *sampler = self;
    tp_mono_memory memory = {read_memory, &sampler->options.memory};
    sampler->walker = tp_mono_walker_new(memory, &sampler->options.facts);
    uv_mutex_lock(&sampler->lock);
    sampler->has_failed = !sampler->walker;
    while (sampler->walker && !sampler->is_stopping) {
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
    free(sampler);
}

bool tp_mono_sampler_take(tp_mono_sampler *sampler, tp_mono_samples *samples)
{
    uv_mutex_lock(&sampler->lock);
    TP_EACH (sample, sampler->samples)
        TP_PUSH(*samples, *sample);
    sampler->samples.count = 0;
    bool has_failed = sampler->has_failed;
    uv_mutex_unlock(&sampler->lock);
    return !has_failed;
}
