/* In place of elfutils' configure script, which knows no Windows. The tool gives libelf its files
 * in memory, so whatever would map or read a file by itself only has to fail. */
#pragma once

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define PACKAGE_VERSION ""
#define CHECK_UNDEFINED 0
#define DEBUGPRED 0
#define HAVE_DECL_MEMPCPY 1
#define HAVE_GCC_STRUCT 1
#define HAVE_STDATOMIC_H 1
#define HAVE_ERROR_H 1

#define bswap_16 __builtin_bswap16
#define bswap_32 __builtin_bswap32
#define bswap_64 __builtin_bswap64
#define htobe64 bswap_64
#define be64toh bswap_64
#define dgettext(domain, text) (text)

typedef int uid_t;
typedef int gid_t;

static inline int any_key(const void *a, const void *b)
{
    return 0;
}

static inline void tdestroy(void *root, void (*release)(void *))
{
    while (root) {
        void *key = *(void **)root;
        tdelete(key, &root, any_key);
        release(key);
    }
}

#define error(status, ...) exit(status) /* libdw calls it only without memory */
#define MAP_FAILED ((void *)-1)
#define mmap(...) MAP_FAILED
#define munmap(...) (-1)
#define pread(...) (errno = ENOSYS, -1)
#define pwrite(...) (errno = ENOSYS, -1)
#define fcntl(...) (-1)
#define realpath(...) NULL
#define sysconf(name) 4096
#define rawmemchr(text, zero) ((char *)(text) + strlen((const char *)(text)))

/* The tool supplies these. */
#define memrchr tp_libc_memrchr
#define stpcpy tp_libc_stpcpy
#define strndup tp_libc_strndup
void *memrchr(const void *bytes, int value, size_t size);
char *stpcpy(char *to, const char *from);
char *strndup(const char *text, size_t most);

#include <eu-config.h>
