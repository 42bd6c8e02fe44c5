/* Gives every sample its route, request and async callers, and applies the request filter. A
 * request's route and duration are known only at its end, so a first round over the files notes
 * whom each thread worked for, and the second looks that up. */
#pragma once

#include "tool/query/query.h"

/* Call it once the query has its request filter. Without a filter it does nothing, at almost no
 * cost, unless the files hold requests. */
void tp_query_label_requests(tp_query *query);
