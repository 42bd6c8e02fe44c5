/* A zip file of one member. */
#pragma once

#include "common/cursor.h"

#include <stdio.h>

/* `out` must be seekable, and stays open. */
bool tp_zip_write(FILE *out, const char *member, tp_cursor contents);
