/* Scrubs every event that a query reads. */
#pragma once

#include "tool/query/query.h"
#include "tool/query/scrub/scrubber.h"

/* Call it before the query runs. The result lasts as long as the query. */
tp_scrubber *tp_query_scrub(tp_query *query);
