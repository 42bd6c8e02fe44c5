/* `events TARGET`: lists events as they happen. */
#pragma once

#include "tool/cli/listing.h"

/* Lists up to `limit` events, if that is not 0, and returns the exit code. */
int tp_list_target(const tp_args *args, tp_event_format format, uint64_t limit);
