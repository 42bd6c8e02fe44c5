/* Says in a trace what was asked of the runtime, so that a report can tell why it is empty. */
#pragma once

#include "tool/model/event.h"
#include "tool/record/plan.h"

/* Delivers a whole stream to `sink`: a header, TP_OWN_RUNTIME_KEYWORDS, and its end. */
void tp_plan_write_event(const tp_plan *plan, uint32_t pid, tp_sink sink);
