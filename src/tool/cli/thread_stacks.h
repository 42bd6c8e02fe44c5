/* What `stack` prints: one stack for each thread. */
#pragma once

#include "tool/base/json.h"
#include "tool/model/profile.h"

typedef struct tp_thread_stack {
    uint64_t id;
    const char *name;
    uint32_t stack; /* of the profile */
    bool is_waiting;
} tp_thread_stack;

typedef TP_VEC(tp_thread_stack) tp_thread_stacks;

/* Prints up to `limit` stacks. With `group`, threads that are at the same place share one. */
void tp_thread_stacks_print(const tp_thread_stacks *threads, const tp_profile *profile,
                            size_t limit, bool group);
/* An array with an object for each thread. */
void tp_thread_stacks_json(const tp_thread_stacks *threads, const tp_profile *profile, size_t limit,
                           tp_json *json, const char *key);
