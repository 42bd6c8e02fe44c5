#include "library/tracer/sampling.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "library/os/profiling.h"
#include "library/tracer/builtin.h"
#include "library/tracer/options.h"
#include "library/tracer/slots.h"
#include "library/tracer/write.h"
#include "library/tracer/writer.h"

static int sample_signal;
static _Atomic uint64_t period_ns; /* as the latest session was told */
static uint64_t sampling_slots;
static bool sampler_runs;
/* The service's: who hears of waiting threads. A session's last words are for itself alone. */
static uint64_t waiting_slots = TP_EVERY_SLOT;

static void write_sample(tp_sample_kind kind, uint64_t weight_ns, const tp_write_request *request)
{
    tp_write(tp_builtin(TP_BUILTIN_SAMPLE), (tp_arg[]){tp_arg_u64(kind), tp_arg_u64(weight_ns)},
             request);
}

static void write_running(uint64_t cpu_ns, const uint64_t *frames, size_t count, uint64_t flags)
{
    const tp_write_request request = {
        .slots = TP_EVERY_SLOT,
        .options = {.flags = flags, .frames = frames, .frame_count = count}};
    write_sample(TP_SAMPLE_MANAGED, cpu_ns, &request);
}

static void on_running(uint64_t cpu_ns, const uint64_t *frames, size_t count)
{
    tp_writer *writer = tp_own_writer;
    const tp_thread_options *hooks = writer && tp_writer_has_hooks(writer) ? &writer->hooks : NULL;
    if (hooks && hooks->request_sample) {
        writer->requested_sample_ns += cpu_ns;
        hooks->request_sample(hooks->context);
        return;
    }
    uint64_t own_frames[TP_MAX_STACK_FRAMES];
    size_t own_count = hooks && hooks->walk_stack
                           ? hooks->walk_stack(hooks->context, own_frames, TP_MAX_STACK_FRAMES)
                           : 0;
    write_running(cpu_ns, own_count ? own_frames : frames, own_count ? own_count : count,
                  TP_OS_THREADED ? TP_WRITE_SIGNAL_SAFE : 0);
}

static void on_waiting(uint64_t thread, const uint64_t *frames, size_t count)
{
    const tp_write_request request = {
        waiting_slots, thread, {.frames = frames, .frame_count = count}};
    write_sample(TP_SAMPLE_EXTERNAL, 0, &request);
}

static void on_named(uint64_t thread, const char *name)
{
    const tp_write_request request = {.slots = TP_EVERY_SLOT, .thread = TP_NO_THREAD};
    tp_write(tp_builtin(TP_BUILTIN_THREAD_NAME), (tp_arg[]){tp_arg_u64(thread), tp_arg_str(name)},
             &request);
}

void tp_sample_write(const uint64_t *frames, size_t frame_count)
{
    uint64_t cpu_ns = tp_own_writer ? atomic_exchange(&tp_own_writer->requested_sample_ns, 0) : 0;
    if (frames && frame_count > 0)
        write_running(cpu_ns ? cpu_ns : period_ns, frames, frame_count, 0);
}

int tp_thread_configure(const tp_thread_options *options)
{
    tp_thread_options known;
    int error = tp_options_read(&known, sizeof known, options);
    tp_writer *writer = error ? NULL : tp_writer_get();
    if (!writer)
        return error ? error : -ENOMEM;
    tp_feature_use(&tp_thread_hooks);
    writer->has_hooks = false;
    writer->hooks = known;
    writer->has_hooks = known.walk_stack || known.request_sample;
    return 0;
}

void tp_sampling_set_signal(int signal_number)
{
    sample_signal = signal_number;
}

void tp_sampling_describe(tp_stream *stream)
{
    period_ns = tp_os_sampler_period_ns();
    const tp_arg args[] = {tp_arg_u64(TP_OWN_CLOCK_CPU), tp_arg_u64(period_ns),
                           tp_arg_u64(TP_MAX_STACK_FRAMES), tp_arg_str(tp_os_sampler_name())};
    tp_stream_write(stream, tp_builtin(TP_BUILTIN_SAMPLER_INFO), args);
}

void tp_sampling_join(unsigned slot)
{
    static const tp_sample_sink sink = {on_running, on_waiting, on_named};
    sampling_slots |= tp_slot_bit(slot);
    if (TP_OS_HAS_STACKS && !sampler_runs)
        sampler_runs = tp_os_sampler_start(&sink, sample_signal) == 0;
    if (!sampler_runs)
        return;
    tp_os_unlock();
    tp_os_sampler_snapshot();
    tp_os_lock();
}

void tp_sampling_leave(unsigned slot)
{
    sampling_slots &= ~tp_slot_bit(slot);
    if (!sampler_runs)
        return;
    tp_os_unlock();
    waiting_slots = tp_slot_bit(slot);
    if (sampling_slots == 0)
        tp_os_sampler_stop();
    else
        tp_os_sampler_rest();
    waiting_slots = TP_EVERY_SLOT;
    tp_os_lock();
    sampler_runs &= sampling_slots != 0;
}

uint64_t tp_sampling_poll(void)
{
    if (!sampler_runs)
        return TP_NEVER;
    tp_os_unlock();
    uint64_t deadline_ns = tp_os_sampler_poll(tp_os_now_ns());
    tp_os_lock();
    return deadline_ns;
}

bool tp_sampling_has_snapshot(void)
{
    return !sampler_runs || tp_os_sampler_snapshot_done();
}

void tp_sampling_forget(void)
{
    tp_os_sampler_forget();
    sampling_slots = 0;
    sampler_runs = false;
    waiting_slots = TP_EVERY_SLOT;
}
