/* Joins the stack of a resumed async method to those of the methods that await it. */
#pragma once

#include "tool/model/profile.h"
#include "tool/symbols/code_map.h"

/* In a raw stack, this stands before the stack of an await that leads to the frames so far. No code
 * lies there. */
#define TP_AWAIT_ADDRESS UINT64_C(0xFFFFFFFFFFFFA000)
/* Its frame. The callers of that frame are logical: they were not on the thread's stack. */
#define TP_AWAIT_FRAME "[await]"

/* Whether .NET calls this function to resume an async method. Its callers are the thread's, and
 * have nothing to do with the method. */
bool tp_is_async_resumption(const char *function);

/* Whether it is part of how .NET starts, awaits and resumes tasks. */
bool tp_is_task_plumbing(const char *function);

/* Its frame in a profile. */
uint32_t tp_await_frame(tp_profile *profile);

/* The logical stack that a raw one with awaits stands for, leaf first: each method down to where it
 * was resumed, and then its callers. NULL for a stack without awaits. Free the result. */
uint64_t *tp_async_stack_join(tp_code_map *code, uint32_t pid, int64_t time_ns,
                              const uint64_t *addresses, uint32_t *depth);
