/* The system's side of tool/host/interrupt.h.
 *
 * These are not libuv's signal handles, which are heard only while the loop turns: the user must
 * also be able to end a tool that is deep in a computation. */
#pragma once

#include <stdbool.h>

/* Calls `handler`, which must be safe in a signal handler, for each request to stop. If it returns
 * false the process ends, as it would have without one. Also turns a broken pipe and a file that is
 * too large into failing writes, for good. */
void tp_signals_catch(bool (*handler)(void));
void tp_signals_restore(void);

/* From now on SIGINT or SIGQUIT, as `name` says, has no effect. False for any other name. */
bool tp_signals_block(const char *name);

/* While it is deferred, Ctrl+Z only asks. Ending the deferral grants the request, and so returns
 * once the process has been continued. */
void tp_signals_defer_suspension(bool defer);
bool tp_signals_want_suspension(void);

/* From now on SIGUSR1, where the system has it, only makes a request. */
void tp_signals_catch_request(void);
/* Whether there was one since the last call. */
bool tp_signals_take_request(void);

/* A descriptor of our own for standard input, or -1. */
int tp_signals_copy_input(void);
/* Whether reading it would suspend us, as it does a job in the background of a terminal. */
bool tp_signals_forbid_input(void);
