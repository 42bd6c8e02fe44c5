/* TARGET on the command line. A verb lists tp_target_option_group, and sets `launches`. */
#pragma once

#include "tool/cli/args.h"
#include "tool/target/target.h"

/* -p, -n, --diagnostic-port, --dsrouter, --resume-runtime, --show-child-io and --browser with its
 * own. */
extern const tp_option tp_target_option_group[];

bool tp_args_have_target(const tp_args *args);

/* Anything but exactly one target is a usage error. The result points into `args`. */
tp_target_options tp_args_target(const tp_args *args);

/* Closes the target and returns the verb's exit code: that of `error`, which is reported, unless
 * it is NULL; else a launched command's. */
int tp_target_conclude(tp_target *target, const tp_error *error);
