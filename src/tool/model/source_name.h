/* Functions as their author would name them, which is how they are shown and typed. */
#pragma once

#include "common/buffer.h"

/* The method in whose source a function is written. The compiler keeps its name in brackets:
 * "Cart+<Total>d__4.MoveNext", "Cart+<>c.<Total>b__0" and "Cart.<Total>g__Add|0" are all in
 * "Cart.Total". Type arguments are dropped. The result is `function`, or lies in `scratch`. */
const char *tp_source_name(const char *function, tp_buffer *scratch);

/* The name to show for a function that a compiler named. Those three are "Cart.Total",
 * "Cart.Total.lambda#1" and "Cart.Total.Add". The result is `function`, or lies in `scratch`. */
const char *tp_written_name(const char *function, tp_buffer *scratch);

/* Whether `name` is the function's or its source's, less any of the leading namespaces and types.
 * Ignores case. */
bool tp_function_is_called(const char *function, const char *name);

/* tp_text_matches, on the function's name or its source's. */
bool tp_function_matches(const char *function, const char *pattern);
