#include "tool/query/query.h"

#include "tool/base/units.h"
#include "tool/model/folding.h"
#include "tool/model/own_note.h"
#include "tool/model/profile_merge.h"
#include "tool/model/reshape.h"
#include "tool/query/process_table.h"
#include "tool/query/requests/labels.h"

enum {
    MOST_FILES_WARNED_OF = 5
};

typedef struct running_result {
    tp_result result;
    tp_profile_merge merge;
    void *collector; /* the measure's, for the file being read */
    bool owns_collector;
} running_result;

typedef struct tp_query_state {
    tp_error failure; /* of finding the inputs */
    TP_VEC(running_result *) results;
    TP_VEC(tp_sink) sinks;
    TP_VEC(tp_analysis) analyses;
    tp_process_table process_table;
    tp_own_note_reader own_notes;
    tp_trace whole;
    size_t files_read;
    size_t files_cut;
    size_t files_unread;
    bool has_mine;
    bool stopped;
} tp_query_state;

/* Calls a function of every analysis that has it. */
#define NOTIFY(query, function, ...)             \
    TP_EACH (analysis, (query)->state->analyses) \
        if (analysis->function)                  \
    analysis->function(analysis->self, __VA_ARGS__)

tp_query *tp_query_new(const tp_selection *selection, const tp_filter *filter)
{
    tp_query *query = tp_alloc(1, sizeof *query);
    query->state = tp_alloc(1, sizeof *query->state);
    query->state->process_table.processes = &query->processes;
    query->state->own_notes.notes = &query->notes;
    query->filter = *filter;
    (void)tp_inputs_find(&query->inputs, selection, &query->filter, &query->notes,
                         &query->state->failure);
    return query;
}

static void close_pass(tp_pass *pass)
{
    tp_reader_free(pass->reader);
    if (pass->has_symbols)
        tp_lines_next_trace(pass->query->lines, NULL);
    tp_code_map_free(pass->code);
    TP_VEC_FREE(pass->sinks);
    *pass = (tp_pass){0};
}

void tp_query_free(tp_query *query)
{
    if (!query)
        return;
    tp_query_state *state = query->state;
    TP_EACH (analysis, state->analyses)
        if (analysis->free)
            analysis->free(analysis->self);
    TP_EACH (running, state->results) {
        tp_profile_free(tp_profile_merge_finish(&(*running)->merge));
        tp_profile_free((*running)->result.profile);
        free(*running);
    }
    close_pass(&query->last);
    tp_lines_free(query->lines);
    tp_process_table_free(&state->process_table);
    tp_intern_free(&state->own_notes.keys);
    TP_VEC_FREE(state->results);
    TP_VEC_FREE(state->sinks);
    TP_VEC_FREE(state->analyses);
    free(state);
    tp_inputs_free(&query->inputs);
    tp_symbol_search_free(&query->symbols);
    tp_my_code_free(&query->my_code);
    tp_notes_free(&query->notes);
    tp_notes_free(&query->warnings);
    TP_VEC_FREE(query->processes);
    TP_VEC_FREE(query->stages);
    free(query);
}

tp_result *tp_query_measure(tp_query *query, const tp_measure *measure, tp_state states)
{
    running_result *running = tp_alloc(1, sizeof *running);
    running->result = (tp_result){.measure = measure, .states = states};
    TP_PUSH(query->state->results, running);
    return &running->result;
}

void tp_query_add_sink(tp_query *query, tp_sink sink)
{
    TP_PUSH(query->state->sinks, sink);
}

void tp_query_add_analysis(tp_query *query, tp_analysis analysis)
{
    TP_PUSH(query->state->analyses, analysis);
}

void tp_query_add_stage(tp_query *query, tp_stage stage)
{
    TP_PUSH(query->stages, stage);
}

void tp_query_stop(tp_query *query)
{
    query->state->stopped = true;
    tp_reader_stop(query->last.reader);
}

void tp_pass_add(tp_pass *pass, tp_sink sink)
{
    TP_PUSH(pass->sinks, sink);
}

tp_code_map *tp_pass_code(tp_pass *pass)
{
    if (!pass->code)
        pass->code = tp_code_map_new();
    tp_code_map_set_search(pass->code, &pass->query->symbols);
    return pass->code;
}

/* Even without lines, symbols find the methods that generated code has inlined. */
static tp_lines *open_symbols(tp_pass *pass)
{
    tp_query *query = pass->query;
    if (!query->lines)
        query->lines = tp_lines_new(NULL, &query->symbols);
    if (!pass->has_symbols)
        tp_lines_next_trace(query->lines, tp_pass_code(pass));
    pass->has_symbols = true;
    return query->lines;
}

tp_lines *tp_pass_lines(tp_pass *pass)
{
    pass->has_lines = true;
    return open_symbols(pass);
}

tp_tally_options tp_pass_tally(tp_pass *pass)
{
    const tp_query *query = pass->query;
    return (tp_tally_options){.code = tp_pass_code(pass),
                              .filter = query->filter,
                              .grouping = query->grouping,
                              .continued_from_ns =
                                  pass->is_continuation ? pass->file->offset_ns : 0,
                              .stages = query->stages.items,
                              .stage_count = query->stages.count};
}

static tp_pass *open_pass(tp_query *query, const tp_input_file *file)
{
    close_pass(&query->last);
    query->last = (tp_pass){.query = query, .file = file};
    return &query->last;
}

static bool read_into(tp_pass *pass, const tp_sink *sinks, size_t count, bool time_order,
                      tp_error *error)
{
    const tp_query *query = pass->query;
    tp_reader_free(pass->reader);
    pass->reader = tp_reader_new(
        &(tp_reader_options){.name = pass->file->path,
                             .sinks = sinks,
                             .sink_count = count,
                             .time_order = time_order,
                             .offset_ns = pass->file->offset_ns,
                             .instance = pass->instance,
                             .editor = query->editor,
                             .gcdump = query->inputs.files.count == 1 ? query->gcdump : NULL});
    return tp_reader_read_file(pass->reader, pass->file->path, error);
}

/* Names come last in a trace, so a sink that names events as they come needs a reading ahead. */
static bool read_pass(tp_pass *pass, bool names_first, tp_error *error)
{
    tp_query *query = pass->query;
    TP_VEC(tp_sink) sinks = {0};
    if (pass->code)
        TP_PUSH(sinks, tp_code_map_sink(pass->code));
    if (pass->has_symbols)
        TP_PUSH(sinks, (pass->has_lines ? tp_lines_sink : tp_lines_hosts_sink)(query->lines));
    bool ok = true;
    if (names_first && pass->code && pass->file->is_stream) {
        tp_notes_warn(&query->warnings, "read_once",
                      "%s can be read only once, so only code named before an event has a name. "
                      "Save it to a file first.",
                      pass->file->path);
    } else if (names_first && pass->code) {
        ok = read_into(pass, sinks.items, sinks.count, false, error);
        sinks.count = 0;
    }
    TP_EACH (sink, pass->sinks)
        TP_PUSH(sinks, *sink);
    ok = ok && read_into(pass, sinks.items, sinks.count, query->time_order, error);
    TP_VEC_FREE(sinks);
    if (ok && !(query->gcdump && query->gcdump->size > 0))
        pass->trace = tp_reader_trace(pass->reader);
    return ok;
}

/* A file that cannot be read fails again in the main round, and is reported there. */
static bool scan_files(tp_query *query, tp_error *error)
{
    bool is_wanted = false;
    TP_EACH (analysis, query->state->analyses)
        is_wanted |= analysis->scan != NULL;
    if (!is_wanted)
        return true;
    TP_EACH (file, query->inputs.files) {
        if (file->is_stream)
            return tp_fail(error, TP_EXIT_USAGE,
                           "%s can be read only once, and this takes two readings. Save it to a "
                           "file first.",
                           file->path);
        tp_pass *pass = open_pass(query, file);
        NOTIFY(query, scan, pass);
        tp_error ignored;
        (void)read_pass(pass, false, &ignored);
        if (query->gcdump)
            tp_buffer_free(query->gcdump);
        TP_EACH (analysis, query->state->analyses)
            if (analysis->scan && analysis->end)
                analysis->end(analysis->self, pass);
    }
    return true;
}

/* A pattern also matches inlined methods, which only the lines reveal. */
static bool needs_lines(const tp_query *query)
{
    return query->with_lines || tp_filter_has_patterns(&query->filter);
}

/* Results of one measure share its collector. */
static void open_measures(tp_query *query, tp_pass *pass)
{
    TP_EACH (item, query->state->results) {
        running_result *running = *item;
        running_result **first = query->state->results.items;
        while ((*first)->result.measure != running->result.measure)
            first++;
        running->owns_collector = first == item;
        if (running->owns_collector) {
            tp_tally_options options = tp_pass_tally(pass);
            tp_sink sink = running->result.measure->open(&options);
            tp_pass_add(pass, sink);
            running->collector = sink.self;
        }
        running->collector = (*first)->collector;
        if (needs_lines(query) || running->result.with_own_lines)
            tp_pass_lines(pass);
        else if (running->result.measure != &tp_measure_stock_time)
            open_symbols(pass);
        if (running->result.with_own_lines && !needs_lines(query) &&
            query->my_code.pattern_count == 0)
            tp_lines_skip_system(query->lines);
    }
}

static void close_measures(tp_query *query)
{
    TP_EACH (running, query->state->results)
        if ((*running)->owns_collector)
            (*running)->result.measure->close((*running)->collector);
}

void tp_pass_mark_mine(tp_pass *pass, tp_profile *profile)
{
    tp_query *query = pass->query;
    const char *program = "";
    TP_EACH (process, query->state->process_table.found)
        program = process->pid == pass->trace->header.pid ? process->name : program;
    tp_my_code_mark(&query->my_code, tp_pass_code(pass), program, profile);
}

static tp_profile *make_profile(tp_query *query, tp_pass *pass, const running_result *running)
{
    const tp_result *result = &running->result;
    tp_samples_view view = {result->states, pass->has_symbols ? query->lines : NULL};
    tp_profile *profile = result->measure->profile(running->collector, view);
    if (pass->has_lines && !query->with_lines && !result->with_own_lines)
        tp_profile_drop_inlined(profile);
    tp_process_table_place(&query->state->process_table, profile);
    if ((query->marks_mine || query->only_mine) && profile->samples.count > 0)
        tp_pass_mark_mine(pass, profile);
    NOTIFY(query, reshape, pass, profile);
    if (result->measure != &tp_measure_stock_time)
        tp_profile_drop_completed(profile);
    if (query->only_mine) {
        tp_pass_mark_mine(pass, profile); /* the analyses may have added functions */
        query->state->has_mine |= tp_profile_keep_mine(profile) < profile->weight;
    }
    if (query->times_processes)
        tp_process_table_count(&query->state->process_table, profile);
    return profile;
}

static bool add_profiles(tp_query *query, tp_pass *pass, tp_error *error)
{
    TP_EACH (item, query->state->results) {
        running_result *running = *item;
        tp_profile *profile = make_profile(query, pass, running);
        running->merge.time_slice_ns = query->grouping.time_slice_ns;
        running->merge.across_threads = query->grouping.across_threads;
        if (query->inputs.files.count == 1)
            running->merge.sum = profile;
        else if (!tp_profile_merge_add(&running->merge, profile))
            return tp_fail(error, TP_EXIT_FAILED,
                           "%s cannot be added to the other traces: one sampler measures time, and "
                           "the other only counts. Read it alone.",
                           pass->file->path);
    }
    return true;
}

static bool check_whole(tp_query *query, const tp_pass *pass, tp_error *error)
{
    const tp_trace *trace = pass->trace;
    if (trace->complete)
        return true;
    if (query->strict)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s: %s. Leave out --strict to use the %s event%s before that.",
                       pass->file->path, trace->damage, tp_show_count(trace->events).text,
                       tp_plural(trace->events));
    if (query->state->files_cut++ < MOST_FILES_WARNED_OF)
        tp_notes_warn(&query->warnings, "damaged", "%s: %s. Using the %s event%s before that.",
                      pass->file->path, trace->damage, tp_show_count(trace->events).text,
                      tp_plural(trace->events));
    return true;
}

static void add_trace(tp_query *query, const tp_trace *trace)
{
    tp_trace *whole = &query->state->whole;
    if (query->state->files_read++ == 0) {
        *whole = *trace;
    } else {
        whole->events += trace->events;
        whole->lost += trace->lost;
        whole->bytes += trace->bytes;
        whole->complete &= trace->complete;
        whole->end_ns = TP_MAX(whole->end_ns, trace->end_ns);
        whole->span = tp_time_range_join(whole->span, trace->span);
    }
    if (query->inputs.files.count > 1) {
        /* These would dangle once the file is closed. */
        whole->schemas = NULL;
        whole->schema_count = 0;
        whole->damage = NULL;
    }
}

/* A folder may be written to and pruned while it is read, so one bad file does not spoil it. */
static bool excuse_failure(tp_query *query, const tp_input_file *file, const tp_error *error)
{
    if (!file->is_from_folder || query->strict)
        return false;
    if (query->state->files_unread++ < MOST_FILES_WARNED_OF)
        tp_notes_warn(&query->warnings, "unread", "%s", error->message);
    return true;
}

static bool read_file(tp_query *query, const tp_input_file *file, tp_error *error)
{
    tp_query_state *state = query->state;
    tp_pass *pass = open_pass(query, file);
    size_t row = tp_process_table_find(&state->process_table, file->header.pid, file->offset_ns);
    pass->instance = (uint32_t)row;
    pass->is_continuation = row < query->processes.count;
    tp_pass_add(pass, tp_process_table_begin(&state->process_table));
    tp_pass_add(pass, tp_recorded_events_sink(&query->recorded));
    tp_pass_add(pass, tp_own_note_sink(&state->own_notes));
    open_measures(query, pass);
    TP_EACH (shared, state->sinks) {
        tp_sink sink = *shared;
        sink.end = NULL;
        tp_pass_add(pass, sink);
    }
    NOTIFY(query, begin, pass);
    bool ok = read_pass(pass, query->names_first, error) || excuse_failure(query, file, error);
    if (pass->trace) {
        add_trace(query, pass->trace);
        tp_process_table_end(&state->process_table, file->path, pass->trace, &query->filter);
        ok = check_whole(query, pass, error) && add_profiles(query, pass, error);
    }
    NOTIFY(query, end, pass);
    close_measures(query);
    return ok;
}

static void note_bad_files(tp_query *query)
{
    const tp_query_state *state = query->state;
    size_t count = query->inputs.files.count;
    if (state->files_cut > 0 && count > 1)
        tp_notes_warn(&query->notes, "cut_trace", "%zu of the %zu traces %s cut short.",
                      state->files_cut, count, state->files_cut == 1 ? "is" : "are");
    if (state->files_unread > 0)
        tp_notes_warn(&query->notes, "unread_files",
                      "%zu of the %zu traces could not be read, and %s left out.",
                      state->files_unread, count, state->files_unread == 1 ? "is" : "are");
}

/* A shell that started the others has no runtime, and must not thin out their rates. */
static double time_of_processes(const tp_traced_processes *processes)
{
    double all_ns = 0;
    double with_runtime_ns = 0;
    TP_EACH (process, *processes) {
        all_ns += (double)process->duration_ns;
        with_runtime_ns += *process->command_line ? (double)process->duration_ns : 0;
    }
    return with_runtime_ns > 0 ? with_runtime_ns : all_ns;
}

static void finish_result(tp_query *query, running_result *running)
{
    tp_profile *profile = running->result.profile = tp_profile_merge_finish(&running->merge);
    const tp_event_needs *needs = running->result.measure->needs;
    if (needs)
        profile->coverage = profile->count > 0 || profile->basis
                                ? TP_RECORDED
                                : tp_coverage_of(&query->recorded, needs);
    if (query->only_mine && !query->state->has_mine && profile->weight > 0)
        tp_notes_warn(&profile->notes, "no_code_is_mine",
                      "None of this is in code that seems to be yours. Name your modules with "
                      "--my-code.");
    else if (query->only_mine && profile->weight > 0)
        tp_notes_explain(
            &profile->notes, "mine",
            "With --mine, library code counts as the function of yours that called it.");
}

static void finish(tp_query *query)
{
    tp_query_state *state = query->state;
    tp_trace *whole = &state->whole;
    whole->complete &= state->files_unread == 0;
    whole->notes = &query->notes;
    whole->process_ns = time_of_processes(&query->processes);
    query->trace = whole;
    note_bad_files(query);
    TP_EACH (running, state->results)
        finish_result(query, *running);
    TP_EACH (sink, state->sinks)
        if (sink->end)
            sink->end(sink->self, whole);
    NOTIFY(query, finish, query);
}

static void apply_requests(tp_query *query)
{
    bool is_filtered = tp_request_filter_is_set(&query->requests);
    if (query->state->results.count > 0 || (is_filtered && query->names_first))
        tp_query_label_requests(query);
    else if (is_filtered && !query->follows_requests)
        tp_notes_warn(&query->notes, "request_filter_unused",
                      "This is about the whole process: --route, --request and --slower-than leave "
                      "it as it is.");
}

bool tp_query_run(tp_query *query, tp_error *error)
{
    tp_query_state *state = query->state;
    if (state->failure.code != TP_EXIT_OK) {
        *error = state->failure;
        return false;
    }
    apply_requests(query);
    if (!scan_files(query, error))
        return false;
    NOTIFY(query, scanned, query);
    TP_EACH (file, query->inputs.files)
        if (!state->stopped && !read_file(query, file, error))
            return false;
    if (query->gcdump && query->gcdump->size > 0)
        return true;
    if (state->files_read == 0) {
        tp_notes_free(&query->warnings);
        return false; /* with the last file's error */
    }
    finish(query);
    return tp_time_bounds_check(query->inputs.from, query->inputs.to, &query->filter, query->trace,
                                &query->notes, error);
}
