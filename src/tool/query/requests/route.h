/* Names that group alike requests and alike calls. */
#pragma once

#include "common/buffer.h"

typedef struct tp_route_facts {
    const char *method;
    const char *path;      /* as in the URL */
    const char *mvc_route; /* the action's template, or "" */
    const char *values;    /* "[id, 42],[page, 3]"; NULL if they were not recorded */
    uint32_t status;
} tp_route_facts;

/* Appends a route such as "GET /orders/{id}". No event holds a minimal API's template, so it is
 * rebuilt by putting the names of the route values back into the path. */
void tp_route_name(tp_buffer *out, const tp_route_facts *facts);

/* Appends the path, with "{id}" for each segment that is a number, a GUID or a hash. */
void tp_route_guess(tp_buffer *out, const char *path);

/* Appends a call such as "GET host/users/ada", with "{id}" for each segment in which the other
 * differs. False if they differ in method, host or number of segments. */
bool tp_route_merge(tp_buffer *out, const char *call, const char *other);
