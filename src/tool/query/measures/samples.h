/* The samples of any sampler, weighed and split into running and waiting. */
#pragma once

#include "tool/query/measures/measure.h"

typedef struct tp_samples tp_samples;

tp_samples *tp_samples_new(const tp_tally_options *options);
void tp_samples_free(tp_samples *samples);
tp_sink tp_samples_sink(tp_samples *samples);

/* Before reading: weigh the runtime's samples as dotnet-trace does. A sample gets all the time to
 * its thread's next sample or task, allocation or EventSource event, and GC-poll frames stay. */
void tp_samples_match_stock(tp_samples *samples);

/* Makes a profile, after the trace has ended; it may be called for several views. A trace without
 * samples gives one whose `count` is 0. The caller frees it. */
tp_profile *tp_samples_profile(tp_samples *samples, tp_samples_view view);
