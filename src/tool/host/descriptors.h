/* The limit on open files and connections. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* As far as it will go. A command that is launched afterwards inherits it. */
void tp_descriptors_raise_limit(void);

/* About how many more can be opened, beyond a reserve for brief uses. */
size_t tp_descriptors_spare(void);

static inline bool tp_descriptors_are_short(void)
{
    return tp_descriptors_spare() == 0;
}
