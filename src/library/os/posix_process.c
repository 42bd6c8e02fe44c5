/* Facts about this process, and where tools look for it. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "library/os/posix.h"

enum {
    COMMAND_LINE_MAX_BYTES = 8192,
    STAT_MAX_BYTES = 1024,
    STAT_START_TIME_FIELD = 22,
    SOCKET_PATH_BYTES = 256, /* more than a socket address holds, so a cut path is refused */
    MAX_LIBRARY_COPIES = 8
};

size_t tp_posix_read_file(const char *path, char *text, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = file < 0 ? 0 : read(file, text, capacity - 1);
    tp_os_close(file);
    size_t length = count < 0 ? 0 : (size_t)count;
    text[length] = '\0';
    return length;
}

tp_os_process tp_os_describe_process(void)
{
    return (tp_os_process){
        .id = (uint32_t)getpid(),
        .processor_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
        .name = program_invocation_short_name,
        .os = "Linux",
#ifdef __x86_64__
        .architecture = "x64",
        .runtime_identifier = "linux-x64",
#else
        .architecture = "arm64",
        .runtime_identifier = "linux-arm64",
#endif
    };
}

void tp_os_command_line(tp_buffer *out)
{
    if (!tp_buffer_reserve(out, COMMAND_LINE_MAX_BYTES))
        return;
    char *text = (char *)out->bytes + out->size;
    size_t length = tp_posix_read_file("/proc/self/cmdline", text, COMMAND_LINE_MAX_BYTES);
    if (length == 0) {
        tp_buffer_text(out, program_invocation_name);
        return;
    }
    for (size_t at = 0; at + 1 < length; at++) {
        if (text[at] == '\0')
            text[at] = ' ';
    }
    out->size += strlen(text);
}

const char *tp_os_setting(const char *name)
{
    /* A set-user-id program must not write where its caller says. */
    return secure_getenv(name);
}

const char *const *tp_os_environment(void)
{
    static const char *const empty[] = {NULL};
    return environ ? (const char *const *)environ : empty;
}

void tp_os_random(void *bytes, size_t size)
{
    int saved_errno = errno;
    if (syscall(SYS_getrandom, bytes, size, GRND_NONBLOCK) != (long)size) {
        const uint64_t seed[] = {tp_posix_clock_ns(CLOCK_REALTIME), tp_os_thread_id()};
        memset(bytes, 0, size);
        memcpy(bytes, seed, TP_MIN(size, sizeof seed));
    }
    errno = saved_errno;
}

static void socket_path(char path[SOCKET_PATH_BYTES], const char *product, unsigned long long key)
{
    const char *folder = tp_os_setting("TMPDIR");
    (void)snprintf(path, SOCKET_PATH_BYTES, "%s/%s-diagnostic-%d-%llu-socket",
                   folder && *folder ? folder : "/tmp", product, getpid(), key);
}

/* .NET puts the start time of the process in its socket's name. */
static unsigned long long start_time(void)
{
    char stat[STAT_MAX_BYTES];
    tp_posix_read_file("/proc/self/stat", stat, sizeof stat);
    const char *at = strrchr(stat, ')'); /* the end of field 2, which may hold spaces */
    for (int field = 2; at && field < STAT_START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 0) : 0;
}

static int is_coreclr(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strstr(module->dlpi_name, "/libcoreclr.so") != NULL;
}

bool tp_os_hosts_dotnet(void)
{
    /* A single-file or ahead-of-time program has no such library, but it has the socket. */
    char path[SOCKET_PATH_BYTES];
    socket_path(path, "dotnet", start_time());
    return dl_iterate_phdr(is_coreclr, NULL) != 0 || access(path, F_OK) == 0;
}

int tp_os_listen_default(bool beside_dotnet, tp_buffer *address)
{
    /* Tools take the newest socket with .NET's kind of name, so ours would hide a real one. The
     * key 0 leaves .NET its own name if it starts later. */
    char path[SOCKET_PATH_BYTES];
    socket_path(path, "dotnet", 0);
    int listener = beside_dotnet ? -EADDRINUSE : tp_os_listen(path);
    for (unsigned key = 0; listener == -EADDRINUSE && key < MAX_LIBRARY_COPIES; key++) {
        socket_path(path, "tracepipe", key);
        listener = tp_os_listen(path);
    }
    tp_buffer_text(address, path);
    return listener;
}
