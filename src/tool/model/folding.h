/* Takes frames that say little out of a profile's stacks. Its weight stays the same. */
#pragma once

#include "tool/model/profile.h"

#define TP_NOT_MY_CODE "[not my code]"

/* Keeps only the frames of the user's own code, so that each is charged for the library code that
 * it calls. A stack without any becomes TP_NOT_MY_CODE. Returns the weight of those. */
double tp_profile_keep_mine(tp_profile *profile);

/* Drops the callers that only start a thread, run a work item or resume an async method. Innermost
 * frames stay, so self weights do not change, and so does the function `kept` (or UINT32_MAX).
 * Returns whether anything was dropped. */
bool tp_profile_fold_plumbing(tp_profile *profile, uint32_t kept);

/* An async method that completes runs the code that awaited it, and so seems to call that from its
 * closing brace. Takes such a method out of the stacks of the code that it resumed. */
void tp_profile_drop_completed(tp_profile *profile);
