#include "tool/cli/perf.h"

#include "tool/base/log.h"
#include "tool/base/units.h"

static const double worth_a_note = 0.01; /* of the samples */

static void note_shortfalls(const tp_perf_totals *totals)
{
    for (tp_line_gap gap = 0; gap < TP_GAP_COUNT; gap++) {
        double share = tp_share(totals->samples_by_gap[gap], totals->samples);
        if (share >= worth_a_note && tp_line_gap_remedy(gap))
            tp_log_note("%s of the samples have no line (%s). %s", tp_show_share(share).text,
                        tp_line_gap_label(gap), tp_line_gap_remedy(gap));
    }
    if (totals->hollow_methods > 0)
        tp_log_warning("no jitdump has the instructions of %s method%s, so `perf annotate` shows "
                       "zero bytes for them. Names and lines are not affected.",
                       tp_show_count(totals->hollow_methods).text,
                       tp_plural(totals->hollow_methods));
}

int tp_perf_conclude(tp_perf_injection *injection)
{
    tp_perf_totals totals;
    tp_error error;
    bool done = tp_perf_inject(injection, &totals, &error);
    tp_perf_inputs_free(&injection->recordings);
    tp_symbol_search_free(&injection->search);
    if (!done)
        return tp_error_report(&error);

    const char *output = injection->output;
    tp_log_note(
        "Wrote %s, which needs %s.jit: %s sample%s, %s in %s managed method%s, %s with lines.",
        output, output, tp_show_count(totals.samples).text, tp_plural(totals.samples),
        tp_show_share(tp_share(totals.named_samples, totals.samples)).text,
        tp_show_count(totals.methods).text, tp_plural(totals.methods),
        tp_show_share(tp_share(totals.lined_samples, totals.samples)).text);
    note_shortfalls(&totals);
    tp_log_note("Next: perf report -i %s --sort srcline\n      perf annotate -i %s", output,
                output);
    return TP_EXIT_OK;
}
