#include "tool/base/memory.h"

#include "tool/base/error.h"
#include "tool/base/log.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    FIRST_CAPACITY = 8
};

void tp_out_of_memory(void)
{
    tp_log_error("out of memory. Raise the memory limit, or work on a part of the input "
                 "(--from, --to, --thread).");
    exit(TP_EXIT_FAILED);
}

static void *checked(void *memory)
{
    if (!memory)
        tp_out_of_memory();
    return memory;
}

void *tp_alloc(size_t count, size_t item_bytes)
{
    return checked(calloc(TP_MAX(count, 1), TP_MAX(item_bytes, 1)));
}

void *tp_realloc(void *items, size_t count, size_t item_bytes)
{
    return checked(reallocarray(items, TP_MAX(count, 1), TP_MAX(item_bytes, 1)));
}

char *tp_strdup(const char *text)
{
    return checked(strdup(text));
}

char *tp_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void tp_buffer_printf(tp_buffer *buffer, const char *format, ...)
{
    for (size_t needed = 1;;) {
        if (!tp_buffer_reserve(buffer, needed))
            tp_out_of_memory();
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf((char *)buffer->bytes + buffer->size, room, format, arguments);
        va_end(arguments);
        needed = (size_t)TP_MAX(length, 0) + 1;
        if (needed <= room) {
            buffer->size += needed - 1;
            return;
        }
    }
}

void *tp_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    *capacity = TP_MAX(needed, *capacity + *capacity / 2 + FIRST_CAPACITY);
    return tp_realloc(items, *capacity, item_bytes);
}
