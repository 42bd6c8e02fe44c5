#include "tool/cli/formats/nettrace.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/input.h"
#include "tool/write/nettrace.h"
#include "tool/write/slice.h"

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

static void describe_samples(const tp_slice *slice)
{
    if (slice->samples_kept == 0)
        tp_log_warning("no sample matches --state, --include and --exclude, which choose only "
                       "among samples. Other events are chosen with --provider.");
    else
        tp_log_note("Kept the stacks of %s of %s samples.", tp_show_count(slice->samples_kept).text,
                    tp_show_count(slice->samples_kept + slice->samples_left_out).text);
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
                       input->typed);
    if (tp_query_needs_selector(input->query))
        describe_samples(slice);
    tp_log_note("Kept %s of %s events, in %s.", tp_show_count(totals->events).text,
                tp_show_count(input->trace->events).text,
                tp_show_bytes((double)totals->bytes).text);
}

/* Each file is one source of the new trace. */
typedef struct slicing {
    tp_rewriter *rewriter;
    tp_slice slice;
} slicing;

static void begin_file(void *self, tp_pass *pass)
{
    slicing *job = self;
    job->slice.out = tp_rewriter_add_source(job->rewriter);
    job->slice.selector = pass->query->names_first ? tp_event_selector_for(pass) : NULL;
    tp_pass_add(pass, tp_slice_sink(&job->slice));
}

static void end_file(void *self, tp_pass *pass)
{
    (void)pass;
    slicing *job = self;
    tp_event_selector_free(job->slice.selector);
    tp_slice_free(&job->slice);
}

/* A trace is written in the order of time, and files are read one after another. */
static bool check_one_process(const tp_input *input, tp_error *error)
{
    const tp_inputs *inputs = &input->query->inputs;
    TP_EACH (file, inputs->files)
        if (file->header.pid != inputs->files.items[0].header.pid && file->header.format)
            return tp_fail(error, TP_EXIT_USAGE,
                           "%s: several files make one trace only if they are of one process. "
                           "Choose it with --process.",
                           input->path);
    return true;
}

static bool write_nettrace(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    tp_input input;
    tp_input_open_all(&input, args, inputs->items, inputs->count);
    tp_texts providers = tp_args_all(args, "provider");
    tp_rewriter_options options = {.path = tp_args_text(args, "output", "the output"),
                                   .stream = out,
                                   .version = chosen_version(args)};
    slicing job = {.rewriter = tp_rewriter_open(&options, error),
                   .slice = {.filter = input.query->filter,
                             .providers = providers.items,
                             .provider_count = providers.count}};
    input.query->names_first = tp_query_needs_selector(input.query);
    tp_query_add_analysis(input.query,
                          (tp_analysis){.self = &job, .begin = begin_file, .end = end_file});
    bool read = check_one_process(&input, error) && tp_input_read(&input, error);
    tp_rewriter_totals totals;
    tp_error ignored;
    bool written = tp_rewriter_close(job.rewriter, read, &totals, read ? error : &ignored);
    if (read && written)
        describe(&input, &job.slice, &totals);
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
