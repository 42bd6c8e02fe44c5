/* The assemblies that a process has loaded, each opened when it is first asked for by name. */
#pragma once

#include "tool/base/memory.h"
#include "tool/symbols/precompiled.h"

/* A zeroed set is empty. */
typedef struct tp_assembly_set {
    TP_VEC(struct tp_listed_assembly *) listed;
} tp_assembly_set;

void tp_assembly_set_add(tp_assembly_set *set, const char *path);
tp_assembly_source tp_assembly_set_source(tp_assembly_set *set);
void tp_assembly_set_free(tp_assembly_set *set);
