/* C++ names. */
#pragma once

#include <stddef.h>

/* The readable form of a symbol without its return type, or a copy if it is not mangled. Its
 * parameters start at `*parameters`, which is its length if it has none. The caller frees it. */
char *tp_demangle(const char *symbol, size_t *parameters);
