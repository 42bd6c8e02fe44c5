#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/site.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"
#include "tool/query/allocation_sites.h"
#include "tool/query/measures/allocations.h"

#include <math.h>

enum {
    TEXT_ROWS = 20,
    TEXT_STACKS = 5,
    TEXT_FRAMES = 12
};

static const tp_option OPTIONS[] = {
    {"by", NULL, TP_OPTION_CHOICE, "type|function|line|stack", "what to add up by [type]"},
    {"type", NULL, TP_OPTION_TEXT, "NAME", "only types that contain NAME, or match its *"},
    {"heap", NULL, TP_OPTION_CHOICE, "small|large|pinned",
     "only that heap; objects of 85,000 bytes or more are large"},
    {0},
};

/* Each grouping's table has a prefix of these columns. */
static const tp_column COLUMNS[] = {
    {"bytes", "Allocated", TP_COLUMN_BYTES},
    {"share", "Share", TP_COLUMN_SHARE},
    {"events", "Events", TP_COLUMN_COUNT},
    {"type", "Type", TP_COLUMN_TEXT},
    {"function", "Function", TP_COLUMN_TEXT},
    {"module", NULL, TP_COLUMN_TEXT},
    {NULL, "Line", TP_COLUMN_TEXT},
    {"file", NULL, TP_COLUMN_TEXT},
    {"line", NULL, TP_COLUMN_ID},
    {"last_line", NULL, TP_COLUMN_COUNT},
};
static const size_t COLUMN_COUNTS[] = {
    [TP_ALLOCATIONS_BY_TYPE] = 4, [TP_ALLOCATIONS_BY_FUNCTION] = 6, [TP_ALLOCATIONS_BY_LINE] = 10};

typedef struct allocation_report {
    const tp_args *args;
    const tp_trace *trace;
    const tp_profile *profile;
    tp_allocation_basis basis;
    tp_allocation_grouping by;
    tp_allocation_sites sites;
} allocation_report;

static void add_row(tp_table *table, const allocation_report *r, const tp_allocation_site *site)
{
    tp_table_number(table, site->bytes);
    tp_table_number(table, tp_share(site->bytes, r->profile->weight));
    tp_table_number(table, (double)site->events);
    tp_table_text(table, site->type);
    if (r->by == TP_ALLOCATIONS_BY_TYPE)
        return;
    const tp_function *function = tp_profile_function(r->profile, site->stack);
    tp_table_text(table, function->name);
    tp_table_text(table, function->module);
    if (r->by == TP_ALLOCATIONS_BY_FUNCTION)
        return;
    const tp_frame *frame = tp_profile_frame(r->profile, site->stack);
    char *place = tp_frame_place(frame);
    tp_table_text(table, frame->line ? place : NULL);
    tp_table_text(table, frame->file);
    tp_table_id(table, frame->line);
    tp_table_number(table, frame->last_line ? (double)frame->last_line : NAN);
    free(place);
}

static void print_table(const allocation_report *r, tp_json *json)
{
    tp_column columns[TP_COUNT_OF(COLUMNS) + 1] = {{0}};
    memcpy(columns, COLUMNS, COLUMN_COUNTS[r->by] * sizeof *columns);
    tp_table table = {.columns = columns, .limit = tp_row_limit(r->args, TEXT_ROWS)};
    TP_EACH (site, r->sites)
        add_row(&table, r, site);
    if (json)
        tp_table_json(&table, json, "rows");
    else
        tp_table_print(&table);
    tp_table_free(&table);
}

static void print_stack(const tp_profile *profile, uint32_t stack)
{
    for (int shown = 0; stack != TP_ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const tp_frame *frame = tp_profile_frame(profile, stack);
        const char *name = tp_profile_function(profile, stack)->name;
        if (shown++ == TEXT_FRAMES) {
            tp_print_line("    … (--json has every frame)");
            return;
        }
        char *place = frame->line ? tp_frame_place(frame) : NULL;
        tp_print_line("    %s%s%s", name, place ? "  " : "", place ? place : "");
        free(place);
    }
}

static void print_stacks(const allocation_report *r)
{
    size_t shown = TP_MIN(r->sites.count, tp_row_limit(r->args, TEXT_STACKS));
    for (size_t i = 0; i < shown; i++) {
        const tp_allocation_site *site = &r->sites.items[i];
        fputs(i > 0 ? "\n" : "", stdout);
        tp_print_line("  %s (%s) of %s", tp_show_bytes(site->bytes).text,
                      tp_show_share(tp_share(site->bytes, r->profile->weight)).text, site->type);
        print_stack(r->profile, site->stack);
    }
    if (r->sites.count > shown)
        printf("\n  … and %s more\n", tp_show_count(r->sites.count - shown).text);
}

static void write_stack(tp_json *json, const tp_profile *profile, uint32_t stack)
{
    tp_json_begin_array(json, "stack");
    for (; stack != TP_ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const tp_frame *frame = tp_profile_frame(profile, stack);
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "function", tp_profile_function(profile, stack)->name);
        tp_json_string(json, "module", tp_profile_function(profile, stack)->module);
        tp_json_string(json, "file", frame->file);
        tp_json_uint(json, "line", frame->line);
        tp_json_number(json, "last_line", frame->last_line ? (double)frame->last_line : NAN);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_stacks(const allocation_report *r, tp_json *json)
{
    tp_json_begin_array(json, "rows");
    for (size_t i = 0; i < TP_MIN(r->sites.count, tp_row_limit(r->args, TEXT_STACKS)); i++) {
        const tp_allocation_site *site = &r->sites.items[i];
        tp_json_begin_object(json, NULL);
        tp_json_number(json, "bytes", round(site->bytes));
        tp_json_number(json, "share", tp_share(site->bytes, r->profile->weight));
        tp_json_uint(json, "events", site->events);
        tp_json_string(json, "type", site->type);
        write_stack(json, r->profile, site->stack);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void print_json(const allocation_report *r)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_trust_json(&json, r->trace, r->profile);
    tp_json_string(&json, "basis", tp_allocation_basis_name(r->basis));
    tp_json_number(&json, "bytes", round(r->profile->weight));
    tp_json_uint(&json, "events", r->profile->count);
    if (r->by == TP_ALLOCATIONS_BY_STACK)
        write_stacks(r, &json);
    else
        print_table(r, &json);
    tp_json_end_object(&json);
}

static void print_text(const allocation_report *r)
{
    if (r->profile->count == 0) {
        if (r->basis == TP_ALLOCATIONS_NONE)
            tp_print_none_measured(r->args, &tp_measure_alloc, r->profile);
        else
            tp_print_line("No allocations match. Try it without --type, --heap and the filters.");
        tp_trust_print(r->trace, NULL);
        return;
    }
    bool ticks = r->basis == TP_ALLOCATIONS_TICKS;
    tp_print_heading("%s allocated, estimated from %s %s%s", tp_show_bytes(r->profile->weight).text,
                     tp_show_count(r->profile->count).text,
                     ticks ? "allocation tick" : "random sample", tp_plural(r->profile->count));
    tp_print_line(
        ticks ? "A tick charges about 100 KB to the object that crossed the mark, so a "
                "regular pattern can skew the shares."
              : "The estimates are unbiased. A row of 100 events is good to about 20%%, and "
                "one of 10,000 to 2%%.");
    putchar('\n');
    if (r->by == TP_ALLOCATIONS_BY_STACK)
        print_stacks(r);
    else
        print_table(r, NULL);
    tp_trust_print(r->trace, r->by == TP_ALLOCATIONS_BY_TYPE ? NULL : r->profile);
}

static tp_allocation_grouping chosen_grouping(const tp_args *args)
{
    return (tp_allocation_grouping)tp_args_choice(args, "by", TP_ALLOCATIONS_BY_TYPE);
}

static int print(const tp_input *input, tp_profile *profile)
{
    allocation_report r = {input->args, input->trace, profile, tp_allocation_basis_in(profile),
                           .by = chosen_grouping(input->args)};
    r.sites = tp_allocation_sites_of(profile, r.by);
    (tp_wants_json(r.args) ? print_json : print_text)(&r);
    TP_VEC_FREE(r.sites);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    tp_label_pattern labels[] = {{TP_LABEL_TYPE, tp_args_text(args, "type", "*")},
                                 {TP_LABEL_HEAP, tp_args_text(args, "heap", NULL)}};
    input.query->filter.labels = labels;
    input.query->filter.label_count = labels[1].pattern ? 2 : tp_args_has(args, "type");
    tp_measure_request request = {&tp_measure_alloc, .grouping.across_threads = true,
                                  .lines = chosen_grouping(args) >= TP_ALLOCATIONS_BY_LINE};
    return tp_finish_measure_view(&input, request, print);
}

const tp_variant tp_view_alloc = {
    .name = "alloc",
    .summary = "allocated bytes by type, function, line or stack",
    .rank = 100,
    .options = {OPTIONS, tp_symbol_options},
    .run = run,
};
