/* The shadow stack of each thread, and who watches that of the page's thread. */
#include <emscripten.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "library/os/browser.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    FIRST_CAPACITY = 256,
    MAX_DEPTH = 1 << 16,
    HASH_FACTOR = 8191,
    LOOP_HOOK = 0,
    LEAVE_HOOK = 1
};

static TP_OS_THREAD_LOCAL struct {
    uint32_t *frames; /* outermost first */
    size_t depth;
    size_t capacity;
    bool is_growing; /* the allocator may be instrumented too */
    bool is_watched; /* by the observer or the sampler */
} stack;

static const tp_browser_observer *observer;
static bool feeds_sampler;
static bool will_settle;
static tp_buffer suspended_frames; /* Asyncify has one sleep at a time */
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

EM_JS(void, tp_js_settle_soon, (void), { tracepipeHost.settleSoon(); })

static void free_frames(void *unused)
{
    (void)unused;
    uint32_t *frames = stack.frames;
    stack.frames = NULL;
    stack.depth = stack.capacity = 0;
    stack.is_growing = true;
    free(frames);
}

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, free_frames);
}

__attribute__((noinline, cold, minsize)) static bool grow(void)
{
    if (stack.is_growing || stack.capacity >= MAX_DEPTH)
        return false;
    int saved_errno = errno;
    stack.is_growing = true;
    size_t capacity = stack.capacity ? 2 * stack.capacity : FIRST_CAPACITY;
    uint32_t *frames =
        tp_enlarge(stack.frames, stack.capacity * sizeof *frames, capacity * sizeof *frames);
    if (frames) {
        stack.frames = frames;
        stack.capacity = capacity;
        if (TP_OS_HAS_THREADS) {
            pthread_once(&exit_key_once, create_exit_key);
            pthread_setspecific(exit_key, frames);
        }
    }
    stack.is_growing = false;
    errno = saved_errno;
    return frames != NULL;
}

/* An exception that escapes to JavaScript skips the leave hooks, and would leave the page looking
 * busy for good. So the stack is emptied whenever control is back in the event loop. */
static void settle_soon(void)
{
    if (!will_settle)
        tp_js_settle_soon();
    will_settle = true;
}

void tp_browser_settle(void)
{
    will_settle = false;
    tp_browser_unwind(0);
}

/* The caller is part of a hook's identity: one function may be brief for some and long for others.
 */
static inline void pass(uint32_t hook)
{
    const uint32_t *top = &stack.frames[stack.depth - 1];
    uint32_t caller = stack.depth > 1 ? top[-1] : 0;
    tp_browser_sampler_pass((caller * HASH_FACTOR + *top) * HASH_FACTOR + hook);
}

__attribute__((noinline)) static void enter_watched(uint32_t address)
{
    if (stack.depth == 0) {
        settle_soon();
        if (feeds_sampler)
            tp_browser_sampler_begin_burst();
    } else if (feeds_sampler) {
        pass(address);
    }
    stack.frames[stack.depth++] = address;
    if (observer)
        observer->entered(address, stack.depth);
}

void tp_browser_enter(uint32_t address)
{
    if (UNLIKELY(stack.depth == stack.capacity) && !grow())
        return;
    if (UNLIKELY(stack.is_watched))
        enter_watched(address);
    else
        stack.frames[stack.depth++] = address;
}

__attribute__((noinline)) static void unwind_watched(size_t depth)
{
    if (feeds_sampler)
        pass(LEAVE_HOOK);
    if (feeds_sampler && depth == 0)
        tp_browser_sampler_end_burst();
    stack.depth = depth;
    if (observer)
        observer->left(depth);
}

static void unwind(size_t depth)
{
    if (UNLIKELY(stack.is_watched))
        unwind_watched(depth);
    else
        stack.depth = depth;
}

void tp_browser_unwind(size_t depth)
{
    if (depth < stack.depth)
        unwind(depth);
}

void tp_browser_leave(uint32_t address)
{
    for (size_t depth = stack.depth; depth-- > 0;) {
        if (stack.frames[depth] == address) {
            unwind(depth);
            return;
        }
    }
}

__attribute__((minsize)) void tp_browser_suspend(void)
{
    tp_buffer_free(&suspended_frames);
    tp_buffer_put(&suspended_frames, stack.frames, stack.depth * sizeof *stack.frames);
    if (stack.is_watched && observer)
        observer->sleep_changed(true);
    settle_soon();
}

__attribute__((minsize)) void tp_browser_resume(void)
{
    tp_browser_unwind(0);
    const uint32_t *frames = (const uint32_t *)(const void *)suspended_frames.bytes;
    for (size_t at = 0; at < suspended_frames.size / sizeof *frames; at++)
        tp_browser_enter(frames[at]);
    if (stack.is_watched && observer)
        observer->sleep_changed(false);
}

void tp_browser_loop(void)
{
    if (UNLIKELY(stack.is_watched) && feeds_sampler && stack.depth > 0)
        pass(LOOP_HOOK);
}

size_t tp_browser_depth(void)
{
    return stack.depth;
}

static void update_watch(void)
{
    stack.is_watched = observer || feeds_sampler;
    if (stack.is_watched)
        settle_soon();
}

void tp_browser_observe(const tp_browser_observer *new_observer)
{
    observer = new_observer;
    update_watch();
}

void tp_browser_feed_sampler(bool feeds)
{
    feeds_sampler = feeds;
    update_watch();
}

void tp_os_begin_phase(tp_os_phase phase)
{
    if (stack.is_watched && observer)
        observer->phase_began(phase);
}

void tp_os_end_phase(tp_os_phase phase, const char *name)
{
    if (stack.is_watched && observer)
        observer->phase_ended(phase, name);
}

__attribute__((minsize)) size_t tp_os_walk_stack(tp_caller caller, tp_stack_bounds bounds,
                                                 uint64_t *frames, size_t capacity)
{
    (void)caller;
    (void)bounds;
    size_t count = TP_MIN(stack.depth, capacity);
    /* Readers take every frame but the innermost for a return address. */
    for (size_t at = 0; at < count; at++)
        frames[at] = stack.frames[stack.depth - 1 - at] + (at > 0);
    return count;
}
