/* The symbols of a Native AOT program, such as "shop_Shop_Cart__Total". Its compiler turns every
 * dot and bracket into an underscore, so a name that had underscores of its own reads oddly. */
#pragma once

#include "common/buffer.h"

/* Whether only such a program has a symbol like this. */
bool tp_aot_is_telltale(const char *symbol);
/* Whether the symbol is of a method that has no source. */
bool tp_aot_is_generated(const char *symbol);

/* Zero it at first, and free the buffers. */
typedef struct tp_aot_name {
    tp_buffer name;     /* as the ordinary runtime would spell it, but without type arguments */
    tp_buffer assembly; /* empty if the symbol does not show it */
} tp_aot_name;

/* `program` is the file's name, which is its own assembly's. False if it is no managed method. */
bool tp_aot_demangle_method(const char *symbol, const char *program, tp_aot_name *out);
/* The same for a type's symbol, such as "_ZTV14shop_Shop_Cart". Type arguments are kept. */
bool tp_aot_demangle_type(const char *symbol, const char *program, tp_aot_name *out);

void tp_aot_name_free(tp_aot_name *name);
