/* What `perf record` and `perf inject` share. */
#pragma once

#include "tool/record/perf/inject.h"

#define TP_DEFAULT_PERF_DATA "perf.data"

/* Injects, says what came of it, and frees the lists in `injection`. Returns the exit code. */
int tp_perf_conclude(tp_perf_injection *injection);
