/* The sessions that record requests and waits. docs/requests.md says what each costs. */
#pragma once

#include "tool/record/plan.h"

/* Fills in the feed of one of these roles, if the plan needs it. */
void tp_plan_request_feed(const tp_plan *plan, tp_feed_role role, tp_feed *feed);
