/* When a trace's process was recorded. A header's start and the last event can both be far off: a
 * child's file starts when its parent was launched, and a rundown can take seconds. */
#include "tool/read/nettrace.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/base/units.h"

enum {
    /* From the first of a recording's sessions to stop, to the last. */
    LONGEST_STOP_NS = 500 * TP_NS_PER_MS
};

/* The times of the last events of some kinds, or INT64_MIN. */
typedef struct last_times {
    int64_t sample_ns;
    int64_t other_ns; /* of the other events of the process itself */
    int64_t rundown_start_ns;
    int64_t rundown_end_ns;
    int64_t chunk_end_ns;
    int64_t sampling_end_ns;
} last_times;

static int64_t *kind_of(last_times *last, const tp_schema *schema)
{
    switch (schema->source) {
    case TP_SOURCE_SAMPLER:
        return &last->sample_ns;
    case TP_SOURCE_RUNDOWN:
        return schema->id == TP_RUNDOWN_BEGINS ? &last->rundown_start_ns
               : schema->id == TP_RUNDOWN_ENDS ? &last->rundown_end_ns
                                               : NULL;
    case TP_SOURCE_OWN:
        return schema->id == TP_OWN_CHUNK_ENDS      ? &last->chunk_end_ns
               : schema->id == TP_OWN_SAMPLING_ENDS ? &last->sampling_end_ns
                                                    : NULL;
    default:
        return &last->other_ns;
    }
}

/* Our recorder writes the last names a moment after a process has ended. Where no event marks that
 * end, the process's own last event is the best guess, if it is recent. */
static int64_t end_without_rundown(const last_times *last, const tp_trace *trace)
{
    int64_t active_ns = TP_MAX(last->sample_ns, last->other_ns);
    if (last->sampling_end_ns != INT64_MIN)
        return TP_MAX(active_ns, last->sampling_end_ns);
    bool is_recent = trace->complete && active_ns > trace->end_ns - LONGEST_STOP_NS;
    return is_recent ? active_ns : trace->end_ns;
}

/* An attach also opens with a rundown, which is the last one if the trace was cut. */
static int64_t end_of(const last_times *last, const tp_trace *trace)
{
    if (last->chunk_end_ns != INT64_MIN)
        return last->chunk_end_ns;
    if (last->rundown_start_ns == INT64_MIN)
        return end_without_rundown(last, trace);
    int64_t sampled_ns = TP_MAX(last->sample_ns, last->sampling_end_ns);
    int64_t stop_ns = TP_MAX(last->rundown_start_ns, sampled_ns);
    bool is_closing = trace->complete && last->other_ns <= last->rundown_end_ns + LONGEST_STOP_NS;
    return is_closing ? stop_ns : TP_MAX(stop_ns, last->other_ns);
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
    last_times last = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN};
    bool starts_with_events = is_named_as_child(name, trace->header.pid);
    TP_EACH (item, parser->schemas) {
        const tp_schema *schema = *item;
        int64_t *last_ns = schema->count > 0 ? kind_of(&last, schema) : NULL;
        if (last_ns)
            *last_ns = TP_MAX(*last_ns, tp_nettrace_time_ns(parser, schema->last_ticks));
        starts_with_events |= tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO) ||
                              tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_RUNTIME_KEYWORDS);
    }
    trace->span = (tp_time_range){parser->offset_ns, end_of(&last, trace)};
    if (starts_with_events && trace->events > 0)
        trace->span.from_ns =
            TP_MAX(trace->span.from_ns, tp_nettrace_time_ns(parser, parser->first_ticks));
    trace->span.to_ns = TP_MAX(trace->span.from_ns, trace->span.to_ns);
    trace->process_ns = (double)tp_time_range_ns(trace->span);
}
