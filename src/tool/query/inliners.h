/* Where the time of a method went, when the JIT inlined it. */
#pragma once

#include "tool/symbols/lines.h"

/* `frames` marks those of the functions that a user means by `name`. Marks also the frames of other
 * functions whose lines may hold their time, and says so in a note of the profile. */
void tp_choose_inliners(tp_profile *profile, tp_lines *lines, const char *name, bool *frames);
