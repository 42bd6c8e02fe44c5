#include "tool/cli/trace_page.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/heap.h"
#include "tool/cli/page_output.h"
#include "tool/cli/trust.h"
#include "tool/host/file.h"
#include "tool/model/page_events.h"
#include "tool/query/heap/profile.h"
#include "tool/query/measures/allocations.h"
#include "tool/query/scrub/query.h"
#include "tool/read/heap_file.h"

#include <math.h>
#include <time.h>

enum {
    SMALL_TRACE_BYTES = 8 << 20,
    LARGE_TRACE_BYTES = 128 << 20,
    MOST_COUNTERS = 200
};

/* Memory grows with the number of slices, and a long trace shows nothing that fine anyway. */
static int64_t choose_time_slice(const tp_inputs *inputs)
{
    uint64_t bytes = 0;
    TP_EACH (file, inputs->files)
        bytes += file->is_stream ? SMALL_TRACE_BYTES : tp_file_stat(file->path).size;
    int64_t ms = bytes < SMALL_TRACE_BYTES ? 1 : bytes < LARGE_TRACE_BYTES ? 10 : 100;
    return ms * TP_NS_PER_MS;
}

static void add_fact(tp_page *page, const char *name, const char *value)
{
    if (value && *value)
        TP_PUSH(page->facts, (tp_page_fact){name, tp_page_text(page, "%s", value)});
}

static void add_process_facts(tp_page *page, const tp_traced_processes *processes)
{
    page->processes = processes;
    if (processes->count != 1) {
        add_fact(page, "Processes", tp_show_count(processes->count).text);
        return;
    }
    const tp_traced_process *process = processes->items;
    add_fact(page, "Command", process->command_line);
    add_fact(page, "System", process->os);
    add_fact(page, "Architecture", process->architecture);
    add_fact(page, "Process", tp_page_text(page, "%u", process->pid));
}

static void add_date(tp_page *page, int64_t unix_ns)
{
    time_t seconds = unix_ns / TP_NS_PER_S;
    struct tm parts;
    tp_shown date;
    if (seconds > 0 && gmtime_r(&seconds, &parts) &&
        strftime(date.text, sizeof date.text, "%F %T UTC", &parts))
        add_fact(page, "Recorded", date.text);
}

static void describe_trace(tp_page *page, const tp_input *input)
{
    const tp_trace *trace = input->trace;
    tp_time_range shown = tp_filter_clip(&input->query->filter, trace->span);
    /* Buckets are made of the tally's slices, and a range's ends should be round numbers. */
    shown.from_ns =
        TP_MAX(shown.from_ns - shown.from_ns % page->time_slice_ns, input->query->filter.from_ns);
    page->start_ns = shown.from_ns;
    page->duration_ns = tp_time_range_ns(shown);

    add_process_facts(page, &input->query->processes);
    add_date(page, trace->header.start_unix_ns);
    add_fact(page, "Length", tp_show_duration((double)tp_time_range_ns(trace->span)).text);
    add_fact(page, "Processors", tp_show_count(trace->header.processors).text);
    add_fact(page, "Events", tp_show_count(trace->events).text);
    add_fact(page, "Format",
             tp_page_text(page, "%s %u", trace->header.format, trace->header.version));
    tp_notes notes = tp_trust_notes(trace, NULL);
    tp_page_add_notes(page, &page->remarks, "", &notes);
    if (trace->complete && trace->lost == 0)
        tp_page_remark(&page->remarks, TP_TONE_GOOD, "The trace is whole, and no event was lost.");
    tp_page_add_filters(page, input->args);
}

/* A profile without weight gets no tab. `basis` (or NULL) says how it was taken. */
static void add_profile(tp_trace_page *self, const char *measure, tp_profile *profile,
                        const char *basis)
{
    if (profile->weight <= 0)
        return;
    tp_page *page = &self->page;
    tp_page_profile entry = {.measure = measure, .profile = profile};
    profile->other_state_weight = 0; /* the tab for wall time has it */
    if (profile->named_share == 1)
        tp_page_remark(&entry.remarks, TP_TONE_GOOD,
                       profile->has_managed ? "Every managed frame has a name."
                                            : "Every frame has a name.");
    tp_profile_note_lines(profile, self->input.query->lines);
    tp_notes notes = {0};
    tp_profile_notes(profile, &notes);
    tp_page_add_notes(page, &entry.remarks, "", &notes);
    if (basis)
        tp_page_remark(&entry.remarks, TP_TONE_QUIET, basis);
    TP_PUSH(page->profiles, entry);
}

static const char *describe_sampler(tp_page *page, const tp_profile *profile, bool is_split)
{
    if (strcmp(profile->sampler, TP_BROWSER_SAMPLER) == 0)
        return "This sampler counts calls and loop turns, not time.";
    if (profile->unit == TP_UNIT_COUNT)
        return "This sampler gives shares of CPU time, not seconds.";
    bool estimated = is_split && profile->state_basis == TP_STATES_ESTIMATED;
    bool is_cpu = profile->cpu_clock && !tp_profile_is_elapsed(profile);
    return tp_page_text(page, "%s clock, every %s, by the %s sampler.%s", is_cpu ? "CPU" : "Wall",
                        tp_show_duration((double)profile->period_ns).text,
                        strcmp(profile->sampler, "os") == 0 ? "OS" : profile->sampler,
                        estimated ? " Known blocking calls count as waiting." : "");
}

static const char *running_measure(const tp_profile *profile)
{
    if (profile->unit == TP_UNIT_COUNT)
        return "samples";
    if (tp_profile_is_elapsed(profile))
        return "elapsed";
    if (strcmp(profile->sampler, TP_PAGE_SAMPLER) == 0)
        return "busy";
    return profile->cpu_clock ? "cpu" : "running";
}

static void add_samples(tp_trace_page *self)
{
    tp_page *page = &self->page;
    tp_state states = self->input.query->filter.states;
    if (self->running) {
        tp_profile *running = self->running->profile;
        add_profile(self, running_measure(running), running, describe_sampler(page, running, true));
    }
    tp_profile *wall = self->wall ? self->wall->profile : NULL;
    if (wall && wall->state_basis != TP_STATES_SAMPLED)
        add_profile(self, "wall", wall, describe_sampler(page, wall, states != TP_STATE_ALL));
}

static void add_event_profiles(tp_trace_page *self)
{
    add_profile(self, "alloc", self->allocations->profile,
                tp_allocation_basis_in(self->allocations->profile) == TP_ALLOCATIONS_TICKS
                    ? "One sample in about 100 KB; a regular pattern can skew the shares."
                    : "Estimated from random samples.");
    add_profile(self, "exceptions", self->exceptions->profile,
                "Every throw is counted, caught or not.");
    add_profile(self, "contention", self->contention->profile,
                "Wall clock. A wait is placed where it began.");
}

/* The last collection of its process that began during the pause, or NULL. */
static const tp_gc_collection *cause_of(const tp_gc_report *report, const tp_gc_pause *pause,
                                        size_t *next)
{
    const tp_gc_collection *cause = NULL;
    for (; *next < report->collections.count; ++*next) {
        const tp_gc_collection *collection = &report->collections.items[*next];
        if (collection->pid > pause->pid ||
            (collection->pid == pause->pid &&
             collection->start_ns > pause->start_ns + pause->duration_ns))
            break;
        if (collection->pid == pause->pid)
            cause = collection;
    }
    return cause;
}

static void add_pauses(tp_page *page, const tp_gc_report *report)
{
    size_t next = 0;
    TP_EACH (pause, report->pauses) {
        const tp_gc_collection *cause = cause_of(report, pause, &next);
        const char *text = cause ? tp_page_text(page, "generation %u, %s", cause->generation,
                                                tp_gc_reason_meaning(cause->reason))
                                 : "within a background collection";
        TP_PUSH(page->pauses, (tp_page_pause){pause->start_ns - page->start_ns, pause->duration_ns,
                                              text, pause->pid});
    }
}

static int by_time(const void *a, const void *b)
{
    return TP_COMPARE(((const tp_page_point *)a)->time_ns, ((const tp_page_point *)b)->time_ns);
}

/* A series for each process. */
static void add_heap_sizes(tp_page *page, const tp_gc_report *report)
{
    const tp_gc_collection *all = report->collections.items;
    for (size_t i = 0; i < report->collections.count;) {
        tp_page_series size = {.name = "Heap after GC", .unit = "By", .pid = all[i].pid};
        for (; i < report->collections.count && all[i].pid == size.pid; i++)
            if (all[i].end_ns != TP_GC_UNKNOWN && all[i].after_bytes != TP_GC_UNKNOWN)
                TP_PUSH(size.points, (tp_page_point){all[i].end_ns - page->start_ns,
                                                     (double)all[i].after_bytes});
        TP_SORT(size.points, by_time);
        if (size.points.count > 0)
            TP_PUSH(page->series, size);
    }
}

static tp_page_series counter_series(tp_page *page, const tp_series *counter)
{
    tp_buffer text = {0};
    tp_series_label(counter, &text);
    if (page->processes->count > 1)
        tp_buffer_printf(&text, " of process %u", counter->pid);
    tp_page_series series = {.name = tp_page_text(page, "%s", tp_buffer_cstring(&text)),
                             .counter = true};
    tp_buffer_clear(&text);
    tp_series_level_unit(counter, &text);
    series.unit = tp_page_text(page, "%s", tp_buffer_cstring(&text));
    tp_buffer_free(&text);

    TP_EACH (reading, counter->readings) {
        /* A rate is of the interval that ends with its reading. */
        double covered_ns = tp_series_accumulates(counter) ? reading->interval_s * TP_NS_PER_S : 0;
        double time_ns = (double)reading->time_ns - (double)page->start_ns - fmax(0, covered_ns);
        double level = tp_series_level(counter, reading);
        if (isfinite(level) && time_ns < (double)page->duration_ns)
            TP_PUSH(series.points, (tp_page_point){(int64_t)fmax(0, time_ns), level});
    }
    return series;
}

static bool is_ever_nonzero(const tp_page_series *series)
{
    TP_EACH (point, series->points)
        if (point->value != 0)
            return true;
    return false;
}

static void add_counters(tp_page *page, tp_counters *counters)
{
    tp_series_list list = tp_counters_list(counters, false);
    size_t shown = 0;
    TP_EACH (counter, list) {
        tp_page_series series = counter_series(page, *counter);
        if (shown < MOST_COUNTERS && is_ever_nonzero(&series)) {
            TP_PUSH(page->series, series);
            shown++;
        } else {
            TP_VEC_FREE(series.points);
        }
    }
    if (shown < list.count)
        add_fact(page, "Counters",
                 tp_page_text(page, "%zu of %zu are shown: the first %d that are not always zero.",
                              shown, list.count, MOST_COUNTERS));
    for (size_t i = 0; tp_counters_problem(counters, i); i++)
        tp_page_remark(&page->remarks, TP_TONE_WARN,
                       tp_page_text(page, "%s", tp_counters_problem(counters, i)->text));
    TP_VEC_FREE(list);
}

/* Frees `graph`. */
static void add_heap(tp_trace_page *self, tp_heap_graph *graph)
{
    tp_page *page = &self->page;
    self->heap_profile = tp_heap_profile(graph);
    tp_page_profile entry = {.measure = "heap", .profile = self->heap_profile};
    tp_heap_paths paths = {0};
    tp_snapshot snapshot = tp_snapshot_of(graph, &paths);
    tp_notes notes = tp_snapshot_notes(&snapshot, "the snapshot");
    if (notes.count == 0)
        tp_page_remark(&entry.remarks, TP_TONE_GOOD,
                       "The snapshot is whole, and every type has a name.");
    tp_page_add_notes(page, &entry.remarks, "", &notes);
    tp_heap_summary_free(&snapshot.summary);
    tp_heap_paths_free(&paths);
    tp_page_remark(&entry.remarks, TP_TONE_QUIET,
                   "An object is drawn under the one that alone "
                   "keeps it alive, or under its static field; shared ones move up.");
    TP_PUSH(page->profiles, entry);
    tp_heap_graph_free(graph);
}

/* Uses up `self->gcdump`, or reads the file if that is empty. */
static bool read_gcdump(tp_trace_page *self, const tp_args *args, const char *path, tp_error *error)
{
    tp_page *page = &self->page;
    if (tp_args_are_filtered(args))
        tp_usage_error(
            args,
            "the filters are for traces, and %s is a heap snapshot. Search in the page instead.",
            path);
    tp_heap_graph *graph = self->gcdump.size > 0
                               ? tp_heap_load_bytes(args, path, &self->gcdump, error)
                               : tp_heap_load(args, path, error);
    tp_buffer_free(&self->gcdump);
    if (!graph)
        return false;
    add_date(page, graph->taken_unix_ns);
    add_fact(page, "Format", "gcdump");
    add_heap(self, graph);
    return true;
}

static void prepare_query(tp_trace_page *self)
{
    tp_query *query = self->input.query;
    query->grouping.time_slice_ns = self->page.time_slice_ns;
    query->with_lines = true;
    query->marks_mine = true;
    query->gcdump = &self->gcdump;
    tp_state states = query->filter.states;
    if (states & TP_STATE_RUNNING)
        self->running = tp_query_measure(query, &tp_measure_time, TP_STATE_RUNNING);
    if (states & TP_STATE_WAITING)
        self->wall = tp_query_measure(query, &tp_measure_time, states);
    self->allocations = tp_query_measure(query, &tp_measure_alloc, TP_STATE_ALL);
    self->exceptions = tp_query_measure(query, &tp_measure_exceptions, TP_STATE_ALL);
    self->contention = tp_query_measure(query, &tp_measure_contention, TP_STATE_ALL);
    self->requests = tp_page_requests_new(query);
    self->gc = tp_gc_new(&query->filter);
    /* Here the patterns are about functions, so they do not choose counters. */
    tp_filter without_patterns = query->filter;
    without_patterns.include_count = without_patterns.exclude_count = 0;
    self->counters =
        tp_counters_new(&(tp_counters_options){.filter = without_patterns, .by_process = true});
    tp_query_add_sink(query, tp_gc_sink(self->gc));
    tp_query_add_sink(query, tp_counters_sink(self->counters));
    /* Snapshots of several files do not add up to one heap. */
    if (query->inputs.files.count == 1) {
        self->heap = tp_heap_events_new();
        tp_query_add_sink(query, tp_heap_events_sink(self->heap));
    }
}

bool tp_trace_page_read(tp_trace_page *self, const tp_args *args, tp_error *error)
{
    tp_page *page = &self->page;
    tp_input_open_all(&self->input, args, args->operands.items, args->operands.count);
    char *title = tp_input_title(&self->input);
    page->title = tp_page_text(page, "%s", title);
    free(title);
    page->time_slice_ns = choose_time_slice(&self->input.query->inputs);
    const char *path = tp_args_operand(args, 0);
    if (args->operands.count == 1 && tp_heap_file_is_gcdump(path))
        return read_gcdump(self, args, path, error);

    /* Paths lead to the PDBs, so they lose their user names only as the page is saved. */
    bool scrubs = tp_args_switch(args, "scrub", false);
    if (scrubs)
        tp_query_scrub(self->input.query)->keeps_file_paths = true;
    prepare_query(self);
    if (!tp_input_read(&self->input, error))
        return false;
    if (self->gcdump.size > 0)
        return read_gcdump(self, args, path, error);
    if (tp_page_requests_settle(self->requests, &self->input.query->notes))
        page->requests = self->requests;
    describe_trace(page, &self->input);
    add_samples(self);
    add_event_profiles(self);
    if (tp_args_switch(args, "source", !scrubs))
        tp_page_add_sources(page, self->input.query->lines);
    add_pauses(page, tp_gc_result(self->gc));
    add_heap_sizes(page, tp_gc_result(self->gc));
    add_counters(page, self->counters);
    tp_heap_graph *graph = self->heap ? tp_heap_events_graph(self->heap) : NULL;
    if (graph)
        add_heap(self, graph);
    if (page->profiles.count == 0 && tp_args_are_filtered(args))
        tp_log_warning(
            "no stacks match, so the page has no flame graph. Try it without the filters.");
    return true;
}

void tp_trace_page_free(tp_trace_page *self)
{
    tp_profile_free(self->heap_profile);
    tp_page_free(&self->page);
    tp_input_close(&self->input);
    tp_buffer_free(&self->gcdump);
    tp_counters_free(self->counters);
    tp_gc_free(self->gc);
    tp_page_requests_free(self->requests);
    if (self->heap)
        tp_heap_events_free(self->heap);
}
