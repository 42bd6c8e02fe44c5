/* The few things that the layers below tool/host need from the system. tool/host implements them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Makes the standard streams binary, and the console take UTF-8 and colours. Call it first. */
void tp_system_init(void);

/* Otherwise it is Windows. For messages, and for refusing what needs Linux. */
bool tp_system_is_linux(void);

/* Who may inspect every process, to follow "Run as". */
static inline const char *tp_superuser(void)
{
    return tp_system_is_linux() ? "root" : "administrator";
}

uint32_t tp_processor_count(void);
/* A clock for what a short piece of work costs this thread: its CPU time, or where that moves only
 * in coarse steps, elapsed time. */
int64_t tp_thread_work_ns(void);

bool tp_terminal_is(FILE *stream);
/* Whether `stream` is a terminal that we may draw on: not while we are a background job. */
bool tp_terminal_is_ours(FILE *stream);
/* False if `stream` is no terminal. A terminal that does not know its size gives zeros. */
bool tp_terminal_size(FILE *stream, size_t *columns, size_t *rows);

/* The local time zone's seconds east of UTC, at that time. */
int32_t tp_utc_offset_s(int64_t unix_s);

/* Asks for large pages under a big array that is read at random. */
void tp_memory_prefer_large_pages(void *memory, size_t bytes);
