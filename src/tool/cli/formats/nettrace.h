/* What `slice` shares with `convert --format nettrace`. */
#pragma once

#include "tool/cli/command.h"

/* --provider and --nettrace-version. */
extern const tp_option tp_nettrace_options[];
extern const tp_variant tp_format_nettrace;
