/* The methods in which a .NET thread is known to wait. */
#pragma once

#include <stdbool.h>

/* `function` is the leaf of a sample. */
bool tp_is_blocking_call(const char *function);
