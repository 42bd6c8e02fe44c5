#include "cli/formats/nettrace.h"

#include "base/log.h"
#include "base/units.h"
#include "cli/input.h"
#include "export/nettrace.h"
#include "export/slice.h"

const tp_option tp_nettrace_options[] = {
    {"provider", NULL, TP_OPTION_TEXT, "NAME",
     "only this provider's events; * is a wildcard; repeats"},
    {"nettrace-version", NULL, TP_OPTION_CHOICE, "4|6",
     "the version to write [6 if the input is 6, else 4]"},
    {0},
};

static uint32_t chosen_version(const tp_args *args)
{
    static const uint32_t VERSIONS[] = {4, 6};
    int choice = tp_args_choice(args, "nettrace-version", -1);
    return choice < 0 ? 0 : VERSIONS[choice];
}

static void warn_of(uint64_t count, const char *what, const char *remedy)
{
    if (count > 0)
        tp_log_warning("%s: %s.%s", what, tp_show_count(count).text, remedy);
}

static void describe(const tp_input *input, const tp_slice *slice, const tp_rewriter_totals *totals)
{
    const char *remedy = totals->version < 6 ? " --nettrace-version 6 keeps them." : "";
    warn_of(totals->undescribed_types, "event types whose field descriptions do not fit", remedy);
    warn_of(totals->unlabelled_events, "events that lose their labels", remedy);
    warn_of(totals->foreign_events, "events that lose their process id", remedy);
    warn_of(totals->delayed, "events that were out of order, and got a later time", "");
    warn_of(totals->lost, "events that the recording had lost, and the new file shows as lost", "");
    if (slice->matched == 0 && input->trace->events > 0)
        tp_log_warning("no event matches, so only names are kept. `tracepipe info %s` shows the "
                       "trace's length and providers.",
                       input->path);
    tp_log_note("Kept %s of %s events, in %s.", tp_show_count(totals->events).text,
                tp_show_count(input->trace->events).text,
                tp_show_bytes((double)totals->bytes).text);
}

static bool write_nettrace(const tp_args *args, const char *path, FILE *out, tp_error *error)
{
    if (tp_args_has(args, "state") || tp_args_has(args, "include") || tp_args_has(args, "exclude"))
        tp_usage_error(args,
                       "a trace is cut by --from, --to, --thread and --provider. Use --state, "
                       "--include and --exclude when you report on it.");
    tp_input input;
    tp_input_open(&input, args, path);
    tp_texts providers = tp_args_all(args, "provider");
    tp_rewriter_options options = {.path = tp_args_text(args, "output", "the output"),
                                   .stream = out,
                                   .version = chosen_version(args)};
    tp_rewriter *rewriter = tp_rewriter_open(&options, error);
    tp_slice slice = {.out = tp_rewriter_add_source(rewriter),
                      .filter = input.filter,
                      .providers = providers.items,
                      .provider_count = providers.count};
    tp_input_add(&input, tp_slice_sink(&slice));

    bool read = tp_input_read(&input, error);
    tp_rewriter_totals totals;
    tp_error ignored;
    bool written = tp_rewriter_close(rewriter, read, &totals, read ? error : &ignored);
    if (read && written)
        describe(&input, &slice, &totals);
    tp_slice_free(&slice);
    TP_VEC_FREE(providers);
    tp_input_close(&input);
    return read && written;
}

const tp_variant tp_format_nettrace = {
    .name = "nettrace",
    .summary = "a trace again, in version 4 or 6; repairs a cut one for the stock tools",
    .rank = 70,
    .options = {tp_nettrace_options},
    .ending = ".converted.nettrace",
    .write = write_nettrace,
};
