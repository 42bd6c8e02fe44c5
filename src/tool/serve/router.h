/* Offers a page to other tools as if it ran in this process, as dotnet-dsrouter does. */
#pragma once

#include "tool/target/browser/bridge.h"

#include <stdint.h>

/* Runs until the user stops it. Tools find it by our pid, and also at `ipc_path` unless that is
 * NULL. A tool that waits longer than `patience_ns` (0: for ever) for a page ends the routing. */
bool tp_router_run(const tp_bridge_options *options, const char *ipc_path, int64_t patience_ns,
                   tp_error *error);
