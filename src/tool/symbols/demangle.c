#include "tool/symbols/demangle.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"

#include <ctype.h>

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

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool starts_operator(const char *text, const char *at)
{
    return tp_text_starts_with(at, "operator") && !is_word_character(at[strlen("operator")]) &&
           (at == text || !is_word_character(at[-1]));
}

/* A function template's name follows its return type: a space outside all brackets. The name of an
 * operator, or of something local to a const method, may hold such spaces too. */
static size_t return_type_length(const char *text, size_t length)
{
    if (length == 0 || text[length - 1] != '>')
        return 0;
    const char *name = text;
    int brackets = 0;
    int angles = 0; /* outside other brackets, where they may be part of an expression */
    for (const char *at = text; at < text + length; at++) {
        bool is_outermost = brackets == 0 && angles == 0;
        if (is_outermost && (starts_operator(text, at) || tp_text_starts_with(at, " const::")))
            break;
        if (is_outermost && *at == ' ')
            name = at + 1;
        brackets += (strchr("({[", *at) != NULL) - (strchr(")}]", *at) != NULL);
        if (brackets == 0)
            angles += (*at == '<') - (*at == '>');
    }
    return (size_t)(name - text);
}

char *tp_demangle(const char *symbol, size_t *parameters)
{
    bool is_cpp = tp_text_starts_with(symbol, "_Z") && strlen(symbol) <= MAX_MANGLED_BYTES;
    char *name = is_cpp ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    if (!name) {
        *parameters = strlen(symbol);
        return tp_strdup(symbol);
    }
    size_t skipped = return_type_length(name, parameters_at(name));
    *parameters = parameters_at(name) - skipped;
    return memmove(name, name + skipped, strlen(name + skipped) + 1);
}
