/* Windows samples only through ETW, which needs an administrator. So no sampler ever opens here,
 * and the runtime's serves instead, weighted by tool/record/sampler/thread_times.h. */
#include "tool/record/sampler/sampler.h"

bool tp_sampler_probe(bool *sees_kernel, tp_error *error)
{
    *sees_kernel = false;
    return tp_fail(error, TP_EXIT_UNSUPPORTED, "the OS sampler needs Linux.");
}

tp_sampler *tp_sampler_open(const tp_sampler_options *options, tp_error *error)
{
    (void)options;
    bool sees_kernel;
    (void)tp_sampler_probe(&sees_kernel, error);
    return NULL;
}

bool tp_sampler_sees_kernel(const tp_sampler *sampler)
{
    (void)sampler;
    return false;
}

tp_sink tp_sampler_watch_runtime(tp_sampler *sampler, uint32_t pid)
{
    (void)sampler, (void)pid;
    return (tp_sink){0};
}

void tp_sampler_drain(tp_sampler *sampler)
{
    (void)sampler;
}

void tp_sampler_stop(tp_sampler *sampler)
{
    (void)sampler;
}

void tp_sampler_finish_process(tp_sampler *sampler, uint32_t pid)
{
    (void)sampler, (void)pid;
}

void tp_sampler_free(tp_sampler *sampler)
{
    (void)sampler;
}

void tp_sampler_write_names(tp_sampler *sampler, uint32_t pid)
{
    (void)sampler, (void)pid;
}
