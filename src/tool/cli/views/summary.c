/* The default view: one pass with every analysis, then what matters most, first. */
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/process_list.h"
#include "tool/cli/profile_views.h"
#include "tool/cli/symbol_options.h"
#include "tool/model/reshape.h"
#include "tool/query/highlights.h"

#include <math.h>

enum {
    DEFAULT_ROWS = 10,
    PROCESS_ROWS = 5
};

typedef struct summary {
    const tp_input *input;
    tp_profile *profile;
    tp_highlights highlights;
    tp_table table;
    tp_table processes;
    tp_hot_line own;
    tp_frame own_frame; /* a copy, since the profile grows */
} summary;

static void write_hot_line(tp_json *json, const summary *result)
{
    const tp_frame *frame = result->own.frame;
    const tp_profile *profile = result->profile;
    if (!frame) {
        tp_json_raw(json, "hottest_line", "null");
        return;
    }
    tp_json_begin_object(json, "hottest_line");
    tp_json_string(json, "function", profile->functions.items[frame->function].name);
    tp_json_string(json, "file", frame->file);
    tp_json_uint(json, "line", frame->line);
    tp_json_number(json, "last_line", frame->last_line ? (double)frame->last_line : NAN);
    tp_json_number(json, "share", tp_share(result->own.weight, profile->weight));
    tp_json_number(json, "library_share", tp_share(result->own.library_weight, profile->weight));
    tp_json_end_object(json);
}

/* The part of the trace that --from and --to leave. */
static int64_t selected_ns(const tp_input *input)
{
    return tp_time_range_ns(tp_filter_clip(&input->query->filter, input->trace->span));
}

static void print_json(const summary *result)
{
    const tp_trace *trace = result->input->trace;
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_trust_json(&json, trace, result->profile);
    tp_json_int(&json, "duration_ns", tp_time_range_ns(trace->span));
    tp_json_int(&json, "selected_ns", selected_ns(result->input));
    tp_json_uint(&json, "events", trace->events);
    tp_json_begin_array(&json, "highlights");
    TP_EACH (highlight, result->highlights) {
        tp_json_begin_object(&json, NULL);
        tp_json_string(&json, "view", highlight->view);
        tp_json_string(&json, "text", highlight->text);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    write_hot_line(&json, result);
    tp_table_json(&result->processes, &json, "processes");
    tp_table_json(&result->table, &json, "rows");
    tp_json_end_object(&json);
}

/* The inputs and the filters, as they would be typed again. Free it. */
static char *spell_selection(const tp_input *input)
{
    const tp_option *const filters[TP_MAX_OPTION_GROUPS] = {tp_filter_options};
    tp_buffer text = {0};
    tp_buffer_text(&text, input->typed);
    TP_EACH (given, input->args->given) {
        if (!tp_groups_have(filters, given->option->name))
            continue;
        tp_buffer_printf(&text, " --%s ", given->option->name);
        tp_spell_word(&text, given->text);
    }
    char *spelled = tp_strdup(tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    return spelled;
}

static void print_next_step(const summary *result)
{
    const tp_input *input = result->input;
    const char *path = input->typed;
    char *selection = spell_selection(input);
    const char *view = result->highlights.count > 0 ? result->highlights.items[0].view : NULL;
    if (view && strcmp(view, TP_HEAP_HIGHLIGHT) == 0)
        tp_print_line("Next: tracepipe heap report %s, or tracepipe view %s", path, path);
    else if (input->query->processes.count > 1 && !tp_args_has(input->args, "process"))
        tp_print_line("Next: tracepipe report %s --process %u, or tracepipe view %s", selection,
                      (unsigned)result->processes.cells.items[0].id, selection);
    else if (view)
        tp_print_line("Next: tracepipe report %s %s%s, or tracepipe view %s", selection, view,
                      strcmp(view, "lines") == 0 ? " --mine" : "", selection);
    else
        tp_print_line("Next: tracepipe info %s, or tracepipe events %s", path, path);
    free(selection);
}

/* Beside a selection it gives no totals, since chunks outside it were never read. */
static void print_heading(const tp_input *input)
{
    uint64_t events = input->trace->events;
    tp_shown length = tp_show_duration((double)selected_ns(input));
    if (tp_args_has(input->args, "from") || tp_args_has(input->args, "to"))
        tp_print_heading("%s: %s selected", input->path, length.text);
    else
        tp_print_heading("%s: %s, %s event%s", input->path, length.text, tp_show_count(events).text,
                         tp_plural(events));
}

static void print_text(const summary *result)
{
    const tp_trace *trace = result->input->trace;
    print_heading(result->input);
    TP_EACH (highlight, result->highlights) {
        printf("  %s%-11s%s ", tp_style_code(stdout, TP_STYLE_CYAN), highlight->view,
               tp_style_code(stdout, TP_STYLE_PLAIN));
        tp_print_line("%s", highlight->text);
    }
    putchar('\n');
    size_t process_count = result->input->query->processes.count;
    if (process_count > 1) {
        tp_print_heading("%zu processes", process_count);
        tp_table_print(&result->processes);
        putchar('\n');
    }
    tp_print_samples_report(result->input->args, "Top functions", trace, result->profile,
                            &result->table);
    putchar('\n');
    print_next_step(result);
}

static void report(const tp_input *input, tp_highlight_finder *finder, tp_profile *samples)
{
    const tp_args *args = input->args;
    summary result = {.input = input, .profile = samples};
    result.own = tp_hot_line_of(samples);
    if (result.own.frame) {
        result.own_frame = *result.own.frame;
        result.own.frame = &result.own_frame;
    }
    tp_profile_drop_inlined(samples); /* so that the functions are those of `top` */
    result.highlights = tp_highlight_finder_finish(finder, samples, &result.own);
    result.processes = tp_process_list(input->query, tp_wants_json(args) ? SIZE_MAX : PROCESS_ROWS);
    result.table = tp_function_table(result.profile, false, tp_row_limit(args, DEFAULT_ROWS));
    (tp_wants_json(args) ? print_json : print_text)(&result);
    tp_table_free(&result.processes);
    tp_table_free(&result.table);
    tp_highlights_free(&result.highlights);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    input.query->grouping.across_threads = true;
    input.query->marks_mine = true;
    input.query->times_processes = true;
    tp_result *samples = tp_input_measure(&input, &tp_measure_time, TP_STATE_RUNNING);
    samples->with_own_lines = true;
    tp_highlight_finder *finder = tp_highlight_finder_new(input.query);

    tp_error error;
    bool ok = tp_input_read(&input, &error);
    if (ok)
        report(&input, finder, samples->profile);
    tp_highlight_finder_free(finder);
    tp_input_close(&input);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_variant tp_view_summary = {
    .name = "summary",
    .summary = "what matters most in this trace (the default)",
    .rank = -10,
    .options = {tp_symbol_options},
    .run = run,
};
