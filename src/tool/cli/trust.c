#include "tool/cli/trust.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/input.h"
#include "tool/model/page_events.h"
#include "tool/query/coverage.h"

#include <math.h>

static bool has_samples(const tp_profile *profile)
{
    return profile && profile->state_basis != TP_STATES_NONE;
}

void tp_trust_json(tp_json *json, const tp_trace *trace, const tp_profile *profile)
{
    static const char *const BASES[] = {[TP_STATES_SAMPLED] = "sampled",
                                        [TP_STATES_MEASURED] = "measured",
                                        [TP_STATES_ESTIMATED] = "estimated"};
    if (has_samples(profile)) {
        tp_json_string(json, "clock", tp_profile_clock(profile));
        tp_json_uint(json, "samples", profile->count);
        tp_json_number(json, "sampled_ns",
                       profile->unit == TP_UNIT_NANOSECONDS ? round(profile->weight) : NAN);
        tp_json_string(json, "sampler", *profile->sampler ? profile->sampler : NULL);
        tp_json_string(json, "states", *profile->sampler ? BASES[profile->state_basis] : NULL);
        tp_json_uint(json, "lost_samples", profile->lost_count);
    }
    tp_json_bool(json, "complete", trace->complete);
    tp_json_uint(json, "lost", trace->lost);
    if (profile) {
        tp_json_number(json, "named_share", profile->named_share);
        tp_json_uint(json, "cut_stacks", profile->cut_count);
        tp_json_uint(json, "broken_stacks", profile->broken_count + profile->gapped_count);
        tp_json_string(json, "coverage", tp_coverage_name(profile->coverage));
    }
    tp_notes notes = tp_trust_notes(trace, profile);
    tp_notes_json(&notes, json, "notes");
    tp_notes_free(&notes);
}

void tp_trust_print(const tp_trace *trace, const tp_profile *profile)
{
    tp_notes notes = tp_trust_notes(trace, profile);
    if (notes.count > 0)
        putchar('\n');
    TP_EACH (note, notes) {
        tp_style style = note->tone == TP_TONE_WARN ? TP_STYLE_YELLOW : TP_STYLE_DIM;
        printf("%sNote:%s ", tp_style_code(stdout, style), tp_style_code(stdout, TP_STYLE_PLAIN));
        tp_print_line("%s", note->text);
    }
    tp_notes_free(&notes);
}

void tp_trust_warn(const tp_trace *trace, const tp_profile *profile)
{
    tp_trace whole = *trace;
    whole.complete = true; /* reading it has warned of that */
    tp_notes notes = tp_trust_notes(&whole, profile);
    TP_EACH (note, notes)
        (note->tone == TP_TONE_WARN ? tp_log_warning : tp_log_note)("%s", note->text);
    tp_notes_free(&notes);
}

char *tp_trust_clock(const tp_profile *profile)
{
    if (strcmp(profile->sampler, TP_BROWSER_SAMPLER) == 0)
        return tp_format("%s sample%s taken by counting calls and loop turns, not time",
                         tp_show_count(profile->count).text, tp_plural(profile->count));
    if (profile->unit == TP_UNIT_COUNT)
        return tp_format("%s sample%s of running code (this sampler gives shares of CPU "
                         "time, not seconds)",
                         tp_show_count(profile->count).text, tp_plural(profile->count));
    const char *sampler = strcmp(profile->sampler, "os") == 0 ? "OS" : profile->sampler;
    return tp_format("%s of %s in %s sample%s (%s sampler, every %s)",
                     tp_show_duration(profile->weight).text, tp_profile_time_name(profile),
                     tp_show_count(profile->count).text, tp_plural(profile->count), sampler,
                     tp_show_duration((double)profile->period_ns).text);
}

static const char *why_empty(const tp_profile *profile)
{
    if (!*profile->sampler)
        return "This trace has no samples. `tracepipe collect` records them, unless --providers or "
               "--profile is given: then add --sampler auto.";
    if (strcmp(profile->sampler, TP_BROWSER_SAMPLER) == 0)
        return "No samples match. A browser app is sampled only while it runs, and only if built "
               "with "
               "<WasmPerformanceInstrumentation>all</WasmPerformanceInstrumentation>.";
    if (strcmp(profile->sampler, TP_HOOKS_SAMPLER) == 0)
        return "No samples match. A WebAssembly program is sampled only while it runs on the "
               "page's thread, and only if built with `tracepipe-flags --hooks`.";
    if (strcmp(profile->sampler, TP_PAGE_SAMPLER) == 0)
        return "No samples match. A page is sampled only while it is busy.";
    if (profile->state_basis == TP_STATES_SAMPLED)
        return "No samples match. This trace's sampler sees only running threads: to see waiting "
               "ones, record with --sampler runtime.";
    return "No samples match. To see waiting threads too, add --state all.";
}

void tp_print_samples_report(const tp_args *args, const char *title, const tp_trace *trace,
                             const tp_profile *profile, const tp_table *table)
{
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_trust_json(&json, trace, profile);
        tp_table_json(table, &json, "rows");
        tp_json_end_object(&json);
        return;
    }
    const char *filter = tp_given_filter(args, "state"); /* why_empty() explains that one */
    if (profile->count == 0 && filter && *profile->sampler && profile->other_state_weight == 0) {
        tp_print_line("No samples match --%s and any other filters. Widen them.", filter);
    } else if (profile->count == 0) {
        tp_print_line("%s", why_empty(profile));
    } else {
        char *clock = tp_trust_clock(profile);
        tp_print_heading("%s: %s", title, clock);
        tp_table_print(table);
        free(clock);
    }
    tp_trust_print(trace, profile);
}
