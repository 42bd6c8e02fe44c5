/* Members of a Jansson object, with a neutral value for one that is missing or of another type. */
#pragma once

#include <jansson.h>

static inline const char *tp_json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double tp_json_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}
