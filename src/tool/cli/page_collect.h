/* `collect --page`, where it samples the page itself and needs no runtime to connect. */
#pragma once

#include "tool/cli/args.h"
#include "tool/record/plan.h"

/* Whether the plan asks only for what a stock build can give. */
bool tp_page_collect_suffices(const tp_args *args, const tp_plan *plan);

/* Records to `path`, and says what was written. */
bool tp_page_collect(const tp_args *args, const char *path, tp_error *error);
