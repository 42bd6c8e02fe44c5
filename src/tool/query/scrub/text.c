#include "tool/query/scrub/text.h"

#include "tool/base/text.h"
#include "tool/host/path.h"
#include "tool/model/payload.h"
#include "tool/symbols/checksum.h"

#include <ctype.h>
#include <uv.h>

enum {
    PLACEHOLDER_BYTES = 4,
    MAX_ROUTE_WORDS = 10000,
};

void tp_text_scrubber_init(tp_text_scrubber *scrubber)
{
    *scrubber = (tp_text_scrubber){0};
    if (uv_random(NULL, NULL, scrubber->key, sizeof scrubber->key, 0, NULL) != 0)
        abort(); /* with a key that can be guessed, so could the texts */
}

void tp_text_scrubber_free(tp_text_scrubber *scrubber)
{
    tp_intern_free(&scrubber->route_words);
}

static void put_placeholder(const tp_text_scrubber *scrubber, const char *text, size_t length,
                            tp_buffer *out)
{
    if (length == 0)
        return;
    const tp_cursor parts[] = {tp_cursor_over(scrubber->key, sizeof scrubber->key),
                               tp_cursor_over(text, length)};
    uint8_t hash[TP_SHA256_BYTES] = {0};
    (void)tp_checksum_compute(parts, TP_COUNT_OF(parts), hash, sizeof hash);
    tp_buffer_u8(out, '~');
    tp_hex_text(hash, PLACEHOLDER_BYTES, out);
}

void tp_scrub_whole(const tp_text_scrubber *scrubber, const char *text, tp_buffer *out)
{
    put_placeholder(scrubber, text, strlen(text), out);
}

static void put_segments(const tp_text_scrubber *scrubber, const char *path, const char *end,
                         tp_buffer *out)
{
    while (path < end) {
        const char *slash = memchr(path, '/', (size_t)(end - path));
        size_t length = (size_t)((slash ? slash : end) - path);
        uint32_t id;
        if (tp_intern_find(&scrubber->route_words, path, length, &id))
            tp_buffer_put(out, path, length);
        else
            put_placeholder(scrubber, path, length, out);
        tp_buffer_text(out, slash ? "/" : "");
        path += length + (slash != NULL);
    }
}

void tp_scrub_url_path(const tp_text_scrubber *scrubber, const char *path, tp_buffer *out)
{
    put_segments(scrubber, path, path + strcspn(path, "?#"), out);
}

typedef struct route_value {
    const char *name;
    const char *value; /* after the name and ", " */
    const char *end;
} route_value;

static bool is_word(const char *text, const char *end)
{
    for (const char *at = text; at < end; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-.", *at))
            return false;
    return end > text;
}

/* Takes "[name, value]" and the comma after it. */
static bool next_route_value(const char **rest, route_value *found)
{
    const char *comma = **rest == '[' ? strstr(*rest, ", ") : NULL;
    if (!comma || !is_word(*rest + 1, comma))
        return false;
    const char *end = strstr(comma, "],[");
    end = end ? end : strrchr(comma, ']');
    if (!end)
        return false;
    *found = (route_value){*rest + 1, comma + strlen(", "), end};
    *rest = end + (end[1] == ',' ? strlen("],") : strlen("]"));
    return true;
}

/* MVC takes these from the names of classes, methods and files. */
static bool names_code(const route_value *value)
{
    return tp_text_starts_with(value->name, "controller, ") ||
           tp_text_starts_with(value->name, "action, ");
}

void tp_scrub_route_values(const tp_text_scrubber *scrubber, const char *values, tp_buffer *out)
{
    route_value value;
    for (bool is_first = true; next_route_value(&values, &value); is_first = false) {
        tp_buffer_text(out, is_first ? "[" : ",[");
        tp_buffer_put(out, value.name, (size_t)(value.value - value.name));
        put_segments(scrubber, value.value, value.end, out);
        tp_buffer_u8(out, ']');
    }
}

void tp_scrub_tags(const tp_text_scrubber *scrubber, const char *tags, tp_buffer *out)
{
    while (*tags) {
        size_t length = strcspn(tags, ",");
        size_t key = strcspn(tags, "=,");
        size_t kept = key < length && is_word(tags, tags + key) ? key + 1 : 0;
        tp_buffer_put(out, tags, kept);
        put_placeholder(scrubber, tags + kept, length - kept, out);
        tp_buffer_text(out, tags[length] ? "," : "");
        tags += length + (tags[length] != '\0');
    }
}

/* Takes the next word of a command line, which may be in quotes. Free it. */
static char *take_word(const char **rest)
{
    const char *start = *rest + strspn(*rest, " ");
    bool is_quoted = *start == '"';
    start += is_quoted;
    size_t length = strcspn(start, is_quoted ? "\"" : " ");
    *rest = start + length + (start[length] != '\0');
    return tp_format("%.*s", (int)length, start);
}

void tp_scrub_command_line(const char *command_line, tp_buffer *out)
{
    char *program = take_word(&command_line);
    char *assembly = take_word(&command_line);
    tp_buffer_text(out, tp_path_base(program));
    if (tp_text_ends_with(assembly, ".dll"))
        tp_buffer_printf(out, " %s", tp_path_base(assembly));
    free(program);
    free(assembly);
}

static void learn_word(tp_text_scrubber *scrubber, const char *word, size_t length)
{
    if (is_word(word, word + length) && scrubber->route_words.entries.count < MAX_ROUTE_WORDS)
        tp_intern(&scrubber->route_words, word, length);
}

/* Replaces each whole segment that equals the value with slashes. */
static bool blank_value(char *path, const route_value *value)
{
    size_t length = (size_t)(value->end - value->value);
    bool is_found = false;
    for (char *at = path; length > 0 && (at = strchr(at, '/')); at++) {
        if (strncmp(at + 1, value->value, length) != 0 || !strchr("/", at[1 + length]))
            continue;
        memset(at + 1, '/', length);
        is_found = true;
    }
    return is_found;
}

void tp_text_scrubber_learn_route(tp_text_scrubber *scrubber, const char *path, const char *values)
{
    char *rest = tp_strdup(path);
    bool is_matched = *values != '\0';
    route_value value;
    while (is_matched && *values)
        is_matched =
            next_route_value(&values, &value) && (names_code(&value) || blank_value(rest, &value));
    if (is_matched)
        tp_text_scrubber_learn_template(scrubber, rest);
    free(rest);
}

void tp_text_scrubber_learn_template(tp_text_scrubber *scrubber, const char *template)
{
    while (*(template += strspn(template, "/"))) {
        size_t length = strcspn(template, "/");
        learn_word(scrubber, template, length);
        template += length;
    }
}
