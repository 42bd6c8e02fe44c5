/* C++ names. */
#pragma once

#include <stddef.h>

/* The readable form of a symbol, or a copy of it if it is not mangled. Its parameters start at
 * `*parameters`, which is its length if it has none. The caller frees it. */
char *tp_demangle(const char *symbol, size_t *parameters);
