/* Pages, thread identity, the calling thread's stack, and fences. */
#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "library/os/posix.h"

enum {
    /* A session that stays within this much keeps to small pages, and so to little memory. */
    SMALL_PAGE_BYTES = 2 << 20
};

atomic_bool tp_posix_has_membarrier;

static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static atomic_bool has_exit_key;
static void (*_Atomic thread_exited)(void *value);

void *tp_os_pages_new(size_t size)
{
    int saved_errno = errno;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    /* Page faults would otherwise cost a writer with a backlog more than its events do. */
    if (pages != MAP_FAILED && size > SMALL_PAGE_BYTES)
        madvise(pages + SMALL_PAGE_BYTES, size - SMALL_PAGE_BYTES, MADV_HUGEPAGE);
    errno = saved_errno;
    return pages == MAP_FAILED ? NULL : pages;
}

void tp_os_pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

uint64_t tp_os_thread_id(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

static void run_thread_exited(void *value)
{
    atomic_load (&thread_exited)(value);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, run_thread_exited) == 0;
}

/* A plugin that linked the archive may be unloaded while threads still hold the key. */
__attribute__((destructor(101))) static void delete_exit_key(void)
{
    if (atomic_exchange(&has_exit_key, false))
        pthread_key_delete(exit_key);
}

bool tp_os_thread_watch(void (*exited)(void *value), void *value)
{
    int saved_errno = errno;
    thread_exited = exited;
    pthread_once(&exit_key_once, create_exit_key);
    bool watched = has_exit_key && pthread_setspecific(exit_key, value) == 0;
    errno = saved_errno;
    return watched;
}

tp_stack_bounds tp_os_stack_bounds(void)
{
    int saved_errno = errno;
    tp_stack_bounds bounds = {0};
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low = NULL;
        size_t size = 0;
        if (pthread_attr_getstack(&attributes, &low, &size) == 0)
            bounds = (tp_stack_bounds){(uintptr_t)low, (uintptr_t)low + size};
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
    return bounds;
}

/* Code without frame pointers leaves any value in the register, so this may read any stack word. */
__attribute__((no_sanitize("address", "thread"))) size_t
tp_os_walk_stack(tp_caller caller, tp_stack_bounds bounds, uint64_t *frames, size_t capacity)
{
    const uintptr_t record_bytes = 2 * sizeof(uintptr_t);
    const uintptr_t lowest_code = 4096;
    size_t count = 0;
    frames[count++] = tp_posix_code_address(caller.address);

    uintptr_t previous = (uintptr_t)__builtin_frame_address(0);
    if (previous < bounds.low || previous >= bounds.high)
        return count; /* a coroutine's stack, or a signal stack: its end is unknown */
    uintptr_t frame = caller.frame;
    while (count < capacity && frame > previous && frame <= bounds.high - record_bytes &&
           frame % sizeof(uintptr_t) == 0) {
        const uintptr_t *record = (const uintptr_t *)frame; // NOLINT(performance-no-int-to-ptr)
        if (record[1] < lowest_code)
            break;
        frames[count++] = tp_posix_code_address(record[1]);
        previous = frame;
        frame = record[0];
    }
    return count;
}

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

void tp_posix_prepare_fences(void)
{
    tp_posix_has_membarrier = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void tp_os_fence_all(void)
{
    /* Without membarrier both sides use sequentially consistent operations, which is enough. */
    if (!tp_posix_has_membarrier || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        return;
    /* A sandbox has taken the call away. Writers fence from now on; let their last stores land. */
    tp_posix_has_membarrier = false;
    struct timespec pause = tp_posix_timespec(TP_NS_PER_MS);
    nanosleep(&pause, NULL);
}
