/* The inlined part of the seam in the browser. os.h includes it and says what each name means.
 *
 * With threads and without, the service runs on the page's thread, between its tasks. */
#pragma once

#include <stdatomic.h>

#ifdef __EMSCRIPTEN_PTHREADS__
#define TP_OS_HAS_THREADS true
#else
#define TP_OS_HAS_THREADS false
#endif
#define TP_OS_THREADED (TP_OS_HAS_THREADS && !tp_browser_is_page_thread)
#define TP_OS_FORKS false
#define TP_OS_LISTENS false
#define TP_OS_HAS_FILES false
#define TP_OS_HAS_STACKS tp_browser_has_hooks
#define TP_OS_HAS_TICKS false
#define TP_OS_WEAK __attribute__((weak))
#define TP_OS_PATH_SEPARATORS "/"
#define TP_OS_CACHE_LINE_BYTES (TP_OS_HAS_THREADS ? 64 : 8)
#define TP_OS_MAX_POOL_BYTES tp_browser_max_pool_bytes()
#define TP_OS_THREAD_LOCAL _Thread_local
/* Stacks come from the hooks, so any address but 0 will do. */
#define TP_OS_CALLER() ((tp_caller){1, 0})

extern TP_OS_THREAD_LOCAL bool tp_browser_is_page_thread;
/* Only the file of the hooks sets this, so without them the link drops all that depends on it. */
extern bool tp_browser_has_hooks;

uint64_t tp_browser_max_pool_bytes(void);
uint64_t tp_os_now_ns(void);
void tp_os_begin_phase(tp_os_phase phase);
void tp_os_end_phase(tp_os_phase phase, const char *name);
bool tp_os_act_as_service(bool acts);

static inline uint64_t tp_os_ticks(void)
{
    return tp_os_now_ns();
}

static inline void tp_os_publish(atomic_uint *word, unsigned value)
{
    atomic_store(word, value);
}
