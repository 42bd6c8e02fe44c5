/* What a program that writes for weeks needs from the disk. Functions that return an int give 0 or
 * an errno value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* What we may still write to the file system of `path`; UINT64_MAX if that is unknown. */
uint64_t tp_disk_free_bytes(const char *path);

/* Flushes, and waits until the file would survive a power cut. */
int tp_file_sync(FILE *file);

/* Locks a file that is open for writing, until it is closed or we die. Others can still read it.
 * EAGAIN if somebody else has the lock. */
int tp_file_lock(FILE *file);
bool tp_file_is_locked(const char *path);
