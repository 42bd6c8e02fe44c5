/* What name_cache.c keeps, and name_writer.c gives to chunks. */
#pragma once

#include "tool/base/arena.h"
#include "tool/model/request_events.h"
#include "tool/watch/code_table.h"
#include "tool/watch/name_cache.h"

/* The name of a module or a thread. */
typedef struct tp_cached_name {
    tp_payload_id payload;
    int64_t unload_ns; /* INT64_MAX while it holds */
    bool is_sampled;
} tp_cached_name;

/* The method event that an IL map belongs to comes right before it, or in a rundown right after. */
typedef struct tp_map_pairing {
    uint64_t method_id;
    uint64_t start;
    tp_payload_id early_map;
} tp_map_pairing;

struct tp_name_cache {
    tp_payload_store store; /* each payload's tag is its index in `schemas` */
    TP_VEC(tp_schema) schemas;
    tp_arena arena;
    uint32_t pid;
    uint32_t pointer_bytes;

    TP_VEC(tp_payload_id) preamble;
    tp_payload_id session_states[TP_OWN_SESSIONS]; /* the latest of each, or 0 */
    tp_code_table methods;                         /* as the runtime tells them */
    tp_code_table sampled;                         /* functions that the sampler has named */
    tp_code_table mappings;                        /* likewise */
    tp_map modules;                                /* to a tp_cached_name */
    tp_map threads;                                /* likewise */
    tp_map pairings;                               /* by thread, to a tp_map_pairing */
};

static inline tp_cached_name *tp_cached_name_at(const tp_map *names, uint64_t id)
{
    return (tp_cached_name *)(uintptr_t)tp_map_get(names, id);
}

/* The leading fields of a method event. */
typedef struct tp_method_head {
    uint64_t method_id;
    uint64_t module_id;
    uint64_t start;
    uint32_t size;
    uint32_t flags;
} tp_method_head;

static inline tp_method_head tp_method_head_of(tp_cursor payload)
{
    tp_method_head head = {.method_id = tp_cursor_u64(&payload)};
    head.module_id = tp_cursor_u64(&payload);
    head.start = tp_cursor_u64(&payload);
    head.size = tp_cursor_u32(&payload);
    tp_cursor_skip(&payload, sizeof(uint32_t)); /* token */
    head.flags = tp_cursor_u32(&payload);
    return head;
}
