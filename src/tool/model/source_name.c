#include "tool/model/source_name.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"

#include <string.h>
#include <strings.h>

/* Copies the name, less type arguments, up to its first part that the compiler made. Returns that
 * part, or NULL. */
static const char *copy_written_part(const char *function, tp_buffer *out)
{
    int depth = 0;
    for (const char *at = function; *at; at++) {
        if (*at == '`')
            at += strspn(at + 1, "0123456789");
        else if (*at == '[' || *at == ']')
            depth += *at == '[' ? 1 : -1;
        else if (depth == 0 && strchr("+.", *at) && at[1] == '<')
            return at + 1;
        else if (depth == 0)
            tp_buffer_u8(out, *at == '+' ? '.' : (uint8_t)*at);
    }
    return NULL;
}

const char *tp_source_name(const char *function, tp_buffer *scratch)
{
    if (!strpbrk(function, "`+<["))
        return function;
    tp_buffer_clear(scratch);
    const char *made = copy_written_part(function, scratch);
    for (const char *at = made; at; at = strchr(at + 1, '<')) {
        size_t length = strcspn(at + 1, "<>");
        if (length > 0) {
            tp_buffer_printf(scratch, ".%.*s", (int)length, at + 1);
            return tp_buffer_cstring(scratch);
        }
    }
    /* Such as "Cart+<>c..cctor", which is written in no method. */
    return made ? function : tp_buffer_cstring(scratch);
}

static bool either_fits(const char *function, const char *typed,
                        bool (*fits)(const char *name, const char *typed))
{
    if (fits(function, typed))
        return true;
    tp_buffer scratch = {0};
    const char *source = tp_source_name(function, &scratch);
    bool fit = source != function && fits(source, typed);
    tp_buffer_free(&scratch);
    return fit;
}

static bool ends_in_whole_parts(const char *name, const char *typed)
{
    size_t length = strlen(name);
    if (length < strlen(typed))
        return false;
    const char *tail = name + length - strlen(typed);
    return strcasecmp(tail, typed) == 0 && (tail == name || strchr(".+:", tail[-1]));
}

bool tp_function_is_called(const char *function, const char *name)
{
    return either_fits(function, name, ends_in_whole_parts);
}

bool tp_function_matches(const char *function, const char *pattern)
{
    return either_fits(function, pattern, tp_text_matches);
}
