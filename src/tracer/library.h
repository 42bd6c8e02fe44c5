#pragma once

#include <stdbool.h>

/* Between tp_init() and tp_shutdown(). Needs the lock. */
bool tp_library_is_running(void);
