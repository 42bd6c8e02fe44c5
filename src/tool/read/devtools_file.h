/* The two JSON files of a browser's DevTools: a .cpuprofile, and a trace from the Performance
 * panel. Of a trace, only V8's samples are read. */
#pragma once

#include "common/buffer.h"

enum {
    TP_DEVTOOLS_LIMIT_BYTES = 1 << 30
};

/* Whether a file that starts with these bytes, of which there is at least one, could be JSON. No
 * NetTrace or .gcdump has a first byte that could. */
bool tp_devtools_may_start(tp_cursor start);

/* Appends the samples as a NetTrace, if there are any. Returns what is wrong, or NULL. */
const char *tp_devtools_convert(tp_cursor json, tp_buffer *nettrace);
