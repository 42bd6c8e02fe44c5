/* The POSIX and GNU functions that our portable code uses and Windows lacks, or does differently.
 * The build for Windows includes this file at the top of every source. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* mingw-w64's printf follows C99, but GCC would check our formats against Microsoft's. */
#define format(kind, text, first) format(gnu_printf, text, first)

/* For libelf.h. */
typedef int uid_t;
typedef int gid_t;

#define putc_unlocked _putc_nolock
#define fputc_unlocked _putc_nolock
#define fputs_unlocked fputs
#define fwrite_unlocked fwrite

/* The prefix keeps the library's archive from defining a program's names. */
#define strndup tp_libc_strndup
#define strsep tp_libc_strsep
#define stpcpy tp_libc_stpcpy
#define strcasestr tp_libc_strcasestr
#define strverscmp tp_libc_strverscmp
#define memmem tp_libc_memmem
#define memrchr tp_libc_memrchr
#define reallocarray tp_libc_reallocarray
#define qsort tp_libc_qsort
#define gmtime_r tp_libc_gmtime_r
#define localtime_r tp_libc_localtime_r
#define timegm tp_libc_timegm
#define strftime(...) tp_libc_strftime(__VA_ARGS__)

char *strndup(const char *text, size_t most);
char *strsep(char **rest, const char *separators);
char *stpcpy(char *to, const char *from);
char *strcasestr(const char *text, const char *part);
int strverscmp(const char *a, const char *b);
void *memmem(const void *bytes, size_t size, const void *part, size_t part_size);
void *memrchr(const void *bytes, int value, size_t size);
void *reallocarray(void *items, size_t count, size_t item_bytes);

/* Stable, as glibc's is, so that rows that tie come in the same order on both systems. */
void qsort(void *items, size_t count, size_t item_bytes,
           int (*compare)(const void *, const void *));

/* Unlike Microsoft's, these two know the years before 1970 and after 3000. */
struct tm *gmtime_r(const time_t *seconds, struct tm *parts);
time_t timegm(struct tm *parts);
struct tm *localtime_r(const time_t *seconds, struct tm *parts);
/* Adds %F and %T. */
size_t strftime(char *out, size_t capacity, const char *layout, const struct tm *parts);
