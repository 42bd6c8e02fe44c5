/* Streaming JSON output. Start from `tp_json json = {.out = file}`.
 * Every value takes a key, which is NULL inside an array and at the top. A newline follows each
 * top-level value. `<` is escaped, so the output may stand inside an HTML script element. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct tp_json {
    FILE *out;
    uint32_t depth;
    bool needs_comma;
} tp_json;

void tp_json_begin_object(tp_json *json, const char *key);
void tp_json_end_object(tp_json *json);
void tp_json_begin_array(tp_json *json, const char *key);
void tp_json_end_array(tp_json *json);

/* NULL becomes null. */
void tp_json_string(tp_json *json, const char *key, const char *text);
void tp_json_string_sized(tp_json *json, const char *key, const char *text, size_t size);
void tp_json_int(tp_json *json, const char *key, int64_t value);
void tp_json_uint(tp_json *json, const char *key, uint64_t value);
/* Enough digits to read back the same. NaN and the infinities become null. */
void tp_json_number(tp_json *json, const char *key, double value);
void tp_json_bool(tp_json *json, const char *key, bool value);
/* A value that is already JSON. */
void tp_json_raw(tp_json *json, const char *key, const char *value);
