#include "tool/query/trust.h"

#include "tool/base/units.h"
#include "tool/query/line_totals.h"

/* With fewer samples than this, a share of one half is uncertain by more than ten points. */
enum {
    FEW_SAMPLES = 100
};

/* Nearly every program has a few. */
static const double NOTABLE_GAPPED_SHARE = 0.05;
static const double NOTABLE_LINELESS_SHARE = 0.01;

void tp_trace_notes(const tp_trace *trace, tp_notes *notes)
{
    if (!trace->complete && trace->damage)
        tp_notes_warn(notes, "cut_trace", "The trace is cut short: it ends at %s.",
                      tp_show_duration((double)trace->end_ns).text);
    if (trace->lost > 0)
        tp_notes_warn(
            notes, "lost_events", "%s event%s lost (%s of all). Record with a larger --buffersize.",
            tp_show_count(trace->lost).text, trace->lost == 1 ? " was" : "s were",
            tp_show_share(tp_share(trace->lost, (double)trace->lost + trace->events)).text);
    if (trace->notes)
        tp_notes_append(notes, trace->notes);
}

static tp_shown share_of_events(const tp_profile *profile, uint64_t count)
{
    return tp_show_share(tp_share((double)count, (double)profile->count));
}

static void add_stack_notes(const tp_profile *profile, tp_notes *notes)
{
    if (profile->count > 0 && profile->named_share < 1)
        tp_notes_warn(notes, "unnamed", "%s of the %sframes have no name.",
                      tp_show_share(1 - profile->named_share).text,
                      profile->has_managed ? "managed " : "");
    if (profile->cut_count > 0 && profile->max_frames > 0)
        tp_notes_warn(notes, "cut_stacks",
                      "%s of the stacks were cut at %u frames, so their outer callers are missing "
                      "from the totals. They are under [cut stack].",
                      share_of_events(profile, profile->cut_count).text, profile->max_frames);
    else if (profile->cut_count > 0)
        tp_notes_warn(notes, "cut_stacks",
                      "%s of the stacks were too deep, so their outer callers are missing from the "
                      "totals. They are under [cut stack].",
                      share_of_events(profile, profile->cut_count).text);
    if (profile->broken_count > 0)
        tp_notes_warn(notes, "broken_stacks",
                      "%s of the stacks lost callers, which are missing from the totals. They are "
                      "under [broken stack] or [missing caller].",
                      share_of_events(profile, profile->broken_count).text);
    if (profile->unchecked_count > 0)
        tp_notes_warn(
            notes, "unchecked_stacks",
            "%s of the stacks pass through code without unwind data, and may skip a caller there.",
            share_of_events(profile, profile->unchecked_count).text);
    if (profile->inferred_count > 0)
        tp_notes_explain(notes, "inferred_roots",
                         "%s of the stacks got their outer callers from other samples of the same "
                         "thread.",
                         share_of_events(profile, profile->inferred_count).text);
    if (tp_share((double)profile->gapped_count, (double)profile->count) >= NOTABLE_GAPPED_SHARE)
        tp_notes_warn(notes, "skipped_callers",
                      "%s of the stacks skip the caller of a method that was recompiled in "
                      "mid-loop.",
                      share_of_events(profile, profile->gapped_count).text);
    if (profile->overflow_count > 0)
        tp_notes_warn(notes, "too_many_stacks",
                      "%s stacks did not fit in memory and show as [too many stacks]. Narrow the "
                      "trace with --from and --to.",
                      tp_show_count(profile->overflow_count).text);
}

static void add_sample_notes(const tp_profile *profile, tp_notes *notes)
{
    if (profile->count > 0 && tp_profile_is_elapsed(profile))
        tp_notes_warn(notes, "no_cpu_clock",
                      "A page has no CPU clock, so these times include any that hooked code spent "
                      "blocked or waiting for a processor.");
    if (profile->lost_count > 0)
        tp_notes_warn(notes, "lost_samples", "%s samples were lost. Record with a lower --rate.",
                      tp_show_count(profile->lost_count).text);
    if (profile->count > 0 && profile->count < FEW_SAMPLES)
        tp_notes_warn(notes, "few_samples",
                      "With so few samples the shares are rough. Record for longer.");
    if (profile->other_state_weight > 0)
        tp_notes_warn(notes, "other_state",
                      "%s of thread time in the other state is left out; see --state.%s",
                      tp_show_duration(profile->other_state_weight).text,
                      profile->state_basis == TP_STATES_ESTIMATED
                          ? " The split is an estimate: known blocking calls count as waiting."
                          : "");
}

void tp_profile_notes(const tp_profile *profile, tp_notes *notes)
{
    add_stack_notes(profile, notes);
    if (profile->state_basis != TP_STATES_NONE)
        add_sample_notes(profile, notes);
    if (profile->unfinished_count > 0)
        tp_notes_warn(notes, "unfinished_waits", "%s wait%s had not ended when the recording did.",
                      tp_show_count(profile->unfinished_count).text,
                      tp_plural(profile->unfinished_count));
    tp_notes_append(notes, &profile->notes);
}

tp_notes tp_trust_notes(const tp_trace *trace, const tp_profile *profile)
{
    tp_notes notes = {0};
    tp_trace_notes(trace, &notes);
    if (profile)
        tp_profile_notes(profile, &notes);
    return notes;
}

/* The weight that has no line for one reason, and the module with the hottest such function. */
typedef struct lineless_weight {
    double share;
    const char *module;
} lineless_weight;

/* The user's code needs its lines even where all of its time is in what it calls. */
static void note_own_code(tp_profile *profile, tp_lines *lines, const tp_totals *totals)
{
    TP_EACH (total, *totals) {
        const tp_frame *frame = &profile->frames.items[total->key];
        const tp_function *function = &profile->functions.items[frame->function];
        if (frame->line != 0 || !function->mine || function->kind != TP_FUNCTION_MANAGED ||
            tp_share(total->total, profile->weight) < NOTABLE_LINELESS_SHARE)
            continue;
        tp_line_gap gap = tp_lines_gap(lines, function->module, function->name);
        if (gap == TP_GAP_NO_PDB || gap == TP_GAP_WRONG_PDB)
            tp_notes_warn(&profile->notes, "no_pdb", "The code of %s has no line (no PDB). %s",
                          function->module, tp_line_gap_remedy(gap));
    }
}

void tp_profile_note_lines(tp_profile *profile, tp_lines *lines)
{
    lineless_weight reasons[TP_GAP_COUNT] = {0};
    double range_share = 0;
    tp_totals totals = tp_totals_by_line(profile);
    TP_EACH (total, totals) {
        const tp_frame *frame = &profile->frames.items[total->key];
        const tp_function *function = &profile->functions.items[frame->function];
        if (frame->last_line != 0)
            range_share = TP_MAX(range_share, tp_share(total->total, profile->weight));
        if (frame->line != 0 || frame->inlined)
            continue;
        lineless_weight *reason = &reasons[tp_lines_gap(lines, function->module, function->name)];
        reason->share += tp_share(total->self, profile->weight);
        reason->module = reason->module ? reason->module : function->module;
    }
    note_own_code(profile, lines, &totals);
    TP_VEC_FREE(totals);
    if (range_share >= NOTABLE_LINELESS_SHARE)
        tp_notes_explain(&profile->notes, "line_ranges",
                         "A range of lines is one piece of optimised code. The trace does not tell "
                         "which of its lines ran.");
    for (tp_line_gap gap = 0; gap < TP_GAP_COUNT; gap++)
        if (reasons[gap].share >= NOTABLE_LINELESS_SHARE && tp_line_gap_remedy(gap))
            tp_notes_warn(&profile->notes, "no_lines",
                          "%s of the %s has no line (%s, as in %s). %s",
                          tp_show_share(reasons[gap].share).text,
                          profile->state_basis != TP_STATES_NONE ? "time" : "total",
                          tp_line_gap_label(gap), reasons[gap].module, tp_line_gap_remedy(gap));
    if (profile->count > 0 && strcmp(profile->sampler, "runtime") == 0)
        tp_notes_warn(&profile->notes, "safe_points",
                      "The runtime's sampler stops only at safe points, so it favours some lines. "
                      "On Linux, --sampler os gives true shares.");
}
