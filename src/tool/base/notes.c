#include "tool/base/notes.h"

#include <stdarg.h>

void tp_notes_free(tp_notes *notes)
{
    TP_EACH (note, *notes)
        free(note->text);
    TP_VEC_FREE(*notes);
}

/* Takes `text`. */
static void add(tp_notes *notes, const char *key, tp_tone tone, char *text)
{
    TP_EACH (note, *notes) {
        if (strcmp(note->text, text) == 0) {
            free(text);
            return;
        }
    }
    TP_PUSH(*notes, (tp_note){key, tone, text});
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list values)
{
    va_list copy;
    va_copy(copy, values);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    size_t size = (size_t)TP_MAX(length, 0) + 1;
    char *text = tp_alloc(size, 1);
    vsnprintf(text, size, format, values);
    return text;
}

void tp_notes_warn(tp_notes *notes, const char *key, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(notes, key, TP_TONE_WARN, format_list(format, values));
    va_end(values);
}

void tp_notes_explain(tp_notes *notes, const char *key, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(notes, key, TP_TONE_QUIET, format_list(format, values));
    va_end(values);
}

void tp_notes_append(tp_notes *notes, const tp_notes *more)
{
    TP_EACH (note, *more)
        add(notes, note->key, note->tone, tp_strdup(note->text));
}

bool tp_notes_have(const tp_notes *notes, const char *key)
{
    TP_EACH (note, *notes)
        if (strcmp(note->key, key) == 0)
            return true;
    return false;
}

void tp_notes_json(const tp_notes *notes, tp_json *json, const char *key)
{
    tp_json_begin_array(json, key);
    TP_EACH (note, *notes) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "key", note->key);
        tp_json_bool(json, "warning", note->tone == TP_TONE_WARN);
        tp_json_string(json, "text", note->text);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}
