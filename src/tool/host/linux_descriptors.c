#include "tool/host/descriptors.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    RESERVE = 16
};

void tp_descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* A new descriptor gets the lowest free number, so all below it are in use. */
size_t tp_descriptors_spare(void)
{
    int lowest = eventfd(0, EFD_CLOEXEC);
    if (lowest < 0)
        return 0;
    close(lowest);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t taken = (size_t)lowest + RESERVE;
    return limit.rlim_cur > taken ? limit.rlim_cur - taken : 0;
}
