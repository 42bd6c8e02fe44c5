/* What the browser's files share. `tracepipeHost`, in their JavaScript, is web/library/main.js. */
#pragma once

#include "library/os/profiling.h"

/* A function pointer is a slot of the module's table. Each slot is given a range of addresses,
 * below those of registered methods, with room for a return address. */
enum {
    TP_BROWSER_CODE_START = 1 << 29,
    TP_BROWSER_CODE_BYTES = 1 << 29,
    TP_BROWSER_FUNCTION_BYTES = 2
};

static inline uint32_t tp_browser_address_of(const void *function)
{
    return TP_BROWSER_CODE_START + (uint32_t)(uintptr_t)function * TP_BROWSER_FUNCTION_BYTES;
}

static inline uint32_t tp_browser_slot_of(uint64_t address)
{
    return (uint32_t)(address - TP_BROWSER_CODE_START) / TP_BROWSER_FUNCTION_BYTES;
}

/* Milliseconds since 1970, by a clock that never goes back and that all threads share. */
double tp_browser_now_ms(void);
/* Keeps `name`, the file name of the module. */
void tp_browser_name_process(const char *name);
/* Keeps `entries`: NAME=value strings, one after another, up to an empty one. */
void tp_browser_configure(const char *entries);

/* The calling thread's shadow stack, as in <tracepipe/hooks.h>. */

void tp_browser_enter(uint32_t address);
void tp_browser_leave(uint32_t address);
void tp_browser_loop(void);
size_t tp_browser_depth(void);
void tp_browser_unwind(size_t depth);
/* Control is back in the event loop, so every frame has ended. */
void tp_browser_settle(void);
/* Asyncify leaves the running functions and returns to them, and calls no hook either way. */
void tp_browser_suspend(void);
void tp_browser_resume(void);

/* Hears of the page thread's calls. A depth counts the frames that are open afterwards. */
typedef struct tp_browser_observer {
    void (*entered)(uint32_t address, size_t depth);
    void (*left)(size_t depth);
    /* The frames that are open when a sleep begins are left, and entered again before it ends. */
    void (*sleep_changed)(bool is_asleep);
    void (*phase_began)(tp_os_phase phase);
    void (*phase_ended)(tp_os_phase phase, const char *name);
} tp_browser_observer;

/* Both are for the page's thread. */
void tp_browser_observe(const tp_browser_observer *observer);
void tp_browser_feed_sampler(bool feeds);

/* The sampler, for the hooks to call. A burst lasts while the stack is not empty. */

void tp_browser_sampler_begin_burst(void);
/* Before a hook changes the stack. `hook` tells this one from others. */
void tp_browser_sampler_pass(uint32_t hook);
/* Before the stack is emptied. */
void tp_browser_sampler_end_burst(void);
