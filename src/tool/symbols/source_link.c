#include "tool/symbols/source_link.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>

enum {
    MAX_JSON_BYTES = 16 << 20
};

/* A key is a whole path, or a prefix that ends in a star. Case does not matter. */
static bool key_fits(const char *key, const char *path)
{
    return tp_text_ends_with(key, "*") ? strncasecmp(key, path, strlen(key) - 1) == 0
                                       : strcasecmp(key, path) == 0;
}

static void put_escaped(tp_buffer *url, const char *path)
{
    for (const char *at = path; *at; at++) {
        if (*at == '\\')
            tp_buffer_u8(url, '/');
        else if (isalnum((unsigned char)*at) || strchr("/-._~", *at))
            tp_buffer_u8(url, (uint8_t)*at);
        else
            tp_buffer_printf(url, "%%%02X", (unsigned char)*at);
    }
}

static char *fill_in(const char *key, const char *pattern, const char *path)
{
    const char *star = strchr(pattern, '*');
    if (!tp_text_ends_with(key, "*"))
        return star ? NULL : tp_strdup(pattern);
    if (!star)
        return NULL;
    tp_buffer rest = {0};
    put_escaped(&rest, path + strlen(key) - 1);
    char *url =
        tp_format("%.*s%s%s", (int)(star - pattern), pattern, tp_buffer_cstring(&rest), star + 1);
    tp_buffer_free(&rest);
    return url;
}

char *tp_source_link_url(tp_cursor json, const char *path)
{
    if (tp_cursor_left(&json) > MAX_JSON_BYTES)
        return NULL;
    tp_buffer text = {0};
    tp_text_decode(&text, json);
    json_t *root = json_loads(tp_buffer_cstring(&text), 0, NULL);
    json_t *documents = json_object_get(root, "documents");
    const char *best = NULL;
    for (void *entry = json_object_iter(documents); entry;
         entry = json_object_iter_next(documents, entry)) {
        const char *key = json_object_iter_key(entry);
        if (key_fits(key, path) && (!best || strlen(key) > strlen(best)))
            best = key;
    }
    const char *pattern = best ? json_string_value(json_object_get(documents, best)) : NULL;
    bool is_web = pattern && (tp_text_starts_with(pattern, "https://") ||
                              tp_text_starts_with(pattern, "http://"));
    char *url = is_web ? fill_in(best, pattern, path) : NULL;
    json_decref(root);
    tp_buffer_free(&text);
    return url;
}
