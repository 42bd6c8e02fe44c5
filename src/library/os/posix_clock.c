/* The monotonic clock, and the cycle counter where the kernel itself keeps time by it. */
#include <string.h>

#include "library/os/posix.h"

enum {
    INSTANT_ATTEMPTS = 3
};

atomic_bool tp_posix_uses_cycles;

uint64_t tp_posix_clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * TP_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t tp_os_now_ns(void)
{
    return tp_posix_clock_ns(CLOCK_MONOTONIC);
}

int64_t tp_os_unix_ms(void)
{
    return (int64_t)(tp_posix_clock_ns(CLOCK_REALTIME) / TP_NS_PER_MS);
}

tp_instant tp_os_instant(void)
{
    if (!tp_posix_uses_cycles) {
        uint64_t ns = tp_os_now_ns();
        return (tp_instant){ns, ns};
    }
    /* The narrowest bracket is the one that was not interrupted. */
    tp_instant best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < INSTANT_ATTEMPTS; attempt++) {
        uint64_t before = tp_posix_cycles();
        uint64_t ns = tp_os_now_ns();
        uint64_t width = tp_posix_cycles() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (tp_instant){before + width / 2, ns};
        }
    }
    return best;
}

/* The kernel drops a counter as its clock source unless it is steady and agrees across cores. */
static bool kernel_trusts_cycles(void)
{
    char source[sizeof "arch_sys_counter\n"];
    tp_posix_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                       sizeof source);
#ifdef __x86_64__
    return strcmp(source, "tsc\n") == 0;
#else
    return strcmp(source, "arch_sys_counter\n") == 0;
#endif
}

void tp_os_choose_ticks(bool allow_cycle_counter)
{
    tp_posix_uses_cycles = allow_cycle_counter && kernel_trusts_cycles();
}
