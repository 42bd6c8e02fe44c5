/*
 * libtracepipe: EventPipe for any C program. This header brings in all but hooks.h.
 *
 * These rules hold for every function, unless its comment says otherwise:
 *
 * - It may be called from any thread, but not from a signal handler.
 * - An `int` result is 0 or a negative errno value. `errno` itself never changes.
 * - Strings are UTF-8. Whatever a pointer argument points to is copied before the call returns.
 * - A struct that begins with `size` is zeroed by the caller, who sets `size` to its sizeof. Zero
 *   means the default for every other member. Non-zero members that this version of the library
 *   does not know are refused with -E2BIG.
 * - Callbacks run one at a time on the library's own thread, with no lock held. They may call the
 *   library. Nothing is drained while one runs, so they should return soon.
 * - Names that end in an underscore are private.
 */
#pragma once

#include <tracepipe/counters.h>
#include <tracepipe/events.h>
#include <tracepipe/macros.h>
#include <tracepipe/runtime.h>
#include <tracepipe/session.h>

#define TP_VERSION_MAJOR 1
#define TP_VERSION_MINOR 0
#define TP_VERSION_PATCH 0

TP_BEGIN_API_

enum {
    TP_INIT_NO_ENVIRONMENT = 1 << 0, /* ignore the TRACEPIPE_ and DOTNET_ variables */
    TP_INIT_NO_LISTEN = 1 << 1       /* do not create the usual diagnostic socket */
};

typedef struct tp_init_options {
    size_t size;
    uint64_t flags;              /* TP_INIT_... */
    const char *ports;           /* in the syntax of DOTNET_DiagnosticPorts, which it replaces */
    uint32_t suspend_timeout_ms; /* the longest wait for a tool to resume a suspended start */
    int32_t sample_signal;       /* the signal that the CPU sampler takes; SIGPROF by default */
} tp_init_options;

/*
 * Starts the library's thread, the diagnostic server, and the session that the environment asks
 * for. Waits if a diagnostic port suspends the start. `options` may be NULL.
 *
 * A socket or output file that cannot be opened is no error. Fails with -EALREADY if the library is
 * running. The child of a fork starts with it stopped, and may call this again.
 */
TP_API int tp_init(const tp_init_options *options);

/*
 * Completes every session's trace, removes the socket and ends the library's thread. Other threads
 * may go on writing. Providers, counters and code stay registered for a later tp_init().
 * Also runs at exit(). Does nothing if the library is stopped, or inside a callback.
 */
TP_API void tp_shutdown(void);

/* True in the diagnostics flavour, false in the production flavour. Safe in a signal handler. */
TP_API bool tp_is_available(void);

TP_END_API_
