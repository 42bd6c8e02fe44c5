/* Shared by the windows_* files of the tool. */
#pragma once

#include "common/windows_support.h"
#include "tool/base/memory.h"

/* For the results of common/windows_support.h. */
static inline void *tp_allocated(void *memory)
{
    if (!memory)
        tp_out_of_memory();
    return memory;
}

/* A function that not every Windows has, or NULL. Cast it to its type. */
static inline void (*tp_windows_function(const wchar_t *library, const char *name))(void)
{
    HMODULE module = LoadLibraryExW(library, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    return module ? (void (*)(void))GetProcAddress(module, name) : NULL;
}

static inline int64_t tp_windows_ns(FILETIME time)
{
    const uint64_t ns_per_tick = 100;
    return (int64_t)(((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * ns_per_tick);
}

/* Whether a process runs as our user. */
bool tp_windows_is_our_user(uint32_t pid);
