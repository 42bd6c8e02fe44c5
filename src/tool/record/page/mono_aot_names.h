/* The C# names of functions that Mono has compiled ahead of time.
 *
 * The compiler calls one ASSEMBLY_NAMESPACE_TYPE_METHOD_ARGUMENTS, with an underscore for nearly
 * all punctuation. Only the assemblies' metadata can tell where each part ends. */
#pragma once

#include "tool/base/intern.h"
#include "tool/record/page/mono_walker.h"

/* Starts zeroed. */
typedef struct tp_mono_aot_names {
    tp_intern_table prefixes; /* each ASSEMBLY, as compiled */
    /* "ASSEMBLY_TYPE" and "ASSEMBLY_TYPE:METHOD", as compiled, and both with an empty ASSEMBLY */
    tp_intern_table keys;
    TP_VEC(tp_mono_method) entries; /* by key; a type's has no `name` */
    tp_intern_table texts;
    size_t bytes; /* of the names that have been added */
} tp_mono_aot_names;

void tp_mono_aot_names_free(tp_mono_aot_names *names);

/* Adds the methods of an assembly. Any other bytes add nothing. */
void tp_mono_aot_names_add(tp_mono_aot_names *names, tp_cursor assembly);

/* NULL if no method has that symbol, or if it could be either of two. Valid until the next add. */
const tp_mono_method *tp_mono_aot_names_find(const tp_mono_aot_names *names, const char *symbol);

/* Whether the symbol is of code that the compiler puts between methods, as to call a delegate. */
bool tp_mono_aot_names_is_wrapper(const tp_mono_aot_names *names, const char *symbol);
