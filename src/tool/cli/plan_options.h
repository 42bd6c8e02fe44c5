/* Which events to ask a target for, on the command line. */
#pragma once

#include "tool/cli/args.h"
#include "tool/record/plan.h"

/* --providers, --profile, --clrevents, --counters and the options that go with them. */
extern const tp_option tp_plan_options[];
/* --requests and the options that go with it. */
extern const tp_option tp_request_plan_options[];

/* What a verb needs even if its options do not ask for it. */
typedef struct tp_implied_options {
    bool requests;
    const char *counters; /* unless --counters is given; or NULL */
} tp_implied_options;

/* The providers, sampling and buffers that those options ask for, or the default profile's. A
 * mistake is a usage error. Free `providers`. */
tp_plan tp_args_plan_implying(const tp_args *args, tp_implied_options implied);

static inline tp_plan tp_args_plan(const tp_args *args)
{
    return tp_args_plan_implying(args, (tp_implied_options){0});
}
