/* The tool's one event loop: libuv's default loop, on the main thread.
 *
 * Callbacks only move bytes and note what happened. Decisions are made between turns, by functions
 * named `advance`, so that one object never frees another under its callback. */
#pragma once

#include <stdint.h>
#include <uv.h>

/* One turn: waits until something happens or the time is up, and makes the calls. Never call it
 * from one of them. */
void tp_loop_wait(int64_t timeout_ns);

/* Closes a handle that is the first member of its allocation, and frees that in a later turn. */
void tp_loop_free_handle(void *handle);
