/* The processes of a recording, as a table. */
#pragma once

#include "tool/cli/table.h"
#include "tool/query/query.h"

/* Busiest first, at most `rows` of them. The query must have measured time. Free the table. */
tp_table tp_process_list(const tp_query *query, size_t rows);
