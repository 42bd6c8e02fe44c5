#include "tool/base/system.h"
#include "tool/base/units.h"
#include "tool/host/program.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

const char tp_desktop_opener[] = "xdg-open";

void tp_system_init(void)
{
    /* A file that is too large is then a failing write, which can be explained. */
    signal(SIGXFSZ, SIG_IGN);
}

bool tp_system_is_linux(void)
{
    return true;
}

uint32_t tp_processor_count(void)
{
    return (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t tp_thread_work_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * TP_NS_PER_S + now.tv_nsec;
}

bool tp_terminal_is(FILE *stream)
{
    return isatty(fileno(stream));
}

bool tp_terminal_is_ours(FILE *stream)
{
    return tcgetpgrp(fileno(stream)) == getpgrp();
}

bool tp_terminal_size(FILE *stream, size_t *columns, size_t *rows)
{
    struct winsize size = {0};
    bool known = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0;
    *columns = size.ws_col;
    *rows = size.ws_row;
    return known;
}

int32_t tp_utc_offset_s(int64_t unix_s)
{
    time_t seconds = unix_s;
    struct tm parts;
    return localtime_r(&seconds, &parts) ? (int32_t)parts.tm_gmtoff : 0;
}

void tp_memory_prefer_large_pages(void *memory, size_t bytes)
{
    const size_t page_bytes = 2 << 20;
    size_t lead = -(uintptr_t)memory % page_bytes;
    if (bytes >= lead + page_bytes)
        (void)madvise((uint8_t *)memory + lead, (bytes - lead) / page_bytes * page_bytes,
                      MADV_HUGEPAGE);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

bool tp_desktop_is_present(void)
{
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
}

/* The opener may run as long as the browser does, so it gets a session of its own and none of our
 * streams, and nobody waits for it. */
bool tp_desktop_open(const char *target)
{
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    char *command[] = {(char *)tp_desktop_opener, (char *)target, NULL};
    int cause = posix_spawnp(NULL, command[0], &streams, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    return cause == 0;
}
