#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Between tp_init() and tp_shutdown(). Needs the lock. */
bool tp_library_is_running(void);
/* Starts the library before main(), without waiting; the program's first tp_init() then succeeds.
 * Returns when a suspended start times out. Needs the lock. */
uint64_t tp_library_start_early(void);
