/* When a trace's process was recorded. A header's start and the last event can both be far off: a
 * child's file starts when its parent was launched, and a rundown can take seconds. */
#include "tool/read/nettrace.h"

#include "common/clr_events.h"
#include "common/own_events.h"

/* Whether its events show that the recording was under way. The others describe the process, and
 * may come after the stop. */
static bool shows_activity(const tp_schema *schema)
{
    if (schema->source == TP_SOURCE_OWN)
        return schema->id == TP_OWN_THREAD_CPU_TIME;
    return schema->source != TP_SOURCE_RUNDOWN && schema->source != TP_SOURCE_EVENTPIPE;
}

/* `collect` names a child's file STEM.PID.nettrace, and gives it the header of its parent. */
static bool is_named_as_child(const char *name, uint32_t pid)
{
    char *ending = tp_format(".%u.nettrace", pid);
    bool found = strstr(name, ending) != NULL;
    free(ending);
    return found;
}

void tp_nettrace_find_span(tp_nettrace *parser, const char *name)
{
    tp_trace *trace = &parser->trace;
    int64_t active_ns = INT64_MIN;
    int64_t rundown_ns = INT64_MIN;
    bool starts_with_events = is_named_as_child(name, trace->header.pid);
    TP_EACH (item, parser->schemas) {
        const tp_schema *schema = *item;
        if (schema->count == 0)
            continue;
        int64_t last_ns = tp_nettrace_time_ns(parser, schema->last_ticks);
        if (shows_activity(schema))
            active_ns = TP_MAX(active_ns, last_ns);
        if (tp_schema_is(schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_BEGINS))
            rundown_ns = TP_MAX(rundown_ns, last_ns);
        starts_with_events |= tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO);
    }
    trace->span = (tp_time_range){parser->offset_ns, trace->end_ns};
    if (rundown_ns != INT64_MIN)
        trace->span.to_ns = TP_MAX(active_ns, rundown_ns);
    if (starts_with_events && trace->events > 0)
        trace->span.from_ns =
            TP_MAX(trace->span.from_ns, tp_nettrace_time_ns(parser, parser->first_ticks));
    trace->span.to_ns = TP_MAX(trace->span.from_ns, trace->span.to_ns);
    trace->process_ns = (double)tp_time_range_ns(trace->span);
}
