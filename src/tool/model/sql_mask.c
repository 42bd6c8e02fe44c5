#include "tool/model/sql_mask.h"

#include <ctype.h>

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

static const char *end_of_word(const char *at)
{
    while (is_word_character(*at))
        at++;
    return at;
}

static const char *end_of_text(const char *at)
{
    return at + strlen(at);
}

/* A backslash escapes a quote in MySQL and in PostgreSQL's E'...', and in no other string. */
static const char *end_of_quoted(const char *at)
{
    char quote = *at++;
    for (; *at; at++) {
        if (at[0] == '\\' && at[1] == quote)
            return end_of_text(at);
        if (at[0] == quote && at[1] != quote)
            return at + 1;
        at += at[0] == quote;
    }
    return at;
}

/* PostgreSQL's $tag$...$tag$. NULL for anything else, such as the parameter $1. */
static const char *end_of_dollar_string(const char *at)
{
    const char *tag_end = end_of_word(at + 1);
    if (*tag_end != '$' || isdigit((unsigned char)at[1]))
        return NULL;
    size_t length = (size_t)(tag_end + 1 - at);
    for (const char *next = tag_end + 1; (next = strchr(next, '$')); next++)
        if (strncmp(next, at, length) == 0)
            return next + length;
    return end_of_text(at);
}

/* NULL if no comment starts here. */
static const char *end_of_comment(const char *at)
{
    if (at[0] == '-' && at[1] == '-')
        return at + strcspn(at, "\n");
    if (at[0] != '/' || at[1] != '*')
        return NULL;
    size_t depth = 0;
    do {
        bool opens = at[0] == '/' && at[1] == '*';
        bool closes = at[0] == '*' && at[1] == '/';
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    } while (depth > 0 && *at);
    return at;
}

static const char *end_of_number(const char *at)
{
    while (is_word_character(*at) || *at == '.' ||
           ((*at == '-' || *at == '+') && tolower((unsigned char)at[-1]) == 'e'))
        at++;
    return at;
}

/* NULL if no value starts here. */
static const char *end_of_value(const char *at)
{
    if (isdigit((unsigned char)*at))
        return end_of_number(at);
    if (*at == '$')
        return end_of_dollar_string(at);
    if (*at == '\'')
        return end_of_quoted(at);
    /* These quote names, but in MySQL and SQLite also strings: keep only what looks like a name. */
    if (*at == '"' || *at == '`') {
        const char *word_end = end_of_word(at + 1);
        bool is_name = *word_end == *at && word_end[1] != *at && !isdigit((unsigned char)at[1]);
        return is_name ? NULL : end_of_quoted(at);
    }
    /* A quote after a word is a string with a prefix, or else one that we cannot follow. */
    const char *word_end = end_of_word(at);
    if (word_end == at || *word_end != '\'')
        return NULL;
    bool has_prefix = word_end == at + 1 && strchr("NnEeXxBb", *at);
    return has_prefix ? end_of_quoted(word_end) : end_of_text(at);
}

/* A name, a parameter or one character. */
static const char *end_of_token(const char *at)
{
    if (*at == '"' || *at == '`')
        return end_of_word(at + 1) + 1;
    if (*at == '$' || *at == '?')
        return end_of_word(at + 1);
    return is_word_character(*at) ? end_of_word(at) : at + 1;
}

/* Lists of any length become one `?`, so that their statements count as the same. */
static void put_mask(tp_buffer *out, size_t start)
{
    size_t end = out->size;
    end -= end > start && out->bytes[end - 1] == ' ';
    if (end >= start + 2 && memcmp(out->bytes + end - 2, "?,", 2) == 0)
        out->size = end - 1;
    else
        tp_buffer_u8(out, '?');
}

void tp_sql_mask(tp_buffer *out, const char *sql)
{
    size_t start = out->size;
    bool owes_space = false;
    for (const char *at = sql, *end; *at; at = end) {
        end = isspace((unsigned char)*at) ? at + 1 : end_of_comment(at);
        if (end) {
            owes_space = out->size > start;
            continue;
        }
        if (owes_space)
            tp_buffer_u8(out, ' ');
        owes_space = false;
        end = end_of_value(at);
        if (end) {
            put_mask(out, start);
        } else {
            end = end_of_token(at);
            tp_buffer_put(out, at, (size_t)(end - at));
        }
    }
}
