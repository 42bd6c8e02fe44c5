/* A heap as a profile of bytes: a function is a type, and a stack is the chain of objects that keep
 * one alive. So a function's self weight is its type's own size, and its total the retained one. */
#pragma once

#include "tool/model/heap_graph.h"
#include "tool/model/profile.h"

/* The graph must have a node. The caller frees the profile. */
tp_profile *tp_heap_profile(const tp_heap_graph *graph);
