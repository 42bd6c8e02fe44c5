#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/table.h"
#include "tool/host/file.h"
#include "tool/query/scrub/query.h"
#include "tool/write/nettrace.h"

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write the copy"},
    {0},
};

static const tp_column COLUMNS[] = {
    {"count", "Count", TP_COLUMN_COUNT},      {"removed", "Removed", TP_COLUMN_TEXT},
    {"field", "Field", TP_COLUMN_TEXT},       {"event", "Event", TP_COLUMN_TEXT},
    {"provider", "Provider", TP_COLUMN_TEXT}, {0},
};

static int by_count(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_removal *)right)->count, ((const tp_removal *)left)->count);
}

static void print_removals(const tp_args *args, tp_scrubber *scrubber, const char *output)
{
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 0)};
    TP_SORT(scrubber->removals, by_count);
    TP_EACH (removal, scrubber->removals) {
        tp_table_number(&table, (double)removal->count);
        tp_table_text(&table, removal->what);
        tp_table_text(&table, removal->field);
        tp_table_text(&table, removal->event);
        tp_table_text(&table, removal->provider);
    }
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else {
        tp_print_heading("Removed from %s:%s", output, scrubber->removals.count ? "" : " nothing");
        if (scrubber->removals.count)
            tp_table_print(&table);
        tp_print_line("It still holds the names of methods, types and files, and every number.");
    }
    tp_table_free(&table);
}

static bool copy_scrubbed(tp_input *input, const tp_output_file *output, tp_error *error)
{
    tp_rewriter *rewriter = tp_rewriter_open(
        &(tp_rewriter_options){.path = output->path, .stream = output->stream}, error);
    if (!rewriter)
        return false;
    tp_input_add(input, tp_rewriter_add_source(rewriter));
    bool read = tp_input_read(input, error);
    tp_error ignored;
    bool complete = read && input->trace->complete;
    return tp_rewriter_close(rewriter, complete, NULL, read ? error : &ignored) && read;
}

static int run(const tp_args *args)
{
    const char *path = tp_args_operand(args, 0);
    const char *output_path = tp_args_text(args, "output", "-");
    if (strcmp(output_path, "-") == 0)
        tp_usage_error(args, "name the copy with -o, such as -o public.nettrace.");
    if (tp_file_is_folder(path))
        tp_usage_error(args,
                       "%s is a folder. Scrub each of its traces, or make one page of them with "
                       "`tracepipe view --scrub`.",
                       path);
    tp_error error;
    tp_output_file output;
    if (!tp_output_open(&output, output_path, path, &error))
        return tp_error_report(&error);
    tp_input input;
    tp_input_open(&input, args, path);
    tp_scrubber *scrubber = tp_query_scrub(input.query);
    bool ok = copy_scrubbed(&input, &output, &error);
    if (!ok)
        tp_output_discard(&output);
    ok = ok && tp_output_commit(&output, &error);
    if (ok)
        print_removals(args, scrubber, output_path);
    tp_input_close(&input);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_scrub = {
    .name = "scrub",
    .usage = "FILE -o OUT",
    .summary = "copy a trace without the text that may hold secrets",
    .details = "Removes the command line, exception messages, the values in URLs, SQL, user names "
               "in paths, and every other text that is not known to be harmless. Equal texts get "
               "the same placeholder, so reports still group them.",
    .examples = {"tracepipe scrub app.nettrace -o public.nettrace"},
    .topic = TP_TOPIC_READ,
    .rank = 60,
    .min_operands = 1,
    .max_operands = 1,
    .options = {OPTIONS, tp_table_options, tp_input_options},
    .run = run,
};
