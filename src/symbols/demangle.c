#include "symbols/demangle.h"

#include "base/memory.h"
#include "base/text.h"

/* From the C++ runtime. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

enum {
    /* The demangler recurses on the stack, once for each level of nesting. */
    MAX_MANGLED_BYTES = 2048
};

/* At the match of the last parenthesis. */
static size_t parameters_at(const char *name)
{
    const char *last = strrchr(name, ')');
    int depth = 0;
    for (size_t i = last ? (size_t)(last - name) : 0; i > 0; i--) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (depth == 0)
            return i;
    }
    return strlen(name);
}

char *tp_demangle(const char *symbol, size_t *parameters)
{
    bool is_cpp = tp_text_starts_with(symbol, "_Z") && strlen(symbol) <= MAX_MANGLED_BYTES;
    char *name = is_cpp ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    *parameters = name ? parameters_at(name) : strlen(symbol);
    return name ? name : tp_strdup(symbol);
}
