/* The inlined part of the seam on Linux. os.h includes it and says what each name means. */
#pragma once

#include <stdatomic.h>

#define TP_OS_THREADED true
#define TP_OS_HAS_THREADS true
#define TP_OS_FORKS true
#define TP_OS_LISTENS true
#define TP_OS_HAS_FILES true
#define TP_OS_HAS_STACKS true
#define TP_OS_HAS_TICKS true
#define TP_OS_WEAK __attribute__((weak))
#define TP_OS_PATH_SEPARATORS "/"
#define TP_OS_CACHE_LINE_BYTES 64
#define TP_OS_MAX_POOL_BYTES (UINT64_C(1) << 36)
#define TP_OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* A frame record begins with the caller's frame pointer, on x86-64 and arm64 alike. */
#define TP_OS_CALLER()                                   \
    ((tp_caller){(uintptr_t)__builtin_return_address(0), \
                 *(const uintptr_t *)__builtin_frame_address(0)})

extern __attribute__((visibility("hidden"))) atomic_bool tp_posix_uses_cycles;
extern __attribute__((visibility("hidden"))) atomic_bool tp_posix_has_membarrier;

uint64_t tp_os_now_ns(void);

static inline uint64_t tp_posix_cycles(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#else
#error "libtracepipe supports x86-64 and arm64"
#endif
}

static inline uint64_t tp_os_ticks(void)
{
    if (__builtin_expect(atomic_load_explicit(&tp_posix_uses_cycles, memory_order_relaxed), 1))
        return tp_posix_cycles();
    return tp_os_now_ns();
}

static inline void tp_os_publish(atomic_uint *word, unsigned value)
{
    if (__builtin_expect(atomic_load_explicit(&tp_posix_has_membarrier, memory_order_relaxed), 1)) {
        /* membarrier() interrupts this thread, so only the compiler must keep the order. */
        atomic_store_explicit(word, value, memory_order_release);
        atomic_signal_fence(memory_order_seq_cst);
    } else {
        atomic_store_explicit(word, value, memory_order_seq_cst);
    }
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
