/* The methods in which a .NET thread is known to wait. */
#pragma once

#include <stdbool.h>

/* `function` is the leaf of a sample that was taken outside managed code. */
bool tp_is_blocking_call(const char *function);
