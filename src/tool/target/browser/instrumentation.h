/* .NET in a browser has no sampling timer. Its samples come from hooks that the build must ask for.
 */
#pragma once

#include "tool/target/target.h"

/* False, with the remedy in the error, only for a runtime that is known to lack those hooks. Call
 * it before asking for the runtime's sampler; it costs nothing for a process on this machine. */
bool tp_page_check_sampling(tp_target *target, tp_runtime *runtime, tp_error *error);
