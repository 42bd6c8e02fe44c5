#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/mibc_selection.h"
#include "tool/cli/mibc_summary.h"
#include "tool/cli/table.h"
#include "tool/write/zip.h"

enum {
    VERBOSITY_NORMAL = 1
};

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write [the first trace's name, with .mibc]"},
    {"reference", "-r", TP_OPTION_PATH, "PATH",
     "the assemblies that ran: a file, a folder, a pattern or a single-file app; repeats"},
    {"automatic-references", NULL, TP_OPTION_SWITCH, NULL,
     "also look at the paths in the trace [true]"},
    {"compressed", NULL, TP_OPTION_SWITCH, NULL,
     "write a zip, which Mono cannot read and which must not be renamed"},
    {"verbose", NULL, TP_OPTION_CHOICE, "minimal|normal|detailed|diagnostic",
     "from detailed on, list every method that is left out [normal]"},
    {"trace", "-t", TP_OPTION_PATH, "FILE", "a TRACE, as for dotnet-pgo; repeats"},
    {0},
};

typedef struct job {
    const tp_args *args;
    tp_texts traces;
    tp_references references;
    tp_mibc_selection selection;
    tp_mibc_builder builder;
    tp_mibc_summary summary;
} job;

static bool add_references(job *create, tp_error *error)
{
    create->references.follows_trace = tp_args_switch(create->args, "automatic-references", true);
    tp_texts paths = tp_args_all(create->args, "reference");
    bool added = true;
    TP_EACH (path, paths)
        added = added && tp_references_add(&create->references, *path, error);
    TP_VEC_FREE(paths);
    return added;
}

static bool check_run(const job *create, const tp_pgo_run *run, const char *path, tp_error *error)
{
    if (!run->has_details)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s has no MethodDetails events, which a profile is made from. Record the "
                       "program from its start:\n"
                       "  tracepipe collect --profile pgo -- COMMAND\n"
                       "  tracepipe collect --profile pgo --browser --serve DIR",
                       path);
    if (create->builder.runs > 0 && create->builder.is_mono != run->is_mono)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is from %s, unlike the traces before it. Make one profile for each "
                       "runtime.",
                       path, run->is_mono ? "Mono" : "CoreCLR");
    return true;
}

static void note_trust(job *create, const tp_input *input)
{
    uint64_t lost = input->trace->lost;
    create->summary.complete &= input->trace->complete;
    create->summary.lost += lost;
    if (lost)
        tp_log_warning("%s lost %s event%s, so methods that ran may be missing. Record again with "
                       "a larger --buffersize.",
                       input->path, tp_show_count(lost).text, tp_plural(lost));
}

static void merge_run(job *create, tp_input *input, tp_pgo_run *run, const tp_profile *samples)
{
    tp_pgo_run_weigh(run, samples);
    tp_mibc_selection selection = tp_mibc_selection_for(&create->selection, run, input->path);
    tp_mibc_builder_add(&create->builder,
                        &(tp_mibc_source){run, input->query->last.code, &create->references,
                                          tp_mibc_selection_keeps, &selection});
    note_trust(create, input);
}

static bool add_trace(job *create, const char *path, tp_error *error)
{
    tp_input input;
    tp_pgo_run run = {0};
    if (tp_file_is_folder(path))
        return tp_fail(error, TP_EXIT_FAILED, "%s is a folder. Name the traces in it.", path);
    tp_input_open(&input, create->args, path);
    input.query->time_order = true;
    input.query->filter.from_ns = create->selection.from_ns;
    input.query->filter.to_ns = create->selection.to_ns;
    const tp_result *samples = tp_input_measure(&input, &tp_measure_time, TP_STATE_RUNNING);
    tp_input_add(&input, tp_pgo_run_sink(&run));
    bool usable = tp_input_read(&input, error) && check_run(create, &run, path, error);
    if (usable)
        merge_run(create, &input, &run, samples->profile);
    tp_input_close(&input);
    tp_pgo_run_free(&run);
    return usable;
}

static bool put_zipped(tp_output_file *output, tp_cursor bytes, tp_error *error)
{
    /* crossgen2 looks for the member by this name. */
    char *member = tp_format("%s.dll", tp_path_base(output->path));
    bool zipped = tp_zip_write(output->stream, member, bytes);
    free(member);
    if (zipped)
        return true;
    tp_output_discard(output);
    return tp_fail(error, TP_EXIT_FAILED,
                   "%s: cannot write a zip. Name a regular file on a disk that has room.",
                   output->path);
}

static bool write_profile(job *create, const char *path, tp_error *error)
{
    tp_output_file output;
    if (!tp_output_open(&output, path, NULL, error))
        return false;
    tp_buffer bytes = {0};
    tp_mibc_builder_finish(&create->builder, tp_path_base(path), &bytes);
    bool written = true;
    if (tp_args_switch(create->args, "compressed", false))
        written = put_zipped(&output, tp_buffer_cursor(&bytes), error);
    else
        (void)fwrite(bytes.bytes, 1, bytes.size, output.stream); /* committing reports a failure */
    tp_buffer_free(&bytes);
    return written && tp_output_commit(&output, error);
}

/* An earlier profile may well lie among the references, and is there to be replaced. */
static bool check_output(const job *create, const char *output, tp_error *error)
{
    TP_EACH (trace, create->traces)
        if (tp_file_is_same(*trace, output))
            return tp_fail(error, TP_EXIT_USAGE, "%s is one of the traces. Give -o another name.",
                           output);
    if (!tp_has_assembly_ending(output))
        return true;
    TP_EACH (file, create->references.files)
        if (tp_file_is_same(*file, output))
            return tp_fail(error, TP_EXIT_USAGE,
                           "%s is one of the assemblies. Give -o another name.", output);
    return true;
}

static bool make_profile(job *create, tp_error *error)
{
    const char *output = create->summary.output;
    if (!add_references(create, error) || !check_output(create, output, error))
        return false;
    TP_EACH (trace, create->traces)
        if (!add_trace(create, *trace, error))
            return false;
    tp_mibc_warn_of_assemblies(&create->builder);
    bool is_empty = create->builder.entries.count == 0;
    if (!is_empty && !write_profile(create, output, error))
        return false;
    int verbosity = tp_args_choice(create->args, "verbose", VERBOSITY_NORMAL);
    tp_mibc_summary_print(create->args, &create->summary, verbosity > VERBOSITY_NORMAL);
    if (is_empty)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s was not written, as no method could go into it. Check -r, and any "
                       "options that exclude methods.",
                       output);
    return true;
}

static tp_texts parse_traces(const tp_args *args)
{
    tp_texts traces = tp_args_all(args, "trace");
    TP_EACH (operand, args->operands) {
        if (tp_has_assembly_ending(*operand))
            tp_usage_error(args,
                           "%s is an assembly, not a trace. Each -r takes one path, so put a "
                           "pattern in quotes: -r 'out/*.dll'.",
                           *operand);
        TP_PUSH(traces, *operand);
    }
    if (traces.count == 0)
        tp_usage_error(args, "name a trace, as recorded by `tracepipe collect --profile pgo`.");
    if (strcmp(traces.items[0], "-") == 0 && !tp_args_has(args, "output"))
        tp_usage_error(args, "give -o, since a trace on standard input has no name.");
    return traces;
}

static int run(const tp_args *args)
{
    job create = {
        .args = args, .traces = parse_traces(args), .selection = tp_mibc_selection_parse(args)};
    char *beside = tp_path_with_ending(create.traces.items[0], ".mibc");
    create.summary =
        (tp_mibc_summary){&create.builder, tp_args_text(args, "output", beside), true, 0};
    if (strcmp(create.summary.output, "-") == 0)
        tp_usage_error(args, "-o takes a file, since the summary goes to standard output.");

    tp_error error;
    bool made = make_profile(&create, &error);
    free(beside);
    tp_mibc_builder_free(&create.builder);
    tp_mibc_selection_free(&create.selection);
    tp_references_free(&create.references);
    TP_VEC_FREE(create.traces);
    return made ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_mibc_create = {
    .name = "mibc create",
    .alias = "create-mibc",
    .usage = "TRACE... [-r PATH]... [-o OUT] [OPTIONS]",
    .summary = "make a profile for ahead-of-time compilation",
    .details = "It merges traces from `collect --profile pgo` into a .mibc for crossgen2 "
               "(ReadyToRun) or the Mono AOT compiler (WebAssembly). The assemblies must be the "
               "very ones that ran.",
    .examples = {"tracepipe mibc create app.nettrace -r bin/Release/net10.0 -o app.mibc",
                 "tracepipe mibc create start.nettrace busy.nettrace -r 'out/*.dll' -o app.mibc",
                 "tracepipe mibc create page.nettrace -r published -o app.mibc"},
    .topic = TP_TOPIC_OTHER,
    .rank = 25,
    .max_operands = SIZE_MAX,
    .options = {OPTIONS, tp_mibc_selection_options, tp_table_options, tp_input_options},
    .run = run,
};
