/*
 * WebAssembly has neither signals nor a readable stack, so there the library keeps a stack of its
 * own from these hooks. It feeds the CPU sampler, the stacks of events and the DevTools profiler.
 * -finstrument-functions-after-inlining calls them for compiled code; an interpreter calls them for
 * its own.
 *
 * They exist only under Emscripten, in both flavours. They take no lock.
 */
#pragma once

#include <tracepipe/api.h>

TP_BEGIN_API_

/* `method` is the address that tp_method_register() gave. */
TP_API void tp_hook_enter(uint64_t method);
/* Also leaves whatever was entered after `method`. Ignored if `method` is not on the stack. */
TP_API void tp_hook_leave(uint64_t method);
/* Lets the sampler in during a long loop that makes no calls. */
TP_API void tp_hook_loop(void);

/* For code that catches an error: take the depth before trying, and unwind to it after catching. */
TP_API size_t tp_hook_depth(void);
TP_API void tp_hook_unwind(size_t depth);

TP_END_API_
