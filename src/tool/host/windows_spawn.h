/* Starts processes, with only the handles that they are meant to have. */
#pragma once

#include "tool/host/windows_api.h"

typedef struct tp_spawn_options {
    const char *const *command;  /* ends with NULL */
    const char *const *settings; /* `NAME=value` to add to our environment, ending with NULL */
    DWORD flags;                 /* of CreateProcess */
    /* If this is not 0, it inherits only `handles`, and none of our standard streams. */
    size_t handle_count;
    HANDLE *handles;
    HANDLE input, output, errors; /* among `handles`, or NULL */
} tp_spawn_options;

/* False, with GetLastError() set, on failure. */
bool tp_spawn(const tp_spawn_options *options, PROCESS_INFORMATION *process);
