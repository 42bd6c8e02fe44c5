/* Clocks, pages, thread identity, and the calling thread's stack. */
#include "library/os/windows_service.h"

#define FILETIME_OF_1970 INT64_C(116444736000000000)

enum {
    FILETIME_PER_MS = 10000,
    MAX_FRAMES = 256,
    MAX_OWN_FRAMES = 8
};

static INIT_ONCE exit_key_once = INIT_ONCE_STATIC_INIT;
static atomic_ulong exit_key = TLS_OUT_OF_INDEXES;
static void (*_Atomic thread_exited)(void *value);

uint64_t tp_os_now_ns(void)
{
    LARGE_INTEGER frequency;
    LARGE_INTEGER counter;
    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&counter);
    uint64_t rate = (uint64_t)frequency.QuadPart;
    uint64_t ticks = (uint64_t)counter.QuadPart;
    return ticks / rate * TP_NS_PER_SECOND + ticks % rate * TP_NS_PER_SECOND / rate;
}

tp_instant tp_os_instant(void)
{
    uint64_t ns = tp_os_now_ns();
    return (tp_instant){ns, ns};
}

int64_t tp_os_unix_ms(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    int64_t ticks = (int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
    return (ticks - FILETIME_OF_1970) / FILETIME_PER_MS;
}

void tp_os_choose_ticks(bool allow_cycle_counter)
{
    (void)allow_cycle_counter; /* the performance counter is that, where Windows trusts it */
}

void *tp_os_pages_new(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void tp_os_pages_free(void *pages, size_t size)
{
    (void)size;
    if (pages)
        VirtualFree(pages, 0, MEM_RELEASE);
}

uint64_t tp_os_thread_id(void)
{
    return GetCurrentThreadId();
}

static void NTAPI on_thread_event(void *module, DWORD reason, void *unused)
{
    (void)module;
    (void)unused;
    void *value = reason == DLL_THREAD_DETACH && exit_key != TLS_OUT_OF_INDEXES
                      ? TlsGetValue(exit_key)
                      : NULL;
    if (value)
        atomic_load (&thread_exited)(value);
}

/* The loader calls these in the order of their sections: ours before the one that frees a thread's
 * variables. Unlike a fiber's destructor, it runs only on the thread that ends. */
__attribute__((section(".CRT$XLB"), used)) static const PIMAGE_TLS_CALLBACK thread_callback =
    on_thread_event;

static BOOL CALLBACK create_exit_key(INIT_ONCE *once, void *parameter, void **context)
{
    (void)once;
    (void)parameter;
    (void)context;
    exit_key = TlsAlloc();
    return TRUE;
}

bool tp_os_thread_watch(void (*exited)(void *value), void *value)
{
    thread_exited = exited;
    InitOnceExecuteOnce(&exit_key_once, create_exit_key, NULL, NULL);
    return exit_key != TLS_OUT_OF_INDEXES && TlsSetValue(exit_key, value);
}

tp_stack_bounds tp_os_stack_bounds(void)
{
    ULONG_PTR low;
    ULONG_PTR high;
    GetCurrentThreadStackLimits(&low, &high);
    return (tp_stack_bounds){low, high};
}

size_t tp_os_walk_stack(tp_caller caller, tp_stack_bounds bounds, uint64_t *frames, size_t capacity)
{
    (void)bounds; /* Windows checks them itself */
    void *found[MAX_OWN_FRAMES + MAX_FRAMES];
    size_t total = RtlCaptureStackBackTrace(
        0, (DWORD)(MAX_OWN_FRAMES + TP_MIN(capacity, MAX_FRAMES)), found, NULL);
    size_t at = 0;
    while (at < total && (uintptr_t)found[at] != caller.address)
        at++;
    size_t count = 0;
    frames[count++] = caller.address;
    while (++at < total && count < capacity && found[at])
        frames[count++] = (uintptr_t)found[at];
    return count;
}

void tp_os_fence_all(void)
{
    /* Both sides use sequentially consistent operations, which is enough. */
}
