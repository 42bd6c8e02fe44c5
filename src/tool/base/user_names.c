#include "tool/base/user_names.h"

#include <ctype.h>

typedef struct unit_text {
    uint8_t *bytes;
    size_t units;
    size_t unit_bytes;
} unit_text;

/* Anything beyond ASCII reads as a letter, and either slash as "/". */
static int character_at(const unit_text *text, size_t index)
{
    if (index >= text->units)
        return '\0';
    const uint8_t *unit = text->bytes + index * text->unit_bytes;
    if (unit[0] > INT8_MAX || (text->unit_bytes > 1 && unit[1] != 0))
        return 'x';
    return unit[0] == '\\' ? '/' : tolower(unit[0]);
}

/* Where the user's name starts, if a folder of homes stands at `index`; else 0. */
static size_t after_home_folder(const unit_text *text, size_t index)
{
    static const char *const FOLDERS[] = {"/home/", "/users/", "/documents and settings/"};
    for (size_t i = 0; i < TP_COUNT_OF(FOLDERS); i++) {
        size_t same = 0;
        while (FOLDERS[i][same] && character_at(text, index + same) == FOLDERS[i][same])
            same++;
        if (!FOLDERS[i][same])
            return index + same;
    }
    return 0;
}

bool tp_hide_user_names(uint8_t *bytes, size_t size, size_t unit_bytes)
{
    unit_text text = {bytes, size / unit_bytes, unit_bytes};
    bool is_changed = false;
    for (size_t index = 0; index < text.units; index++) {
        size_t at = character_at(&text, index) == '/' ? after_home_folder(&text, index) : 0;
        while (at && character_at(&text, at) == '/') /* as JSON doubles a backslash */
            at++;
        for (; at && !strchr("/\"", character_at(&text, at)); at++) {
            memset(bytes + at * unit_bytes, 0, unit_bytes);
            bytes[at * unit_bytes] = 'x';
            is_changed = true;
        }
    }
    return is_changed;
}
