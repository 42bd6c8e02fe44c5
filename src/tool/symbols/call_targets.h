/* What the instructions of a method call or allocate, followed into other assemblies. */
#pragma once

#include "tool/symbols/images.h"

/* The assemblies of one process. */
typedef struct tp_assemblies {
    tp_images *images;
    const tp_code_map *code;
    uint32_t pid;
} tp_assemblies;

typedef struct tp_method_ref {
    tp_binary *binary; /* NULL if its assembly is not at hand */
    uint32_t token;    /* a MethodDef */
} tp_method_ref;

/* Names are interned in the images, and have no type arguments. */
typedef struct tp_target_names {
    const char *function; /* "Shop.Box`1.Put" */
    const char *method;   /* "Put", without the interface of an explicit implementation */
    const char *type;     /* "Box`1"; "" for a type variable */
} tp_target_names;

typedef struct tp_call_target {
    tp_target_names names; /* of a type's token, only `type` */
    tp_method_ref method;
} tp_call_target;

/* What the token of an instruction means. It lasts as long as the images. */
const tp_call_target *tp_call_target_of(const tp_assemblies *assemblies, tp_binary *binary,
                                        uint32_t token);

/* The same names from the runtime's spelling of a function. */
tp_target_names tp_names_of_function(tp_images *images, const char *function);
/* The `type` of an allocated type's name, or of its elements if it is an array. */
const char *tp_name_of_type(tp_images *images, const char *type, bool *is_array);

/* The binary of the assembly that a process has under that name; NULL if it is not at hand. */
tp_binary *tp_assemblies_find(const tp_assemblies *assemblies, const char *name);

/* From the names of the functions of which a binary's code makes delegates to a tp_call_target. */
const tp_map *tp_delegate_targets(const tp_assemblies *assemblies, tp_binary *binary);

/* The first method with that name of a type that is spelled "Shop.Cart+Line", or 0. */
uint32_t tp_binary_find_method(tp_binary *binary, const char *type, const char *method);
