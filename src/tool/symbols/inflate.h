/* Raw deflate, in which PDBs, sources and bundled files are embedded. */
#pragma once

#include "common/buffer.h"

/* Replaces the contents of `out`. Fails unless exactly `size` bytes, at most 1 GiB, come out. */
bool tp_inflate_exact(tp_cursor packed, uint64_t size, tp_buffer *out);
