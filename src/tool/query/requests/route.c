#include "tool/query/requests/route.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MAX_VALUES = 16,
    MAX_PATH_BYTES = 1024,
    SHORTEST_HASH = 16,
    STATUS_NOT_FOUND = 404,
};

typedef struct route_parameter {
    const char *name;
    size_t name_length;
    const char *text;
    size_t length;
    const char *found; /* in the path, or NULL */
} route_parameter;

typedef struct route_values {
    route_parameter items[MAX_VALUES];
    size_t count;
} route_values;

static bool is_id(const char *segment, size_t length)
{
    size_t digits = strspn(segment, "0123456789");
    return (length > 0 && digits >= length) ||
           (length >= SHORTEST_HASH && strspn(segment, "0123456789abcdefABCDEF-") >= length);
}

void tp_route_guess(tp_buffer *out, const char *path)
{
    while (*path) {
        size_t length = *path == '/' ? 1 : strcspn(path, "/");
        if (is_id(path, length))
            tp_buffer_text(out, "{id}");
        else
            tp_buffer_put(out, path, length);
        path += length;
    }
}

bool tp_route_merge(tp_buffer *out, const char *call, const char *other)
{
    for (bool is_host = true;; is_host = false) {
        size_t length = strcspn(call, "/");
        size_t other_length = strcspn(other, "/");
        bool is_same = length == other_length && memcmp(call, other, length) == 0;
        if ((is_host && !is_same) || call[length] != other[other_length])
            return false;
        if (is_same)
            tp_buffer_put(out, call, length);
        else
            tp_buffer_text(out, "{id}");
        if (!call[length])
            return true;
        tp_buffer_u8(out, '/');
        call += length + 1;
        other += other_length + 1;
    }
}

/* In MVC and Razor Pages these choose the handler, so they are part of the route. A Razor page's
 * own name begins with a slash, and is not found in the path. */
static bool names_handler(const route_parameter *value, const char *all_values)
{
    static const char *const NAMES[] = {"controller", "action", "area"};
    for (size_t i = 0; i < TP_COUNT_OF(NAMES); i++)
        if (strlen(NAMES[i]) == value->name_length &&
            memcmp(NAMES[i], value->name, value->name_length) == 0)
            return strstr(all_values, "[controller, ") || strstr(all_values, "[page, /");
    return false;
}

static void parse_values(route_values *values, const char *text)
{
    for (const char *at = text; *at == '[' && values->count < MAX_VALUES;) {
        const char *next = strstr(at, "],[");
        const char *end = next ? next : at + strlen(at) - 1;
        const char *comma = strstr(at, ", ");
        if (comma && comma + 2 < end) {
            route_parameter value = {at + 1, (size_t)(comma - at - 1), comma + 2,
                                     (size_t)(end - comma - 2), NULL};
            if (!names_handler(&value, text))
                values->items[values->count++] = value;
        }
        at = next ? next + 2 : "";
    }
}

/* As routing sees it: a slash stays encoded. */
static void decode_path(char *out, const char *path)
{
    for (char *end = out + MAX_PATH_BYTES - 1; *path && out < end; out++) {
        bool is_escape =
            *path == '%' && isxdigit((unsigned char)path[1]) && isxdigit((unsigned char)path[2]);
        char decoded = is_escape ? (char)strtoul((char[]){path[1], path[2], 0}, NULL, 16) : 0;
        is_escape = decoded != 0 && decoded != '/';
        *out = is_escape ? decoded : *path;
        path += is_escape ? 3 : 1;
    }
    *out = '\0';
}

static bool is_taken(const route_values *values, const char *at, size_t length)
{
    for (const route_parameter *other = values->items; other < values->items + values->count;
         other++)
        if (other->found && at < other->found + other->length && other->found < at + length)
            return true;
    return false;
}

static bool is_edge(char character, bool whole_segments)
{
    return whole_segments ? character == '/' || !character : !isalnum((unsigned char)character);
}

/* From the right, since a path's literal segments tend to come first. Routing lists whole segments
 * from the left, and the parts of one segment from the right. */
static void find_values(route_values *values, const char *path, bool whole_segments)
{
    size_t path_length = strlen(path);
    for (size_t i = 0; i < values->count; i++) {
        route_parameter *value = &values->items[whole_segments ? values->count - 1 - i : i];
        for (size_t end = path_length; !value->found && end > value->length; end--) {
            const char *at = path + end - value->length;
            if (is_edge(at[-1], whole_segments) && is_edge(path[end], whole_segments) &&
                memcmp(at, value->text, value->length) == 0 && !is_taken(values, at, value->length))
                value->found = at;
        }
    }
}

/* Routing ignores a slash at the end. */
static void rebuild_template(tp_buffer *out, const tp_route_facts *facts)
{
    char path[MAX_PATH_BYTES];
    route_values values;
    values.count = 0;
    decode_path(path, facts->path);
    parse_values(&values, facts->values);
    find_values(&values, path, true);
    find_values(&values, path, false);
    for (const char *at = path; *at && (at == path || strcmp(at, "/") != 0);) {
        const route_parameter *value = values.items;
        while (value < values.items + values.count && value->found != at)
            value++;
        if (value == values.items + values.count) {
            tp_buffer_u8(out, (uint8_t)*at++);
            continue;
        }
        tp_buffer_u8(out, '{');
        tp_buffer_put(out, value->name, value->name_length);
        tp_buffer_u8(out, '}');
        at += value->length;
    }
}

void tp_route_name(tp_buffer *out, const tp_route_facts *facts)
{
    tp_buffer_text(out, facts->method);
    tp_buffer_u8(out, ' ');
    if (*facts->mvc_route) {
        tp_buffer_text(out, *facts->mvc_route == '/' ? "" : "/");
        tp_buffer_text(out, facts->mvc_route);
    } else if (!facts->values) {
        tp_route_guess(out, facts->path);
    } else if (!*facts->values && facts->status == STATUS_NOT_FOUND) {
        tp_buffer_text(out, "(not found)");
    } else {
        rebuild_template(out, facts);
    }
}
