#include "library/tracer/perf_files.h"

#include <errno.h>
#include <stdlib.h>
#include <tracepipe/runtime.h>

#include "common/ipc.h"
#include "common/jitdump.h"
#include "library/os/profiling.h"
#include "library/tracer/library.h"
#include "library/tracer/number.h"

typedef struct perf_file {
    uint32_t output; /* TP_PERF_... */
    const char *prefix;
    const char *suffix;
    void (*put_method)(tp_buffer *out, const tp_method *method);
    int channel;
    void *mapping;
} perf_file;

static char *folder;

static void put_name(tp_buffer *out, const tp_method *method)
{
    size_t start = out->size;
    tp_buffer_text(out, method->scope);
    tp_buffer_text(out, *method->scope ? "." : "");
    tp_buffer_text(out, method->name);
    for (size_t at = start; at < out->size; at++) {
        if (out->bytes[at] == '\n')
            out->bytes[at] = ' ';
    }
}

static void put_map_line(tp_buffer *out, const tp_method *method)
{
    tp_number_put_integer(out, method->start, 16);
    tp_buffer_u8(out, ' ');
    tp_number_put_integer(out, method->size, 16);
    tp_buffer_u8(out, ' ');
    put_name(out, method);
    tp_buffer_u8(out, '\n');
}

static void put_jitdump_records(tp_buffer *out, const tp_method *method)
{
    static uint64_t last_index;
    tp_jitdump_line *lines = calloc(method->line_count + 1, sizeof *lines);
    size_t line_count = lines ? method->line_count : 0;
    for (size_t at = 0; at < line_count; at++)
        lines[at] =
            (tp_jitdump_line){method->start + method->offsets[at], method->lines[at], method->file};
    tp_buffer name = {0};
    put_name(&name, method);
    const tp_jitdump_code code = {
        .time_ns = tp_os_now_ns(),
        .pid = tp_os_describe_process().id,
        .thread = (uint32_t)tp_os_thread_id(),
        .address = method->start,
        .size = method->size,
        .index = ++last_index,
        .name = tp_buffer_cstring(&name),
        .bytes = method->code,
    };
    tp_jitdump_put_code(out, &code, lines, line_count);
    tp_buffer_free(&name);
    free(lines);
}

static perf_file files[] = {
    {TP_PERF_MAP, "/perf-", ".map", put_map_line, TP_NO_CHANNEL, NULL},
    {TP_PERF_JITDUMP, "/jit-", ".dump", put_jitdump_records, TP_NO_CHANNEL, NULL},
};

static void close_file(perf_file *file)
{
    tp_os_close(file->channel);
    tp_os_unmap_perf_file(file->mapping);
    file->channel = TP_NO_CHANNEL;
    file->mapping = NULL;
}

/* Frees the bytes. A file that has taken part of a record is closed, as nothing can follow that. */
static void append(perf_file *file, tp_buffer *bytes)
{
    if (!bytes->failed && !tp_os_append_to_perf_file(file->channel, bytes->bytes, bytes->size))
        close_file(file);
    tp_buffer_free(bytes);
}

static void add_to(perf_file *file, const tp_method *method)
{
    if (file->channel == TP_NO_CHANNEL || !method->code)
        return;
    tp_buffer bytes = {0};
    file->put_method(&bytes, method);
    append(file, &bytes);
}

static int open_file(perf_file *file)
{
    uint32_t process_id = tp_os_describe_process().id;
    bool is_jitdump = file->output == TP_PERF_JITDUMP;
    tp_buffer bytes = {0};
    tp_buffer_text(&bytes, folder ? folder : "/tmp");
    tp_buffer_text(&bytes, file->prefix);
    tp_number_put_integer(&bytes, process_id, 10);
    tp_buffer_text(&bytes, file->suffix);
    const char *path = tp_buffer_cstring(&bytes);
    int channel =
        bytes.failed ? -ENOMEM : tp_os_create_perf_file(path, is_jitdump ? &file->mapping : NULL);
    if (channel < 0) {
        tp_buffer_free(&bytes);
        return channel;
    }
    file->channel = channel;
    tp_buffer_clear(&bytes);
    if (is_jitdump)
        tp_jitdump_put_header(&bytes, tp_jitdump_native_machine(), process_id, tp_os_now_ns());
    append(file, &bytes);
    size_t position = 0;
    for (const tp_method *method; (method = tp_code_next_method(&position));)
        add_to(file, method);
    return file->channel == TP_NO_CHANNEL ? -EIO : 0;
}

void tp_perf_files_set_folder(const char *new_folder)
{
    free(folder);
    folder = new_folder ? strdup(new_folder) : NULL;
}

int tp_perf_files_choose(uint32_t outputs)
{
    int error = 0;
    for (perf_file *file = files; file < files + TP_COUNT_OF(files); file++) {
        if (!(outputs & file->output))
            close_file(file);
        else if (file->channel == TP_NO_CHANNEL && !error)
            error = open_file(file);
    }
    return error;
}

void tp_perf_files_add(const tp_method *method)
{
    for (size_t at = 0; at < TP_COUNT_OF(files); at++)
        add_to(&files[at], method);
}

int tp_perf_set_outputs(uint32_t outputs)
{
    if (outputs & ~(uint32_t)(TP_PERF_MAP | TP_PERF_JITDUMP))
        return -EINVAL;
    tp_os_lock();
    int error = tp_library_is_running() ? tp_perf_files_choose(outputs) : -ESRCH;
    tp_os_unlock();
    return error;
}

uint32_t tp_perf_files_of_type(uint32_t type)
{
    static const uint8_t outputs[] = {[TP_IPC_PERF_MAP_ALL] = TP_PERF_MAP | TP_PERF_JITDUMP,
                                      [TP_IPC_PERF_MAP_JITDUMP] = TP_PERF_JITDUMP,
                                      [TP_IPC_PERF_MAP_TEXT] = TP_PERF_MAP};
    return type < sizeof outputs ? outputs[type] : 0;
}
