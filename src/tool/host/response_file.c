#include "tool/host/response_file.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/host/text_file.h"

enum {
    MOST_FILE_BYTES = 1 << 20,
    /* A file may name others, and so itself. */
    MOST_FILES = 100
};

static const char SPACES[] = " \t\v\f";
static const char LINE_ENDS[] = "\r\n";

typedef struct response_expansion {
    tp_words *words;
    size_t files;
    bool is_in_command; /* what follows "--" belongs to the launched program */
} response_expansion;

void tp_words_free(tp_words *words)
{
    TP_EACH (word, *words)
        free(*word);
    TP_VEC_FREE(*words);
}

static bool split_line(const char *at, const char *end, tp_words *words)
{
    tp_buffer word = {0};
    bool quoted = false;
    while (at < end) {
        tp_buffer_clear(&word);
        for (; at < end && (quoted || !strchr(SPACES, *at)); at++) {
            if (*at == '"')
                quoted = !quoted;
            else
                tp_buffer_u8(&word, (uint8_t)*at);
        }
        TP_PUSH(*words, tp_strdup(tp_buffer_cstring(&word)));
        at += strspn(at, SPACES);
    }
    tp_buffer_free(&word);
    return !quoted;
}

size_t tp_response_split(const char *text, tp_words *words)
{
    for (size_t line = 1; *text; line++) {
        text += strspn(text, SPACES);
        const char *end = text + strcspn(text, LINE_ENDS);
        if (*text != '#' && !split_line(text, end, words))
            return line;
        text = end + (*end != '\0') + tp_text_starts_with(end, "\r\n");
    }
    return 0;
}

static bool read_words(const char *path, tp_words *words, tp_error *error)
{
    tp_buffer text = {0};
    bool ok = tp_file_read_text(path, MOST_FILE_BYTES, &text, error);
    size_t line = ok ? tp_response_split(tp_buffer_cstring(&text), words) : 0;
    if (line > 0)
        ok = tp_fail(error, TP_EXIT_USAGE, "%s: line %zu opens a quote and does not close it.",
                     path, line);
    tp_buffer_free(&text);
    return ok;
}

/* A file's own name may start with @, and so may the value of an option. */
static bool names_response_file(const response_expansion *self, const char *word)
{
    if (self->is_in_command || word[0] != '@' || !word[1] || tp_file_exists(word))
        return false;
    const tp_words *words = self->words;
    bool may_be_value = words->count > 0 && words->items[words->count - 1][0] == '-';
    return !may_be_value || tp_file_exists(word + 1);
}

static bool add_word(response_expansion *self, const char *word, tp_error *error)
{
    if (!names_response_file(self, word)) {
        self->is_in_command |= strcmp(word, "--") == 0;
        TP_PUSH(*self->words, tp_strdup(word));
        return true;
    }
    if (++self->files > MOST_FILES)
        return tp_fail(error, TP_EXIT_USAGE,
                       "%s: more than %d response files were named. Does one name itself?",
                       word + 1, MOST_FILES);
    tp_words inner = {0};
    bool ok = read_words(word + 1, &inner, error);
    TP_EACH (each, inner)
        ok = ok && add_word(self, *each, error);
    tp_words_free(&inner);
    return ok;
}

bool tp_response_expand(char **argv, tp_words *words, tp_error *error)
{
    response_expansion expansion = {.words = words};
    for (; *argv; argv++) {
        if (!add_word(&expansion, *argv, error)) {
            error->code = TP_EXIT_USAGE;
            return false;
        }
    }
    TP_PUSH(*words, NULL);
    return true;
}
