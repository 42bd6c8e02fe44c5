/* Users' names, as paths of any system give them away. */
#pragma once

#include "common/cursor.h"

/* Overwrites the user's name in each home folder that the text mentions, in place. A character has
 * `unit_bytes`: 1 for UTF-8, 2 for UTF-16. Returns whether there was one. */
bool tp_hide_user_names(uint8_t *bytes, size_t size, size_t unit_bytes);
