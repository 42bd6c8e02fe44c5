/* Shared by the files of the Windows platform. */
#pragma once

#include "common/windows_support.h"
#include "library/os/os.h"

/* During a poll: asks for the next one as soon as `event` is set. NULL asks for it at once. */
void tp_windows_watch_event(HANDLE event);
