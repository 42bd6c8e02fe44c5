/* What a runtime says of itself: its version, command line and platform. */
#pragma once

#include "tool/target/runtime.h"

/* Asks with the newest ProcessInfo that the runtime knows, unless it has answered already. The
 * answer has come, or failed to, once `runtime->description.is_pending` is false. */
void tp_description_request(tp_runtime *runtime);

/* Reads the answer. Free it with tp_ipc_process_info_free. */
bool tp_description_read(const tp_runtime *runtime, tp_ipc_process_info *info, tp_error *error);
