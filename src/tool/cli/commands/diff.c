#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/page_output.h"
#include "tool/cli/trust.h"
#include "tool/host/file.h"
#include "tool/query/cpu_demand.h"

#include <float.h>
#include <math.h>

static const tp_option OPTIONS[] = {
    {"fail-above", NULL, TP_OPTION_TEXT, "PERCENT",
     "exit with 6 if a function or the whole grew by more than this, beyond noise"},
    {"scale", NULL, TP_OPTION_CHOICE, "auto|none|total",
     "allow for a longer recording or a slower machine by the factor that most functions share, "
     "not at all, or by comparing shares [auto]"},
    {"output", "-o", TP_OPTION_PATH, "FILE", "also write a page with a red and blue flame graph"},
    {0},
};

/* A gate puts this much growth in most functions down to the machine, unless --scale is given. */
static const double MOST_EXCUSED_GROWTH = 0.25;

/* Runs of a fixed time still differ in length by this much, through start-up and exit. */
static const double SAME_LENGTH_TOLERANCE = 0.15;

static const char *const SIDE_NAMES[TP_SIDES] = {"before", "after"};
static const char *const SIDE_TITLES[TP_SIDES] = {"Before: ", "After: "};
static const char FIXED_TIME_DOUBT[] =
    "The recordings are about equally long. If they ran for a fixed time, they did different "
    "amounts of work, which alone can make them differ. Record a fixed amount of work, or compare "
    "shares after the warm-up, with --scale total --from TIME.";

typedef struct diff {
    const tp_args *args;
    tp_measured sides[TP_SIDES];
    tp_cpu_demand demands[TP_SIDES];
    bool differs_by_load; /* fixed-time runs that got different amounts of CPU time */
    tp_comparison comparison;
    tp_notes notes;
    double limit; /* infinite without --fail-above */
} diff;

static tp_shown show_weight(const diff *self, double weight)
{
    tp_unit unit = self->comparison.merged->unit;
    if (unit == TP_UNIT_COUNT)
        return tp_show_count((uint64_t)llround(weight));
    return unit == TP_UNIT_BYTES ? tp_show_bytes(weight) : tp_show_duration(weight);
}

static double growth_of(const tp_change *change)
{
    return change->before > 0 ? change->after / change->before - 1 : NAN;
}

static tp_shown show_growth(const tp_change *change)
{
    tp_shown shown = {"new"};
    if (change->before > 0)
        snprintf(shown.text, sizeof shown.text, "%+.1f%%", 100 * growth_of(change));
    return shown;
}

static const char *verdict_of(const diff *self, const tp_change *change)
{
    bool is_time = self->comparison.merged->unit == TP_UNIT_NANOSECONDS;
    if (!change->significant)
        return "noise";
    if (change->after > change->before)
        return is_time ? "slower" : "more";
    return is_time ? "faster" : "less";
}

static const tp_function *function_of(const diff *self, const tp_change *change)
{
    return &self->comparison.merged->functions.items[change->function];
}

/* The first function over the limit, else the whole if that is over it, else NULL. */
static const tp_change *find_failure(const diff *self)
{
    const tp_comparison *comparison = &self->comparison;
    if (isinf(self->limit))
        return NULL;
    TP_EACH (change, comparison->changes)
        if (tp_change_exceeds(comparison, change, self->limit))
            return change;
    return tp_change_exceeds(comparison, &comparison->whole, self->limit) ? &comparison->whole
                                                                          : NULL;
}

/* The growth that scaling took out of every function. */
static double scaled_growth(const diff *self)
{
    return 1 / self->comparison.scale - 1;
}

static bool scale_hides_too_much(const diff *self)
{
    return !tp_args_has(self->args, "scale") && !self->differs_by_load &&
           scaled_growth(self) > fmax(self->limit, MOST_EXCUSED_GROWTH);
}

/* The caller frees it. */
static char *describe_scale(const diff *self)
{
    if (self->differs_by_load)
        return tp_format(
            "The later trace is multiplied by %.3f, to make the totals equal: the runs "
            "are equally long, and the one with less CPU time spent the rest waiting "
            "for a processor. --scale none compares them as recorded.",
            self->comparison.scale);
    return tp_format("The later trace is multiplied by %.3f, %s. --scale none compares them as "
                     "recorded.",
                     self->comparison.scale,
                     tp_args_choice(self->args, "scale", TP_SCALING_AUTO) == TP_SCALING_AUTO
                         ? "since most functions differ by one factor, as in a recording of "
                           "another length or on another machine"
                         : "to make the totals equal");
}

static void add_text_row(const diff *self, tp_table *table, const tp_change *change)
{
    const tp_function *function = function_of(self, change);
    char *name = tp_format("%s%s", function->name, change->with_callees ? " (with callees)" : "");
    tp_table_text(table, show_growth(change).text);
    tp_table_number(table, change->before);
    tp_table_number(table, change->after);
    tp_table_number(table, change->noise);
    tp_table_text(table, verdict_of(self, change));
    tp_table_text(table, name);
    tp_table_text(table, function->module);
    free(name);
}

static void print_text(const diff *self)
{
    static const tp_column_type TYPES[] = {[TP_UNIT_NANOSECONDS] = TP_COLUMN_DURATION,
                                           [TP_UNIT_BYTES] = TP_COLUMN_BYTES,
                                           [TP_UNIT_COUNT] = TP_COLUMN_COUNT};
    tp_column_type type = TYPES[self->comparison.merged->unit];
    const tp_column columns[] = {
        {NULL, "Change", TP_COLUMN_TEXT},
        {NULL, "Before", type},
        {NULL, "After", type},
        {NULL, "Noise", type},
        {NULL, "Verdict", TP_COLUMN_TEXT},
        {NULL, "Function", TP_COLUMN_TEXT},
        {NULL, "Module", TP_COLUMN_TEXT},
        {0},
    };
    tp_table table = {.columns = columns, .limit = tp_row_limit(self->args, 15)};
    TP_EACH (change, self->comparison.changes)
        add_text_row(self, &table, change);

    const tp_change *whole = &self->comparison.whole;
    tp_print_heading("In all (%s): %s before, %s after: %s, %s", self->sides[0].title,
                     show_weight(self, whole->before).text, show_weight(self, whole->after).text,
                     show_growth(whole).text,
                     whole->significant ? verdict_of(self, whole) : "within noise");
    tp_table_print(&table);
    tp_table_free(&table);
    TP_EACH (note, self->notes) {
        if (note->tone != TP_TONE_WARN) {
            putchar('\n');
            tp_print_line("%s", note->text);
        }
    }
}

static void write_amounts(tp_json *json, const tp_change *change)
{
    tp_json_number(json, "before", round(change->before));
    tp_json_number(json, "after", round(change->after));
    tp_json_number(json, "change", growth_of(change));
    tp_json_number(json, "noise", round(change->noise));
    tp_json_bool(json, "significant", change->significant);
}

static void print_json(const diff *self)
{
    const tp_comparison *comparison = &self->comparison;
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "measure", self->sides[0].name);
    tp_json_string(&json, "unit", tp_comparison_unit(comparison));
    for (int side = 0; side < TP_SIDES; side++) {
        tp_json_begin_object(&json, SIDE_NAMES[side]);
        tp_trust_json(&json, self->sides[side].input.trace, self->sides[side].profile);
        tp_json_end_object(&json);
    }
    tp_json_number(&json, "scale", comparison->scale);
    tp_notes_json(&self->notes, &json, "notes");
    tp_json_bool(&json, "failed", find_failure(self) || scale_hides_too_much(self));
    tp_json_begin_object(&json, "total");
    write_amounts(&json, &comparison->whole);
    tp_json_end_object(&json);
    tp_json_begin_array(&json, "rows");
    for (size_t i = 0; i < TP_MIN(comparison->changes.count, tp_row_limit(self->args, 0)); i++) {
        const tp_change *change = &comparison->changes.items[i];
        tp_json_begin_object(&json, NULL);
        tp_json_string(&json, "function", function_of(self, change)->name);
        tp_json_string(&json, "module", function_of(self, change)->module);
        tp_json_bool(&json, "with_callees", change->with_callees);
        write_amounts(&json, change);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_object(&json);
}

static double length_ns(const tp_measured *side)
{
    return side->input.trace->process_ns;
}

static bool are_equally_long(const diff *self)
{
    double before_ns = length_ns(&self->sides[TP_BEFORE]);
    return fabs(length_ns(&self->sides[TP_AFTER]) - before_ns) <= SAME_LENGTH_TOLERANCE * before_ns;
}

/* A trace does not say how much work was done, and in a fixed time that is up to the machine. Equal
 * lengths are the only sign. Whoever gives --scale has thought of it. */
static bool may_be_of_fixed_time(const diff *self)
{
    const tp_comparison *comparison = &self->comparison;
    bool has_change = comparison->whole.significant || scale_hides_too_much(self) ||
                      (comparison->changes.count > 0 && comparison->changes.items[0].significant);
    return has_change && !tp_args_has(self->args, "scale") && !self->differs_by_load &&
           are_equally_long(self);
}

/* Those of the comparison itself, for the text, the JSON and the page alike. */
static tp_notes comparison_notes(const diff *self)
{
    tp_notes notes = {0};
    if (self->comparison.scale != 1) {
        char *scale = describe_scale(self);
        tp_notes_explain(&notes, "scale", "%s", scale);
        free(scale);
    }
    if (may_be_of_fixed_time(self))
        tp_notes_warn(&notes, "fixed_time", "%s", FIXED_TIME_DOUBT);
    if (self->differs_by_load)
        tp_notes_warn(&notes, "busy_machine",
                      "The machine's load differed between the runs, so only shares are compared. "
                      "That cannot show a change that slows everything alike.");
    const tp_profile *before = self->sides[TP_BEFORE].profile;
    const tp_profile *after = self->sides[TP_AFTER].profile;
    if (before->cpu_clock != after->cpu_clock || strcmp(before->sampler, after->sampler) != 0)
        tp_notes_warn(&notes, "different_samplers",
                      "The traces come from different samplers (%s by '%s', and %s by '%s'), "
                      "which alone can make them differ. Record both the same way.",
                      tp_profile_time_name(before), before->sampler, tp_profile_time_name(after),
                      after->sampler);
    else if (tp_notes_have(&before->notes, TP_FRAME_POINTERS_NOTE) !=
             tp_notes_have(&after->notes, TP_FRAME_POINTERS_NOTE))
        tp_notes_warn(&notes, "different_versions",
                      "Only one side was recorded with whole stacks and labels for the runtime's "
                      "time, which alone makes them differ. Record both with one version.");
    return notes;
}

static void warn_of_doubts(const diff *self)
{
    for (int side = 0; side < TP_SIDES; side++) {
        const tp_measured *measured = &self->sides[side];
        tp_notes notes = tp_trust_notes(measured->input.trace, measured->profile);
        TP_EACH (note, notes)
            if (note->tone == TP_TONE_WARN)
                tp_log_warning("%s: %s", measured->input.path, note->text);
        tp_notes_free(&notes);
    }
    TP_EACH (note, self->notes)
        if (note->tone == TP_TONE_WARN)
            tp_log_warning("%s", note->text);
}

static const char *measure_title(const tp_measured *side)
{
    if (side->measure != &tp_measure_time)
        return side->measure->noun;
    return side->profile->unit == TP_UNIT_COUNT ? "samples" : tp_profile_time_name(side->profile);
}

static bool save_page(const diff *self, const char *path, tp_error *error)
{
    const char *before = self->sides[TP_BEFORE].input.path;
    const char *after = self->sides[TP_AFTER].input.path;
    tp_page page = {.comparison = &self->comparison};
    page.title = tp_page_text(&page, "%s → %s", tp_path_base(before), tp_path_base(after));
    TP_PUSH(page.facts, (tp_page_fact){"Before", before});
    TP_PUSH(page.facts, (tp_page_fact){"After", after});
    TP_PUSH(page.facts, (tp_page_fact){"Measure", measure_title(&self->sides[TP_BEFORE])});
    tp_page_remark(&page.remarks, TP_TONE_QUIET,
                   "Width is both traces together. The colour of "
                   "a narrow frame may be noise.");
    tp_page_add_filters(&page, self->args);
    tp_notes own = {0};
    tp_notes_append(&own, &self->notes);
    tp_page_add_notes(&page, &page.remarks, "", &own);
    for (int side = 0; side < TP_SIDES; side++) {
        tp_notes notes = tp_trust_notes(self->sides[side].input.trace, self->sides[side].profile);
        tp_page_add_notes(&page, &page.remarks, SIDE_TITLES[side], &notes);
    }
    TP_PUSH(page.profiles,
            (tp_page_profile){.measure = "diff", .profile = self->comparison.merged});
    bool ok = tp_page_save(&page, self->args, path, tp_file_is_same(path, before) ? before : after,
                           error);
    tp_page_free(&page);
    return ok;
}

/* A gate that passes should not seem sharper than its samples let it be. */
static void note_sensitivity(const diff *self)
{
    double finest = INFINITY;
    TP_EACH (change, self->comparison.changes)
        if (change->before > 0)
            finest = fmin(finest, change->noise / change->before);
    if (isfinite(finest) && finest > self->limit)
        tp_log_note("Passed, but with these samples no function shows a change below %s. Record "
                    "for longer, or with a higher --rate, to see one of %g%%.",
                    tp_show_share(finest).text, 100 * self->limit);
}

static bool check_limit(const diff *self, tp_error *error)
{
    const tp_change *failure = find_failure(self);
    if (!failure && scale_hides_too_much(self))
        return tp_fail(error, TP_EXIT_REGRESSION,
                       "most functions grew by %.0f%%, above the limit of %g%%. If that is only a "
                       "longer recording or a slower machine, add --scale auto.",
                       100 * scaled_growth(self), 100 * self->limit);
    if (!failure) {
        if (!tp_args_has(self->args, "scale") && !self->differs_by_load &&
            scaled_growth(self) > self->limit)
            tp_log_warning("passed, but most functions grew by %.0f%%, which was put down to the "
                           "machine or the recording's length. --scale none counts it.",
                           100 * scaled_growth(self));
        note_sensitivity(self);
        return true;
    }
    return tp_fail(
        error, TP_EXIT_REGRESSION, "%s went from %s to %s (%s), above the limit of %g%%.",
        failure == &self->comparison.whole ? "The total" : function_of(self, failure)->name,
        show_weight(self, failure->before).text, show_weight(self, failure->after).text,
        show_growth(failure).text, 100 * self->limit);
}

/* If most of the time is unchanged, both runs did the same work, whatever their load was. */
static void compare_sides(diff *self)
{
    const tp_profile *before = self->sides[TP_BEFORE].profile;
    const tp_profile *after = self->sides[TP_AFTER].profile;
    tp_scaling scaling = (tp_scaling)tp_args_choice(self->args, "scale", TP_SCALING_AUTO);
    self->comparison = tp_compare(before, after, scaling);
    self->differs_by_load =
        scaling == TP_SCALING_AUTO && !self->comparison.is_mostly_unchanged &&
        are_equally_long(self) &&
        tp_cpu_demand_differs_by_load(&self->demands[TP_BEFORE], &self->demands[TP_AFTER]);
    if (!self->differs_by_load)
        return;
    tp_comparison_free(&self->comparison);
    /* --from is taken to skip the start-up. */
    scaling = tp_args_has(self->args, "from") ? TP_SCALING_TOTAL : TP_SCALING_WORK;
    self->comparison = tp_compare(before, after, scaling);
}

static bool compare(diff *self, tp_error *error)
{
    if (self->sides[TP_BEFORE].profile->unit != self->sides[TP_AFTER].profile->unit)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s and %s cannot be compared: one sampler measures time, and the other "
                       "only counts. Record both the same way.",
                       self->sides[TP_BEFORE].input.path, self->sides[TP_AFTER].input.path);
    compare_sides(self);
    self->notes = comparison_notes(self);
    const char *output = tp_args_text(self->args, "output", NULL);
    bool page_takes_stdout = output && strcmp(output, "-") == 0;
    if (!page_takes_stdout)
        (tp_wants_json(self->args) ? print_json : print_text)(self);
    fflush(stdout);
    warn_of_doubts(self);
    bool ok = (!output || save_page(self, output, error)) && check_limit(self, error);
    tp_notes_free(&self->notes);
    tp_comparison_free(&self->comparison);
    return ok;
}

static int run(const tp_args *args)
{
    diff self = {.args = args, .limit = tp_args_share(args, "fail-above", DBL_MAX, INFINITY)};
    tp_error error;
    bool ok = true;
    int opened = 0;
    for (; ok && opened < TP_SIDES; opened++) {
        tp_sink demand = tp_cpu_demand_sink(&self.demands[opened]);
        ok = tp_measured_read(&self.sides[opened], args, &args->operands.items[opened], 1,
                              (tp_measure_request){.states = TP_STATE_RUNNING, .sink = &demand},
                              &error);
    }
    ok = ok && compare(&self, &error);
    while (opened > 0)
        tp_measured_close(&self.sides[--opened]);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_diff = {
    .name = "diff",
    .usage = "BEFORE AFTER [OPTIONS]",
    .summary = "show what got slower or faster",
    .details = "Compares each function's own time, and tells a change from sampling noise. Each "
               "side may be a folder of traces.",
    .examples = {"tracepipe diff main.nettrace branch.nettrace",
                 "tracepipe diff main.nettrace branch.nettrace --fail-above 5% -o diff.html"},
    .topic = TP_TOPIC_READ,
    .rank = 20,
    .min_operands = TP_SIDES,
    .max_operands = TP_SIDES,
    .options = {OPTIONS, tp_measure_options, tp_page_options, tp_table_options, tp_filter_options,
                tp_my_code_options, tp_input_options},
    .run = run,
};
