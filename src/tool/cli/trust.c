#include "tool/cli/trust.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/input.h"

#include <math.h>

/* With fewer samples than this, a share of one half is uncertain by more than ten points. */
enum {
    FEW_SAMPLES = 100
};

/* Nearly every program has a few. */
static const double NOTABLE_GAPPED_SHARE = 0.05;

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
    }
}

static void add_stack_caveats(tp_caveats *caveats, const tp_profile *profile)
{
    if (profile->count > 0 && profile->named_share < 1)
        TP_PUSH(*caveats, tp_format("%s of the %sframes have no name.",
                                    tp_show_share(1 - profile->named_share).text,
                                    profile->has_managed ? "managed " : ""));
    if (profile->cut_count > 0)
        TP_PUSH(*caveats,
                tp_format("%s of the stacks were cut at %u frames, so their outer callers are "
                          "missing from the totals.",
                          tp_show_share(tp_share(profile->cut_count, profile->count)).text,
                          profile->max_frames));
    if (profile->overflow_count > 0)
        TP_PUSH(*caveats, tp_format("%s stacks did not fit in memory and show as [too many stacks]."
                                    " Narrow the trace with --from and --to.",
                                    tp_show_count(profile->overflow_count).text));
}

static void add_sample_caveats(tp_caveats *caveats, const tp_profile *profile)
{
    if (profile->count > 0 && tp_profile_is_elapsed(profile))
        TP_PUSH(*caveats, tp_strdup("A page has no CPU clock, so these times include any that "
                                    "hooked code spent blocked or waiting for a processor."));
    if (profile->lost_count > 0)
        TP_PUSH(*caveats, tp_format("%s samples were lost. Record with a lower --rate.",
                                    tp_show_count(profile->lost_count).text));
    if (profile->count > 0 && profile->count < FEW_SAMPLES)
        TP_PUSH(*caveats,
                tp_strdup("With so few samples the shares are rough. Record for longer."));
    if (profile->other_state_weight <= 0)
        return;
    TP_PUSH(*caveats,
            tp_format("%s of thread time in the other state is left out; see --state.%s",
                      tp_show_duration(profile->other_state_weight).text,
                      profile->state_basis == TP_STATES_ESTIMATED
                          ? " The split is an estimate: known blocking calls count as waiting."
                          : ""));
}

tp_caveats tp_trust_caveats(const tp_trace *trace, const tp_profile *profile)
{
    tp_caveats caveats = {0};
    if (!trace->complete)
        TP_PUSH(caveats, tp_format("The trace is cut short: it ends at %s.",
                                   tp_show_duration((double)trace->end_ns).text));
    if (trace->lost > 0)
        TP_PUSH(
            caveats,
            tp_format(
                "%s event%s lost (%s of all). Record with a larger --buffersize.",
                tp_show_count(trace->lost).text, trace->lost == 1 ? " was" : "s were",
                tp_show_share(tp_share(trace->lost, (double)trace->lost + trace->events)).text));
    if (profile)
        add_stack_caveats(&caveats, profile);
    if (has_samples(profile))
        add_sample_caveats(&caveats, profile);
    return caveats;
}

void tp_caveats_free(tp_caveats *caveats)
{
    TP_EACH (caveat, *caveats)
        free(*caveat);
    TP_VEC_FREE(*caveats);
}

char *tp_trust_missing_callers(const tp_profile *profile)
{
    double share = profile ? tp_share(profile->gapped_count, profile->count) : 0;
    if (share < NOTABLE_GAPPED_SHARE)
        return NULL;
    return tp_format(
        "%s of the stacks skip the caller of a method that was recompiled in mid-loop. "
        "For whole totals, record with DOTNET_TC_QuickJitForLoops=0.",
        tp_show_share(share).text);
}

void tp_trust_print(const tp_trace *trace, const tp_profile *profile)
{
    tp_caveats caveats = tp_trust_caveats(trace, profile);
    char *missing_callers = tp_trust_missing_callers(profile);
    if (missing_callers)
        TP_PUSH(caveats, missing_callers);
    if (caveats.count > 0)
        putchar('\n');
    TP_EACH (caveat, caveats)
        printf("%sNote:%s %s\n", tp_style_code(stdout, TP_STYLE_YELLOW),
               tp_style_code(stdout, TP_STYLE_PLAIN), *caveat);
    tp_caveats_free(&caveats);
}

void tp_trust_warn(const tp_trace *trace, const tp_profile *profile)
{
    tp_trace whole = *trace;
    whole.complete = true; /* reading it has warned of that */
    tp_caveats caveats = tp_trust_caveats(&whole, profile);
    TP_EACH (caveat, caveats)
        tp_log_warning("%s", *caveat);
    tp_caveats_free(&caveats);
}

char *tp_trust_clock(const tp_profile *profile)
{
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
