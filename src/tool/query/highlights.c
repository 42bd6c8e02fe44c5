#include "tool/query/highlights.h"

#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/model/reshape.h"
#include "tool/model/runtime_events.h"
#include "tool/query/background_jit.h"
#include "tool/query/counters.h"
#include "tool/query/gc.h"
#include "tool/query/jit.h"
#include "tool/query/page_startup.h"
#include "tool/query/requests/findings.h"
#include "tool/query/totals.h"

#include <math.h>

/* Typical costs of work whose time the trace does not hold. They only set the order. */
static const double THROW_NS = 10000;
static const double ALLOCATED_BYTE_NS = 0.1;
static const double COMPILATION_NS = 200000;
/* A hot function is rarely all waste, as a pause or a wait is. */
static const double AVOIDABLE_CPU_SHARE = 0.5;
/* By which two sums of the same weights may differ. */
static const double ROUNDING_SHARE = 1e-9;
/* Of the hottest function's time: with less, the user's line is not where to start. */
static const double LEADING_LINE_SHARE = 0.25;
/* Ranks a finding right after another. */
static const double BEHIND = 0.999;
static const double NOTABLE_LIBRARY_SHARE = 0.05;

struct tp_highlight_finder {
    const tp_query *query;
    tp_gc *gc;
    const tp_result *allocations;
    const tp_result *contention;
    const tp_result *exceptions;
    const tp_jit_summary *jit;
    const tp_request_report *requests;
    const tp_span_kinds *spans;
    tp_counters *counters;
    tp_page_loads loads;
    bool has_snapshot;

    tp_highlights highlights;
    double duration_ns;
};

static bool lists_objects(void *self, const tp_schema *schema)
{
    (void)self;
    return schema->source == TP_SOURCE_RUNTIME && schema->id == TP_RUNTIME_BULK_NODE;
}

static void on_objects(void *self, const tp_event *event)
{
    (void)event;
    ((tp_highlight_finder *)self)->has_snapshot = true;
}

tp_highlight_finder *tp_highlight_finder_new(tp_query *query)
{
    tp_highlight_finder *finder = tp_alloc(1, sizeof *finder);
    finder->query = query;
    finder->gc = tp_gc_new(&query->filter);
    finder->allocations = tp_query_measure(query, &tp_measure_alloc, TP_STATE_ALL);
    tp_result *contention = tp_query_measure(query, &tp_measure_contention, TP_STATE_ALL);
    contention->with_own_lines = true; /* as in its own view, an inlined method keeps its waits */
    finder->contention = contention;
    finder->exceptions = tp_query_measure(query, &tp_measure_exceptions, TP_STATE_ALL);
    finder->jit = tp_query_jit(query);
    finder->requests =
        tp_query_requests(query, (tp_request_report_options){.details_per_route = 1});
    finder->spans = tp_query_spans(query, false);
    finder->counters =
        tp_counters_new(&(tp_counters_options){.filter = query->filter, .history = 1});
    finder->loads.filter = &query->filter;
    tp_query_add_sink(query, tp_page_loads_sink(&finder->loads));
    tp_query_add_sink(query, tp_gc_sink(finder->gc));
    tp_query_add_sink(query, tp_counters_sink(finder->counters));
    tp_query_add_sink(query,
                      (tp_sink){.self = finder, .wants = lists_objects, .event = on_objects});
    return finder;
}

void tp_highlight_finder_free(tp_highlight_finder *finder)
{
    tp_gc_free(finder->gc);
    tp_counters_free(finder->counters);
    TP_VEC_FREE(finder->loads.all);
    free(finder);
}

void tp_highlights_free(tp_highlights *highlights)
{
    TP_EACH (highlight, *highlights)
        free(highlight->text);
    TP_VEC_FREE(*highlights);
}

/* Takes `text`. */
static void add(tp_highlight_finder *finder, const char *view, double stake_ns, char *text)
{
    TP_PUSH(finder->highlights,
            (tp_highlight){view, text, tp_share(stake_ns, finder->duration_ns)});
}

static tp_total heaviest(tp_totals totals)
{
    tp_total first = totals.count > 0 ? totals.items[0] : (tp_total){0};
    TP_VEC_FREE(totals);
    return first;
}

/* Nobody can mend Array.Resize, so .NET's own code is charged to the nearest caller that is not. */
static void charge_callers(tp_profile *profile)
{
    tp_profile_keep_sites(profile);
    TP_EACH (sample, profile->samples) {
        uint32_t caller = profile->stacks.items[sample->stack].parent;
        if (caller != TP_ROOT_STACK)
            sample->stack = caller;
    }
}

/* "; SHARE in FUNCTION" for the heaviest one, or "" if the events have no stacks. Free it. */
static char *heaviest_place(tp_profile *profile)
{
    charge_callers(profile);
    tp_total total = heaviest(tp_totals_by_function(profile));
    const tp_function *function = &profile->functions.items[total.key];
    if (function->unnamed)
        return tp_strdup("");
    return tp_format("; %s in %s", tp_show_share(tp_share(total.self, profile->weight)).text,
                     function->name);
}

static double stake_of(const tp_highlight_finder *finder, const tp_profile *profile, double weight)
{
    double share_ns = tp_share(weight, profile->weight) * finder->duration_ns;
    return (profile->unit == TP_UNIT_NANOSECONDS ? fmin(weight, share_ns) : share_ns) *
           AVOIDABLE_CPU_SHARE;
}

static const char *clock_of(const tp_profile *profile)
{
    return profile->state_basis == TP_STATES_SAMPLED || profile->cpu_clock
               ? tp_profile_time_name(profile)
               : "running wall time";
}

/* Free it. */
static char *describe_line(const tp_profile *profile, const tp_hot_line *own)
{
    const tp_frame *frame = own->frame;
    const char *function = profile->functions.items[frame->function].name;
    tp_buffer text = {0};
    if (frame->line == 0)
        tp_buffer_printf(&text, "Your hottest function is %s", function);
    else
        tp_buffer_printf(&text, "Your hottest line is %s:%u", tp_path_base(frame->file),
                         frame->line);
    if (frame->last_line)
        tp_buffer_printf(&text, "-%u", frame->last_line);
    if (frame->line)
        tp_buffer_printf(&text, ", in %s", function);
    tp_buffer_printf(&text, ": %s of the %s",
                     tp_show_share(tp_share(own->weight, profile->weight)).text, clock_of(profile));
    if (tp_share(own->library_weight, own->weight) >= NOTABLE_LIBRARY_SHARE)
        tp_buffer_printf(&text, ". %s of that is in library code, most of all under %s",
                         tp_show_share(tp_share(own->library_weight, own->weight)).text,
                         own->library->name);
    char *sentence = tp_format("%s.", tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    return sentence;
}

/* The user can change only their own code, so it leads where the hottest function is not theirs. */
static void find_hot_code(tp_highlight_finder *finder, const tp_profile *profile,
                          const tp_hot_line *own)
{
    tp_total total = tp_hottest_outside_background_jit(profile);
    if (total.self <= 0)
        return;
    tp_total overall = heaviest(tp_totals_by_function(profile));
    bool differs = overall.self - total.self > ROUNDING_SHARE * overall.self;
    const tp_function *function = &profile->functions.items[total.key];
    double stake_ns = stake_of(finder, profile, total.self);
    add(finder, "top", stake_ns,
        tp_format("%s takes %s of the %s%s.", function->name,
                  tp_show_share(tp_share(total.self, profile->weight)).text, clock_of(profile),
                  differs ? ", the most outside background compilation" : ""));
    if (!own->frame)
        return;
    double own_ns = stake_of(finder, profile, own->weight);
    bool leads = !function->mine && tp_share(own->weight, total.self) >= LEADING_LINE_SHARE;
    add(finder, "lines", leads ? fmax(own_ns, stake_ns) : fmin(own_ns, stake_ns * BEHIND),
        describe_line(profile, own));
}

static void find_pauses(tp_highlight_finder *finder)
{
    const tp_gc_report *gc = tp_gc_result(finder->gc);
    if (gc->collections.count == 0)
        return;
    add(finder, "gc", (double)gc->pause_ns,
        tp_format("%s collection%s paused the program for %s of the wall time, %s at most.",
                  tp_show_count(gc->collections.count).text, tp_plural(gc->collections.count),
                  tp_show_share(tp_share((double)gc->pause_ns, (double)gc->duration_ns)).text,
                  tp_show_duration((double)gc->max_pause_ns).text));
}

static void find_allocations(tp_highlight_finder *finder)
{
    tp_profile *profile = finder->allocations->profile;
    if (profile->count > 0) {
        tp_total type = heaviest(tp_totals_by_label(profile, TP_LABEL_TYPE));
        const char *name = tp_intern_lookup(&profile->strings, type.key);
        char *place = heaviest_place(profile);
        add(finder, "alloc", profile->weight * ALLOCATED_BYTE_NS,
            tp_format("About %s allocated, %s of it as %s%s.", tp_show_bytes(profile->weight).text,
                      tp_show_share(tp_share(type.self, profile->weight)).text,
                      *name ? name : "unnamed types", place));
        free(place);
    }
}

static void find_waits(tp_highlight_finder *finder)
{
    tp_profile *profile = finder->contention->profile;
    if (profile->count > 0) {
        char *place = heaviest_place(profile);
        add(finder, "contention", profile->weight,
            tp_format("%s wait%s for a lock took %s of wall time%s.",
                      tp_show_count(profile->count).text, tp_plural(profile->count),
                      tp_show_duration(profile->weight).text, place));
        free(place);
    }
}

static void find_exceptions(tp_highlight_finder *finder)
{
    tp_profile *profile = finder->exceptions->profile;
    if (profile->count > 0) {
        tp_total type = heaviest(tp_totals_by_label(profile, TP_LABEL_TYPE));
        add(finder, "exceptions", (double)profile->count * THROW_NS,
            tp_format("%s thrown, %s of them %s.", tp_show_count(profile->count).text,
                      tp_show_share(tp_share(type.self, profile->weight)).text,
                      tp_intern_lookup(&profile->strings, type.key)));
    }
}

/* A warm service still recompiles its hot methods, but in the background, which delays nobody. */
static void find_compilations(tp_highlight_finder *finder)
{
    const tp_jit_summary *jit = finder->jit;
    if (jit->total.count == 0)
        return;
    bool timed = jit->total.timed_count > 0;
    uint64_t awaited = jit->total.count - jit->background.count;
    double delay_ns =
        timed ? jit->total.time_ns - jit->background.time_ns : (double)awaited * COMPILATION_NS;
    tp_buffer text = {0};
    tp_buffer_printf(&text, "%s method%s compiled", tp_show_count(jit->total.count).text,
                     tp_plural(jit->total.count));
    if (timed)
        tp_buffer_printf(&text, " in %s of wall time", tp_show_duration(jit->total.time_ns).text);
    if (awaited == 0)
        tp_buffer_text(&text, ", all in the background");
    else if (timed && jit->background.count > 0)
        tp_buffer_printf(&text, "; the program waited for %s of it",
                         tp_show_duration(delay_ns).text);
    else if (jit->background.count > 0)
        tp_buffer_printf(&text, "; the program waited for %s of them", tp_show_count(awaited).text);
    add(finder, "jit", delay_ns, tp_format("%s.", tp_buffer_cstring(&text)));
    tp_buffer_free(&text);
}

static void find_counters(tp_highlight_finder *finder)
{
    tp_series_list list = tp_counters_list(finder->counters, false);
    size_t names = 0;
    size_t providers = 0;
    TP_EACH (counter, list) {
        bool is_new_provider =
            counter == list.items || counter[-1]->provider != (*counter)->provider;
        providers += is_new_provider;
        names += is_new_provider || counter[-1]->name != (*counter)->name;
    }
    if (names > 0)
        add(finder, "counters", 0,
            tp_format("Readings of %s counter%s, from %s%s.", tp_show_count(names).text,
                      tp_plural(names), list.items[0]->provider,
                      providers > 1 ? " and others" : ""));
    TP_VEC_FREE(list);
}

static void find_startup(tp_highlight_finder *finder)
{
    const tp_page_load *first = finder->loads.all.items;
    if (first)
        add(finder, "startup", first->total_ns * AVOIDABLE_CPU_SHARE, tp_page_load_describe(first));
}

/* Nobody takes a snapshot by chance, so it outranks the pause that it caused. */
static void find_snapshot(tp_highlight_finder *finder)
{
    if (finder->has_snapshot)
        add(finder, TP_HEAP_HIGHLIGHT, finder->duration_ns,
            tp_strdup("The trace holds a heap snapshot."));
}

static void take_finding(void *self, const char *view, double delay_ns, char *text)
{
    add(self, view, delay_ns, text);
}

static void find_delays(tp_highlight_finder *finder, const tp_profile *samples)
{
    tp_find_slow_requests(finder->requests, take_finding, finder);
    tp_find_starvation(finder->requests, take_finding, finder);
    if (samples->count == 0 && !tp_request_report_has_requests(finder->requests))
        tp_find_long_spans(finder->spans, take_finding, finder);
}

static int compare_highlights(const void *left, const void *right)
{
    const tp_highlight *a = left;
    const tp_highlight *b = right;
    return a->stake != b->stake ? TP_COMPARE(b->stake, a->stake) : strcmp(a->view, b->view);
}

tp_highlights tp_highlight_finder_finish(tp_highlight_finder *finder, const tp_profile *samples,
                                         const tp_hot_line *own)
{
    finder->highlights = (tp_highlights){0};
    finder->duration_ns = finder->query->trace->process_ns;
    find_hot_code(finder, samples, own);
    find_delays(finder, samples);
    find_pauses(finder);
    find_allocations(finder);
    find_waits(finder);
    find_exceptions(finder);
    find_compilations(finder);
    find_counters(finder);
    find_startup(finder);
    find_snapshot(finder);
    TP_SORT(finder->highlights, compare_highlights);
    return finder->highlights;
}
