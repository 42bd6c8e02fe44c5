/* Shared by the files of the Linux platform. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "library/os/os.h"

/* Reads a small file as a C string, cut to fit. Returns its length, or 0. */
size_t tp_posix_read_file(const char *path, char *text, size_t capacity);
/* Lets tp_os_publish() do without a fence, where the kernel allows. */
void tp_posix_prepare_fences(void);
uint64_t tp_posix_clock_ns(clockid_t clock);

static inline struct timespec tp_posix_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / TP_NS_PER_SECOND), (long)(ns % TP_NS_PER_SECOND)};
}

/* Drops the signature that arm64 may keep in a return address. */
static inline uint64_t tp_posix_code_address(uint64_t address)
{
    const unsigned address_bits = 48;
    return address & ((UINT64_C(1) << address_bits) - 1);
}

/* Where a thread was interrupted. Registers that are unknown, or do not exist, are 0. */
typedef struct tp_registers {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    uint64_t lr;
} tp_registers;

/* False, and no fault, where there is no memory. Safe in a signal handler. */
bool tp_posix_read_memory(uint64_t address, void *bytes, size_t size);
/* The stack of any thread. Cannot fault, and is safe in a signal handler. */
size_t tp_posix_unwind(tp_registers registers, uint64_t *frames, size_t capacity);
/* Whether the instruction before `pc` enters the kernel. Safe in a signal handler. */
bool tp_posix_follows_system_call(uint64_t pc);
/* Tells the unwinder where code lies now. Only for the service, without the lock. */
void tp_posix_unwind_refresh(void);

/* A descriptor, or TP_NO_CHANNEL where the kernel does not allow it. The signal's code is POLL_IN.
 */
int tp_posix_perf_timer_open(pid_t thread, int signal_number, uint64_t period_ns);
void tp_posix_perf_timer_close(int perf_timer);
bool tp_posix_can_pace(void);
