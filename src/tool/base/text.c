#include "tool/base/text.h"

#include "common/utf.h"
#include "tool/base/memory.h"
#include "tool/base/system.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    DEFAULT_COLUMNS = 80,
    LONGEST_WORD = 63
};

static bool is_control(uint32_t character)
{
    static const struct {
        uint32_t first, last;
    } CONTROLS[] = {
        {0x00, 0x1F},     /* C0 */
        {0x7F, 0x9F},     /* delete and C1 */
        {0x2028, 0x202E}, /* line separators and direction overrides */
        {0x2066, 0x2069}, /* direction isolates */
    };
    for (size_t i = 0; i < TP_COUNT_OF(CONTROLS) && character >= CONTROLS[i].first; i++)
        if (character <= CONTROLS[i].last)
            return true;
    return false;
}

static tp_cursor characters_of(const char *text)
{
    return tp_cursor_over(text, strlen(text));
}

void tp_text_terminal(tp_buffer *out, const char *text)
{
    for (tp_cursor rest = characters_of(text); tp_cursor_left(&rest) > 0;) {
        uint32_t character = tp_utf8_next(&rest);
        if (!is_control(character)) {
            tp_utf8_put(out, character);
            continue;
        }
        char escape[sizeof "\\uFFFFFFFF"];
        snprintf(escape, sizeof escape, character > UINT8_MAX ? "\\u%04x" : "\\x%02x", character);
        tp_buffer_text(out, character == '\n' ? "\\n" : escape);
    }
}

/* Not wcwidth, which depends on the locale and which Windows lacks. These are whole blocks of
 * Unicode, so a few rare characters are off by a column. */
static size_t columns_of(uint32_t character)
{
    static const struct {
        uint32_t first, last;
        size_t columns;
    } BLOCKS[] = {
        {0x0300, 0x036F, 0},   /* combining accents */
        {0x1100, 0x115F, 2},   /* Hangul initials */
        {0x1160, 0x11FF, 0},   /* the rest of a Hangul syllable */
        {0x200B, 0x200F, 0},   /* joiners and direction marks */
        {0x2E80, 0x3098, 2},   /* CJK radicals and punctuation, hiragana */
        {0x3099, 0x309A, 0},   /* combining voicing marks */
        {0x309B, 0xA4CF, 2},   /* katakana, ideographs, Yi */
        {0xAC00, 0xD7A3, 2},   /* Hangul syllables */
        {0xF900, 0xFAFF, 2},   /* compatibility ideographs */
        {0xFE00, 0xFE0F, 0},   /* variation selectors */
        {0xFE30, 0xFE6F, 2},   /* CJK compatibility forms */
        {0xFF01, 0xFF60, 2},   /* full-width forms */
        {0xFFE0, 0xFFE6, 2},   /* full-width signs */
        {0x1F300, 0x1F6FF, 2}, /* emoji */
        {0x1F900, 0x1FAFF, 2}, /* more emoji */
        {0x20000, 0x3FFFD, 2}, /* more ideographs */
    };
    for (size_t i = 0; i < TP_COUNT_OF(BLOCKS) && character >= BLOCKS[i].first; i++)
        if (character <= BLOCKS[i].last)
            return BLOCKS[i].columns;
    return 1;
}

size_t tp_text_width(const char *text)
{
    size_t width = 0;
    for (tp_cursor rest = characters_of(text); tp_cursor_left(&rest) > 0;)
        width += columns_of(tp_utf8_next(&rest));
    return width;
}

void tp_text_fit(tp_buffer *out, const char *text, size_t columns)
{
    tp_buffer safe = {0};
    tp_text_terminal(&safe, text);
    size_t width = tp_text_width(tp_buffer_cstring(&safe));
    /* The end of a name says more than its start, so it keeps the larger part. */
    size_t head = width > columns ? columns / 3 : width;
    size_t tail_start = width > columns ? width - (columns - head) + 1 : width;
    bool has_ellipsis = false;
    tp_cursor rest = tp_buffer_cursor(&safe);
    for (size_t column = 0; tp_cursor_left(&rest) > 0 && columns > 0;) {
        uint32_t character = tp_utf8_next(&rest);
        size_t end = column + columns_of(character);
        if (end <= head || column >= tail_start) {
            tp_utf8_put(out, character);
        } else if (!has_ellipsis) {
            tp_buffer_text(out, "…");
            has_ellipsis = true;
        }
        column = end;
    }
    tp_buffer_free(&safe);
}

static bool skip_mark(tp_cursor *bytes, const char *mark)
{
    size_t size = strlen(mark);
    bool has_mark = tp_cursor_left(bytes) >= size && memcmp(bytes->at, mark, size) == 0;
    if (has_mark)
        tp_cursor_skip(bytes, size);
    return has_mark;
}

void tp_text_decode(tp_buffer *out, tp_cursor bytes)
{
    bool is_big_endian = skip_mark(&bytes, "\xFE\xFF");
    if (!is_big_endian && !skip_mark(&bytes, "\xFF\xFE")) {
        (void)skip_mark(&bytes, "\xEF\xBB\xBF");
        tp_buffer_put(out, bytes.at, tp_cursor_left(&bytes));
        return;
    }
    size_t units = tp_cursor_left(&bytes) / sizeof(uint16_t);
    uint8_t *little_endian = tp_alloc(units, sizeof(uint16_t));
    for (size_t i = 0; i < units * sizeof(uint16_t); i++)
        little_endian[i] = bytes.at[i ^ is_big_endian];
    tp_utf16_to_utf8(out, (tp_utf16){little_endian, units});
    free(little_endian);
}

void tp_text_print(FILE *out, const char *text)
{
    tp_buffer safe = {0};
    tp_text_terminal(&safe, text);
    fputs(tp_buffer_cstring(&safe), out);
    tp_buffer_free(&safe);
}

static bool is_formula(const char *text)
{
    if (text[0] == '\t' || text[0] == '\r')
        return true;
    text += strspn(text, " \n");
    if (text[0] == '\0' || !strchr("=+-@", text[0]))
        return false;
    char *end = NULL;
    (void)strtod(text, &end);
    bool is_negative_number = text[0] == '-' && isdigit((unsigned char)text[1]) && *end == '\0';
    return !is_negative_number;
}

void tp_text_csv(tp_buffer *out, const char *text)
{
    bool quoted = strpbrk(text, ",\t\"\r\n") != NULL;
    /* Some spreadsheets split on semicolons, which would start a new cell. */
    for (const char *at = text; !quoted && (at = strchr(at, ';')) != NULL;)
        quoted = is_formula(++at);
    if (quoted)
        tp_buffer_u8(out, '"');
    if (is_formula(text))
        tp_buffer_u8(out, '\'');
    for (tp_cursor rest = characters_of(text); tp_cursor_left(&rest) > 0;) {
        uint32_t character = tp_utf8_next(&rest);
        if (character == '"')
            tp_buffer_u8(out, '"');
        tp_utf8_put(out, character);
    }
    if (quoted)
        tp_buffer_u8(out, '"');
}

bool tp_text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool tp_text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static bool same_in_path(char wanted, char found)
{
    return wanted == '?' ? found == '/' || found == '\\' : wanted == found;
}

/* Not fnmatch: the brackets of generic and array types must stand for themselves. */
static inline bool matches_whole(const char *text, const char *pattern, bool (*same)(char, char))
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (same(*pattern, *text)) {
            pattern++;
            text++;
        } else if (after_star) {
            do
                retry++;
            while (*retry && !same(*after_star, *retry));
            pattern = after_star;
            text = retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool tp_text_matches(const char *text, const char *pattern)
{
    return strchr(pattern, '*') ? matches_whole(text, pattern, same_letter)
                                : strcasestr(text, pattern) != NULL;
}

bool tp_text_matches_path(const char *text, const char *pattern)
{
    return matches_whole(text, pattern, same_in_path);
}

size_t tp_text_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD);
    size_t columns = strnlen(b, LONGEST_WORD);
    uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0) {
                best = TP_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = TP_MIN(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = TP_MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[rows][columns];
}

const char *tp_style_code(FILE *out, tp_style style)
{
    static const char *const CODES[] = {
        [TP_STYLE_PLAIN] = "\033[0m", [TP_STYLE_BOLD] = "\033[1m",    [TP_STYLE_DIM] = "\033[2m",
        [TP_STYLE_RED] = "\033[31m",  [TP_STYLE_YELLOW] = "\033[33m", [TP_STYLE_GREEN] = "\033[32m",
        [TP_STYLE_CYAN] = "\033[36m",
    };
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if ((no_colour && *no_colour) || (terminal && strcmp(terminal, "dumb") == 0))
        return "";
    return tp_terminal_is(out) ? CODES[style] : "";
}

size_t tp_terminal_columns(FILE *out)
{
    size_t columns;
    size_t rows;
    if (!tp_terminal_size(out, &columns, &rows))
        return SIZE_MAX;
    return columns ? columns : DEFAULT_COLUMNS;
}
