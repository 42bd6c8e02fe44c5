/* Names the sampled managed code of one process that its runtime's events leave unnamed, or named
 * in a way that the stock tools miss:
 *
 * - a ReadyToRun method, of which the runtime gives at most the entry point without a rundown;
 * - a method from a rundown at the start, which TraceEvent applies only to earlier samples;
 * - a stub, for which there is no event at all. */
#pragma once

#include "tool/base/arena.h"
#include "tool/host/procfs.h"
#include "tool/record/sampler/own_stream.h"

#define TP_GENERATED_CODE_PATH "[generated code]"

typedef struct tp_managed_names tp_managed_names;

/* `from_start`: the process is watched from before its runtime started. */
tp_managed_names *tp_managed_names_new(bool from_start);
/* For a sink that keeps the rundown itself: that is most of the memory here. */
void tp_managed_names_skip_rundown(tp_managed_names *names);
void tp_managed_names_free(tp_managed_names *names);

bool tp_managed_names_want(const tp_schema *schema);
void tp_managed_names_event(tp_managed_names *names, const tp_event *event);
/* The runtime's events are missing from this time on; INT64_MIN if any may be. */
void tp_managed_names_doubt(tp_managed_names *names, int64_t from_ns);

/* An address in a file's mapping, whose path must last, or with NULL in generated code. */
void tp_managed_names_sampled(tp_managed_names *names, uint64_t address, int64_t time_ns,
                              const tp_mapping *file);

/* Names what was sampled since the last call. Events about code that was first sampled after
 * `heard_until_ns` may be still to come. */
void tp_managed_names_write(tp_managed_names *names, tp_own_stream *stream, int64_t heard_until_ns);
