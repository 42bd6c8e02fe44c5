/* Why objects are alive: for each, the types along a shortest path to it from the most lasting kind
 * of root. Objects that agree in those types share a path, and so do several snapshots. */
#pragma once

#include "tool/model/heap_graph.h"

enum {
    TP_HEAP_MAX_PATH_STEPS = 64
};

#define TP_HEAP_NO_ROOT "[no root found]"

/* A path is known by the index of its last step. Index 0 is the empty path. */
typedef struct tp_heap_step {
    uint32_t previous;
    uint32_t name; /* of a type, or in a first step of a root; an id in `names` */
    uint32_t length;
    bool recursive; /* for some objects the path comes back here, as along a linked list */
    bool after_gap; /* the path was too long, and steps before this one are left out */
} tp_heap_step;

/* A zeroed table is empty. */
typedef struct tp_heap_paths {
    TP_VEC(tp_heap_step) steps;
    tp_intern_table names;
    tp_map extensions; /* a path and a name, to the path that they make */
} tp_heap_paths;

void tp_heap_paths_free(tp_heap_paths *paths);

/* Returns each node's path, which ends in its own type. The caller frees the array. */
uint32_t *tp_heap_paths_assign(tp_heap_paths *paths, const tp_heap_graph *graph);

static inline const char *tp_heap_paths_name(const tp_heap_paths *paths, uint32_t name)
{
    return tp_intern_lookup(&paths->names, name);
}

/* Appends a root's name for people to read. `held_type` is that of the object that it holds. */
void tp_heap_put_root(tp_buffer *text, const char *root, const char *held_type);

/* Writes a path's steps for people to read, the root first, and returns how many. The strings last
 * as long as `paths`. */
size_t tp_heap_paths_describe(tp_heap_paths *paths, uint32_t path,
                              const char *texts[TP_HEAP_MAX_PATH_STEPS]);
