#include "library/tracer/output.h"

#include <errno.h>

#include "library/os/os.h"
#include "library/tracer/number.h"

enum {
    MAX_NAME_ATTEMPTS = 100
};

static void put_path(tp_buffer *out, const char *path, const char *end, uint32_t process_id)
{
    static const char placeholder[] = "{pid}";
    while (path < end) {
        if (strncmp(path, placeholder, strlen(placeholder)) == 0) {
            tp_number_put_integer(out, process_id, 10);
            path += strlen(placeholder);
        } else {
            tp_buffer_put(out, path++, 1);
        }
    }
}

/* Attempt 0 is the name itself, 1 is STEM.PID.EXTENSION, and N is STEM.PID-N.EXTENSION. */
static int create_file(const char *path, unsigned attempt, bool overwrite)
{
    uint32_t process_id = tp_os_describe_process().id;
    const char *end = path + strlen(path);
    const char *dot = attempt > 0 ? strrchr(path, '.') : NULL;
    const char *extension = dot && !strpbrk(dot, TP_OS_PATH_SEPARATORS) ? dot : end;
    tp_buffer name = {0};
    put_path(&name, path, extension, process_id);
    if (attempt > 0) {
        tp_buffer_u8(&name, '.');
        tp_number_put_integer(&name, process_id, 10);
    }
    if (attempt > 1) {
        tp_buffer_u8(&name, '-');
        tp_number_put_integer(&name, attempt, 10);
    }
    if (extension < end)
        put_path(&name, extension, end, process_id);
    const char *text = tp_buffer_cstring(&name);
    int channel = name.failed ? -ENOMEM : tp_os_create_file(text, overwrite);
    tp_buffer_free(&name);
    return channel;
}

int tp_output_create_file(tp_output *output, const char *path, tp_file_policy policy)
{
    if (!TP_OS_HAS_FILES)
        return tp_output_use_channel(output, create_file(path, 0, true));
    int channel = -EEXIST;
    for (unsigned attempt = policy == TP_FILE_LEAVE_NAME;
         channel == -EEXIST && attempt < MAX_NAME_ATTEMPTS; attempt++) {
        channel = create_file(path, attempt, policy == TP_FILE_OVERWRITE);
        output->is_renamed = attempt > 0;
    }
    return tp_output_use_channel(output, channel);
}

int tp_output_use_channel(tp_output *output, int channel)
{
    if (channel < 0)
        return channel;
    output->kind = TP_OUTPUT_KIND_CHANNEL;
    output->channel = channel;
    return 0;
}

void tp_output_close(tp_output *output)
{
    if (output->kind != TP_OUTPUT_KIND_CHANNEL)
        return;
    tp_os_close(output->channel);
    output->kind = TP_OUTPUT_KIND_CLOSED;
}

bool tp_output_is_stalled(const tp_output *output)
{
    return output->kind != TP_OUTPUT_KIND_MEMORY && output->pending.size > 0 && !output->error;
}

static ptrdiff_t send_some(tp_output *output)
{
    const uint8_t *bytes = output->pending.bytes + output->pending_sent;
    size_t size = output->pending.size - output->pending_sent;
    output->is_flushing = true;
    tp_os_unlock();
    ptrdiff_t count = output->kind == TP_OUTPUT_KIND_CHANNEL
                          ? tp_os_write(output->channel, bytes, size)
                          : output->write(output->context, bytes, size);
    tp_os_lock();
    output->is_flushing = false;
    return count > (ptrdiff_t)size ? -EINVAL : count;
}

bool tp_output_flush(tp_output *output)
{
    ptrdiff_t count = 0;
    while (tp_output_is_stalled(output) && (count = send_some(output)) > 0) {
        output->progress_ns = tp_os_now_ns();
        output->sent_bytes += (size_t)count;
        output->pending_sent += (size_t)count;
        if (output->pending_sent == output->pending.size)
            output->pending.size = output->pending_sent = 0;
    }
    if (count < 0)
        output->error = (int)count;
    else if (count == 0 && output->kind == TP_OUTPUT_KIND_CHANNEL && !output->error &&
             tp_os_hung_up(output->channel))
        output->error = -EPIPE;
    return !output->error && !tp_output_is_stalled(output);
}

void tp_output_watch(const tp_output *output)
{
    if (output->kind == TP_OUTPUT_KIND_CHANNEL && !output->error)
        tp_os_watch(output->channel,
                    tp_output_is_stalled(output) ? TP_CHANNEL_WRITE : TP_CHANNEL_HANGUP);
}
