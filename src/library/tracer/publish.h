/* A counter's reading as an event, in the form that one session asked for. */
#pragma once

#include "library/tracer/counter.h"

/* For the service, with the counter's provider pinned. The first call only takes a baseline. */
void tp_publish(const tp_counter *counter, tp_subscription *subscription);
