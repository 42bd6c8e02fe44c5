/* Writes a small .NET assembly: global methods, and references to the members of others.
 * Equal rows and heap entries are kept once, so equal references have equal tokens. */
#pragma once

#include "tool/base/intern.h"
#include "tool/symbols/metadata.h"

typedef struct tp_image_heap {
    tp_intern_table entries;
    TP_VEC(uint32_t) offsets; /* by id */
    tp_buffer bytes;
} tp_image_heap;

/* A zeroed one is empty. */
typedef struct tp_image {
    tp_intern_table rows[TP_MD_METHOD_SPEC + 1];
    tp_image_heap strings;
    tp_image_heap user_strings;
    tp_image_heap blobs;
    tp_buffer bodies;
} tp_image;

void tp_image_free(tp_image *image);

/* Each returns a token. Assemblies are named without a version, so that any will do. */
uint32_t tp_image_assembly(tp_image *image, const char *name);
/* `scope` is an assembly, or the type around a nested one. */
uint32_t tp_image_type(tp_image *image, uint32_t scope, const char *space, const char *name);
uint32_t tp_image_type_spec(tp_image *image, tp_cursor signature);
uint32_t tp_image_member(tp_image *image, uint32_t type, const char *name, tp_cursor signature);
uint32_t tp_image_method_spec(tp_image *image, uint32_t member, tp_cursor signature);
uint32_t tp_image_string(tp_image *image, const char *text);
uint32_t tp_image_global_method(tp_image *image, const char *name, tp_cursor code);

/* Fills an empty `out` with the PE file of an assembly called `name`. Call it once. */
void tp_image_finish(tp_image *image, const char *name, tp_buffer *out);
