/* Other programs that a verb without an event loop runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Runs `arguments` (found on PATH; ends with NULL) with our standard error, and waits. Returns its
 * exit code, 128 plus the signal that ended it, or a negative errno value if it did not start. */
int tp_program_run(const char *const *arguments);

/* Whether the user sits at a desktop, where a page can open. */
bool tp_desktop_is_present(void);
/* Opens a file or a URL as a double click would, and does not wait. */
bool tp_desktop_open(const char *target);
/* What does that, for messages. */
extern const char tp_desktop_opener[];

uint32_t tp_own_pid(void);
