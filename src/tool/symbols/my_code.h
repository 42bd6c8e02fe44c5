/* Which functions are the user's own: by default those that belong to neither the runtime, the
 * frameworks, a NuGet package nor the system. */
#pragma once

#include "tool/symbols/code_map.h"

/* Start from a zeroed one. It remembers what it has read from the app's folders. */
typedef struct tp_my_code {
    /* Whole module names in any letter case, or with `*`. Any at all replace the default. */
    const char *const *patterns;
    size_t pattern_count;

    tp_intern_table folders;  /* whose .deps.json files have been read */
    tp_intern_table projects; /* "FOLDER/NAME" of the assemblies that those list */
    tp_intern_table packages;
} tp_my_code;

void tp_my_code_free(tp_my_code *mine);

/* Whether its path alone shows that a module is not the user's. */
bool tp_module_is_system(const tp_module *module);

/* Sets `mine` in the functions of a profile that was named by `code`. `program` is the name of the
 * process's entry assembly, or "". */
void tp_my_code_mark(tp_my_code *mine, const tp_code_map *code, const char *program,
                     tp_profile *profile);
