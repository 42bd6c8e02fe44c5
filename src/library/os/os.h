/* The portability seam: all that the tracer needs from a platform, chosen at link time.
 * Functions that return int give a negative errno on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"

#define TP_NS_PER_US UINT64_C(1000)
#define TP_NS_PER_MS UINT64_C(1000000)
#define TP_NS_PER_SECOND UINT64_C(1000000000)
#define TP_NEVER UINT64_MAX

/* Where a thread's stack lies. Both ends are 0 if that is unknown. */
typedef struct tp_stack_bounds {
    uintptr_t low;
    uintptr_t high;
} tp_stack_bounds;

/* The code that called into the library. */
typedef struct tp_caller {
    uintptr_t address;
    uintptr_t frame;
} tp_caller;

/* What a runtime is busy with, for a platform that has a timeline of its own. */
typedef enum tp_os_phase {
    TP_OS_PHASE_GC,
    TP_OS_PHASE_TYPE_LOAD
} tp_os_phase;

/*
 * The platform's header supplies what the writer's hot path inlines:
 *   TP_OS_THREADED         false on a thread that the service shares with the program
 *   TP_OS_HAS_THREADS, TP_OS_FORKS, TP_OS_LISTENS   what a process can do; the rest is left out
 *   TP_OS_HAS_FILES        false where a new file cannot meet an old one, or be read by Linux perf
 *   TP_OS_HAS_STACKS       false if the platform can neither walk nor sample this program's stacks
 *   TP_OS_HAS_TICKS        false if tp_os_ticks() is always tp_os_now_ns()
 *   TP_OS_THREAD_LOCAL     a storage class whose use allocates nothing
 *   TP_OS_WEAK             marks what may be NULL, in a program that does not link it
 *   TP_OS_PATH_SEPARATORS  the characters that end a folder's name
 *   TP_OS_CACHE_LINE_BYTES how far apart two threads' data should lie; pages are aligned to it
 *   TP_OS_MAX_POOL_BYTES   the most that a session's buffer may take
 *   tp_os_begin_phase(p), tp_os_end_phase(p, name)   `name` may be NULL
 *   tp_os_act_as_service(b)   sets tp_os_is_service() for a writer that drains; gives the old value
 *   TP_OS_CALLER()         the tp_caller of the function that it is used in
 *   tp_os_ticks()          a clock that is linear in tp_os_now_ns(), and may be cheaper
 *   tp_os_publish(p, v)    a store that tp_os_fence_all() orders before the thread's later loads
 */
#ifdef __EMSCRIPTEN__
#include "library/os/browser_inline.h"
#elif defined(_WIN32)
#include "library/os/windows_inline.h"
#else
#include "library/os/posix_inline.h"
#endif

/* Clocks */

typedef struct tp_instant {
    uint64_t ticks;
    uint64_t ns;
} tp_instant;

/* Monotonic. Safe in a signal handler. */
uint64_t tp_os_now_ns(void);
/* Both clocks at one moment. */
tp_instant tp_os_instant(void);
int64_t tp_os_unix_ms(void);
/* Chooses the clock behind tp_os_ticks(). Only while no session exists. */
void tp_os_choose_ticks(bool allow_cycle_counter);

/* Memory and threads. These keep errno. */

/* Zeroed memory that costs nothing until touched, or NULL. Safe in a signal handler. */
void *tp_os_pages_new(size_t size);
void tp_os_pages_free(void *pages, size_t size);
/* Safe in a signal handler. */
uint64_t tp_os_thread_id(void);
/* Has `exited(value)` called when this thread ends. `exited` is the same on every call. */
bool tp_os_thread_watch(void (*exited)(void *value), void *value);
tp_stack_bounds tp_os_stack_bounds(void);
/* The caller's stack, innermost first. Never reads outside `bounds`. */
size_t tp_os_walk_stack(tp_caller caller, tp_stack_bounds bounds, uint64_t *frames,
                        size_t capacity);
/* The drainer's half of tp_os_publish(). */
void tp_os_fence_all(void);

/* The one lock, over all state but the thread buffers. Unlocking restores the errno that locking
 * found. */

void tp_os_lock(void);
void tp_os_unlock(void);
bool tp_os_holds_lock(void);
/* Releases the lock until tp_os_notify() or the deadline. False, at once, if this thread must not
 * wait, which is always so for the service. */
bool tp_os_wait(uint64_t deadline_ns);
void tp_os_notify(void);

/* The service: state machines behind one function, which the platform keeps calling. */

typedef struct tp_service {
    /* Called with the lock. Does what is due without waiting; returns when to be called again. */
    uint64_t (*poll)(void);
    /* Called with the lock in the child of a fork, where there is no service any more. */
    void (*forked)(void);
    /* Called without the lock when the process exits. */
    void (*exiting)(void);
} tp_service;

/* Both need the lock; stopping releases it for a while. */
int tp_os_service_start(const tp_service *service);
void tp_os_service_stop(void);
/* Whether this thread is the one that polls. */
bool tp_os_is_service(void);
/* Has the service poll soon. Safe in a signal handler; keeps errno. */
void tp_os_wake(void);

/* Channels: sockets and files, named by small numbers. Nothing here waits for a peer. */

enum {
    TP_NO_CHANNEL = -1
};

typedef enum tp_channel_need {
    TP_CHANNEL_HANGUP,
    TP_CHANNEL_READ,
    TP_CHANNEL_WRITE
} tp_channel_need;

/* For the owner alone. Replaces a stale socket; -EADDRINUSE if somebody listens there. */
int tp_os_listen(const char *address);
void tp_os_remove_address(const char *address);
/* -EAGAIN if nobody is waiting. */
int tp_os_accept(int listener);
int tp_os_connect(const char *address);
/* -EEXIST if the file exists and `overwrite` is false. */
int tp_os_create_file(const char *path, bool overwrite);
/* A channel of our own to the program's descriptor. */
int tp_os_adopt(int descriptor);
/* These return a count, 0 for "not now", or an error (-EPIPE at the end). Only for the service. */
ptrdiff_t tp_os_read(int channel, void *bytes, size_t size);
ptrdiff_t tp_os_write(int channel, const void *bytes, size_t size);
bool tp_os_hung_up(int channel);
void tp_os_close(int channel);
/* During a poll: asks for the next one as soon as the channel is ready, or has hung up. */
void tp_os_watch(int channel, tp_channel_need need);

/* The process */

typedef struct tp_os_process {
    uint32_t id;
    uint32_t processor_count;
    const char *name;
    const char *os;
    const char *architecture;
    const char *runtime_identifier;
} tp_os_process;

tp_os_process tp_os_describe_process(void);
void tp_os_command_line(tp_buffer *out);
/* The value of a setting such as "DOTNET_DiagnosticPorts", or NULL. */
const char *tp_os_setting(const char *name);
/* Each NAME=value, then NULL. */
const char *const *tp_os_environment(void);
/* Safe in a signal handler; keeps errno. */
void tp_os_random(void *bytes, size_t size);
/* Whether real .NET runs in this process too. */
bool tp_os_hosts_dotnet(void);
/* Listens where tools look for this process, and appends the address. -ENOTSUP if nowhere. */
int tp_os_listen_default(bool beside_dotnet, tp_buffer *address);
