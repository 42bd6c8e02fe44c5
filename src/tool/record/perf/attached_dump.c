#include "tool/record/perf/attached_dump.h"

#include "common/jitdump.h"
#include "tool/base/log.h"
#include "tool/host/file.h"
#include "tool/host/process.h"
#include "tool/record/perf/folder.h"

#include <fcntl.h>
#include <unistd.h>

/* The runtime maps its jitdump, for perf to see. Returns the path by which we reach it, or NULL. */
static char *find_mapped(pid_t pid)
{
    tp_buffer maps = {0};
    char *lines = tp_strdup(tp_process_file(pid, "maps", &maps));
    char *found = NULL;
    for (char *rest = lines; rest && !found;) {
        const char *path = strchr(strsep(&rest, "\n"), '/');
        if (path && tp_perf_is_jitdump(path))
            found = tp_process_path(pid, path);
    }
    free(lines);
    tp_buffer_free(&maps);
    return found;
}

static bool switch_dump(tp_target *target, tp_runtime *runtime, bool on)
{
    tp_buffer message = {0};
    if (on)
        (void)tp_ipc_write_u32(&message, TP_IPC_ENABLE_PERF_MAP, TP_IPC_PERF_MAP_JITDUMP);
    else
        (void)tp_ipc_write_empty(&message, TP_IPC_DISABLE_PERF_MAP);
    tp_error error;
    if (tp_target_call(target, runtime, message, on ? "get a jitdump from" : "end the jitdump of",
                       NULL, &error))
        return true;
    tp_log_warning("%s", error.message);
    return false;
}

void tp_attached_dump_begin(tp_attached_dump *dump, tp_target *target, tp_runtime *runtime)
{
    *dump = (tp_attached_dump){.pid = runtime->os_pid, .fd = -1};
    char *path = find_mapped(dump->pid);
    if (!path) {
        dump->ours = switch_dump(target, runtime, true);
        path = find_mapped(dump->pid);
    }
    if (path)
        dump->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (path && dump->ours)
        (void)unlink(path);
    free(path);
}

/* Leaves out a last record that the runtime is still writing, or gave up on. */
static size_t whole_size(const void *bytes, size_t size)
{
    tp_jitdump_reader reader;
    tp_jitdump_code code;
    tp_cursor lines;
    (void)tp_jitdump_open(&reader, bytes, size);
    while (tp_jitdump_next(&reader, &code, &lines))
        continue;
    return reader.cut ? reader.offset : size;
}

static void save(tp_attached_dump *dump, const char *folder, const char *suffix)
{
    if (dump->fd < 0)
        return;
    char *from = tp_format("/proc/self/fd/%d", dump->fd);
    char *to = tp_format("%s/jit-%d%s.dump", folder, (int)dump->pid, suffix);
    tp_error error;
    tp_mapped_file file = {0};
    FILE *out = tp_file_map(from, &file, &error) ? tp_file_create(to, NULL, &error) : NULL;
    if (out && file.size > 0)
        (void)fwrite(file.bytes, 1, whole_size(file.bytes, file.size), out);
    if (!out || !tp_file_close(out, to, &error))
        tp_log_warning("%s", error.message);
    tp_file_unmap(&file);
    close(dump->fd);
    dump->fd = -1;
    free(to);
    free(from);
}

void tp_attached_dump_end(tp_attached_dump *dump, tp_target *target, tp_runtime *runtime,
                          const char *folder)
{
    bool ended = dump->ours && runtime && switch_dump(target, runtime, false);
    save(dump, folder, "");
    if (!ended)
        return;
    /* .NET 10 stops writing at the next block of stubs. A fresh dump has the code since then. */
    tp_attached_dump_begin(dump, target, runtime);
    if (dump->ours)
        (void)switch_dump(target, runtime, false);
    save(dump, folder, "-last");
}
