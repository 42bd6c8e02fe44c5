/* Unix sockets and files. Every descriptor is non-blocking and closed on exec. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "library/os/posix.h"
#include "library/os/profiling.h"

enum {
    BACKLOG = 128,
    OWNER_ONLY = S_IRUSR | S_IWUSR,
    ANYONE_BY_UMASK = OWNER_ONLY | S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH,
    CREATE_FLAGS = O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
    PERF_MAPPING_BYTES = 1
};

static int or_errno(int descriptor)
{
    return descriptor < 0 ? -errno : descriptor;
}

static int close_with_errno(int descriptor)
{
    int error = errno;
    close(descriptor);
    return -error;
}

static int new_socket(const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length >= sizeof address->sun_path)
        return -ENAMETOOLONG;
    memcpy(address->sun_path, path, length);
    return or_errno(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

int tp_os_connect(const char *address)
{
    struct sockaddr_un name;
    int channel = new_socket(address, &name);
    if (channel >= 0 && connect(channel, (struct sockaddr *)&name, sizeof name) != 0)
        return close_with_errno(channel);
    return channel;
}

static void remove_if_stale(const char *address)
{
    struct stat status;
    if (lstat(address, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int probe = tp_os_connect(address);
    if (probe == -ECONNREFUSED)
        unlink(address);
    tp_os_close(probe);
}

int tp_os_listen(const char *address)
{
    struct sockaddr_un name;
    int listener = new_socket(address, &name);
    if (listener < 0)
        return listener;
    remove_if_stale(address);
    /* The file takes the socket's mode, so there is no moment when others could connect. */
    if (fchmod(listener, OWNER_ONLY) != 0 ||
        bind(listener, (struct sockaddr *)&name, sizeof name) != 0 ||
        listen(listener, BACKLOG) != 0)
        return close_with_errno(listener);
    return listener;
}

void tp_os_remove_address(const char *address)
{
    unlink(address);
}

int tp_os_accept(int listener)
{
    return or_errno(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

int tp_os_create_file(const char *path, bool overwrite)
{
    return or_errno(
        open(path, O_WRONLY | CREATE_FLAGS | (overwrite ? O_TRUNC : O_EXCL), ANYONE_BY_UMASK));
}

int tp_os_create_perf_file(const char *path, void **mapping)
{
    unlink(path);
    int file = or_errno(open(path, O_RDWR | CREATE_FLAGS | O_EXCL, OWNER_ONLY));
    if (file < 0 || !mapping)
        return file;
    void *pages = mmap(NULL, PERF_MAPPING_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    if (pages == MAP_FAILED)
        return close_with_errno(file);
    *mapping = pages;
    return file;
}

bool tp_os_append_to_perf_file(int channel, const void *bytes, size_t size)
{
    /* Passing the limit on file size would kill the process with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
        limit.rlim_cur < (rlim_t)lseek(channel, 0, SEEK_CUR) + size)
        return false;
    return write(channel, bytes, size) == (ssize_t)size;
}

void tp_os_unmap_perf_file(void *mapping)
{
    tp_os_pages_free(mapping, PERF_MAPPING_BYTES);
}

int tp_os_adopt(int descriptor)
{
    int channel = or_errno(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (channel >= 0 && fcntl(channel, F_SETFL, fcntl(channel, F_GETFL) | O_NONBLOCK) != 0)
        return close_with_errno(channel);
    return channel;
}

static ptrdiff_t transferred(ssize_t count)
{
    if (count >= 0)
        return count;
    return errno == EAGAIN || errno == EINTR ? 0 : -errno;
}

ptrdiff_t tp_os_read(int channel, void *bytes, size_t size)
{
    ssize_t count = read(channel, bytes, size);
    return count == 0 ? -EPIPE : transferred(count);
}

ptrdiff_t tp_os_write(int channel, const void *bytes, size_t size)
{
    return transferred(write(channel, bytes, size));
}

bool tp_os_hung_up(int channel)
{
    struct pollfd entry = {.fd = channel};
    return poll(&entry, 1, 0) > 0;
}

void tp_os_close(int channel)
{
    if (channel >= 0)
        close(channel);
}
