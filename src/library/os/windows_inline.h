/* The inlined part of the seam on Windows. os.h includes it and says what each name means. */
#pragma once

#include <stdatomic.h>

#define TP_OS_THREADED true
#define TP_OS_HAS_THREADS true
#define TP_OS_FORKS false
#define TP_OS_LISTENS true
#define TP_OS_HAS_FILES true
#define TP_OS_HAS_STACKS true
#define TP_OS_HAS_TICKS false
#define TP_OS_CACHE_LINE_BYTES 64
#define TP_OS_MAX_POOL_BYTES (UINT64_C(1) << 36)
/* GCC's first use on a thread does allocate. Windows has no signal that could interrupt that. */
#define TP_OS_THREAD_LOCAL _Thread_local
/* The PE format's weak symbols do not resolve across files. */
#define TP_OS_WEAK
#define TP_OS_PATH_SEPARATORS "/\\"

/* There is no chain of frame pointers: the unwind tables lead to the caller. */
#define TP_OS_CALLER() ((tp_caller){(uintptr_t)__builtin_return_address(0), 0})

uint64_t tp_os_now_ns(void);

static inline uint64_t tp_os_ticks(void)
{
    return tp_os_now_ns();
}

static inline void tp_os_publish(atomic_uint *word, unsigned value)
{
    atomic_store_explicit(word, value, memory_order_seq_cst);
}

static inline void tp_os_begin_phase(tp_os_phase phase)
{
    (void)phase;
}

static inline void tp_os_end_phase(tp_os_phase phase, const char *name)
{
    (void)phase;
    (void)name;
}

/* Here only the service ever drains. */
static inline bool tp_os_act_as_service(bool acts)
{
    return acts;
}
