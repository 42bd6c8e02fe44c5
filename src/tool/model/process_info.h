/* What the runtime's ProcessInfo event says. */
#pragma once

#include "tool/model/event.h"

/* Whether the process is a page in a browser. */
bool tp_is_browser_process(const tp_event *info);
