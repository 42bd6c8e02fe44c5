/* The checksums of PDBs and source files. */
#pragma once

#include "common/cursor.h"

/* Whether `expected` is the hash of the parts, joined. Its length picks MD5, SHA-1 or SHA-2. */
bool tp_checksum_matches(tp_cursor expected, const tp_cursor *parts, size_t part_count);
