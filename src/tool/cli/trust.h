/* What every report says about its clock, and about everything lost, cut or unnamed. */
#pragma once

#include "tool/cli/table.h"
#include "tool/query/trust.h"

/* In these, `profile` is NULL for a report without stacks. */

/* "complete", "lost" and "notes"; with a profile "named_share", "cut_stacks" and "broken_stacks";
 * with samples also "clock", "samples" and more. */
void tp_trust_json(tp_json *json, const tp_trace *trace, const tp_profile *profile);

/* Prints the notes under a text report. */
void tp_trust_print(const tp_trace *trace, const tp_profile *profile);
/* The same as warnings, for a verb whose output is a file. */
void tp_trust_warn(const tp_trace *trace, const tp_profile *profile);

/* "3.01 s of CPU time in 1,502 samples (OS sampler, every 2.00 ms)". Free it. */
char *tp_trust_clock(const tp_profile *profile);

/* Prints a whole report of samples, as text or JSON: `title`, clock, table ("rows") and caveats. */
void tp_print_samples_report(const tp_args *args, const char *title, const tp_trace *trace,
                             const tp_profile *profile, const tp_table *table);
