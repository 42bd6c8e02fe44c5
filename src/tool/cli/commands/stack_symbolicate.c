#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/host/file.h"
#include "tool/host/text_file.h"
#include "tool/symbols/logged_stack.h"

enum {
    MOST_LOG_BYTES = 1 << 30
};

static const tp_option OPTIONS[] = {
    {"search-dir", "-d --symbols", TP_OPTION_PATH, "DIR",
     "where the PDBs are, at any depth; repeats [the current folder]"},
    {"output", "-o", TP_OPTION_PATH, "FILE",
     "where to write; - for standard output [FILE.symbolicated]"},
    {"stdout", "-c", TP_OPTION_SWITCH, NULL, "also print the result"},
    {0},
};

/* The stock tool takes several folders after one -d, which arrive here as operands. */
static const char *search_folders(const tp_args *args, tp_symbolicator *symbolicator)
{
    tp_texts folders = tp_args_all(args, "search-dir");
    const char *input = NULL;
    TP_EACH (operand, args->operands) {
        if (folders.count > 0 && tp_file_is_folder(*operand))
            TP_PUSH(folders, *operand);
        else if (input)
            tp_usage_error(args, "'%s' was not expected. Give one file at a time.", *operand);
        else
            input = *operand;
    }
    if (!input)
        tp_usage_error(args, "name the file that holds the stack trace.");
    if (folders.count == 0)
        TP_PUSH(folders, ".");
    TP_EACH (folder, folders) {
        if (!tp_file_is_folder(*folder))
            tp_usage_error(args, "--search-dir takes a folder, and '%s' is none.", *folder);
        tp_symbolicator_search(symbolicator, *folder);
    }
    TP_VEC_FREE(folders);
    return input;
}

static bool save(const tp_args *args, const char *input, tp_buffer *text, tp_error *error)
{
    char *beside = tp_format("%s.symbolicated", input);
    const char *path = tp_args_text(args, "output", beside);
    tp_output_file output;
    bool ok = tp_output_open(&output, path, input, error);
    if (ok) {
        fputs(tp_buffer_cstring(text), output.stream);
        ok = tp_output_commit(&output, error);
    }
    if (ok && strcmp(path, "-") != 0) {
        if (tp_args_switch(args, "stdout", false))
            fputs(tp_buffer_cstring(text), stdout);
        tp_log_note("Wrote %s", path);
    }
    free(beside);
    return ok;
}

static void explain(const tp_symbolication *result, const char *input)
{
    TP_EACH (problem, result->problems)
        tp_log_warning("%s", *problem);
    if (result->frames > 0)
        tp_log_note("%s of %s frame%s got a line.", tp_show_count(result->resolved).text,
                    tp_show_count(result->frames).text, tp_plural(result->frames));
    else
        tp_log_warning("%s has no frame that ends like 'in Shop.dll:token 0x6000002+0x1a'. .NET "
                       "writes those if the program's runtimeconfig.json sets "
                       "Switch.System.Diagnostics.StackTrace.ShowILOffsets to true.",
                       input);
}

static int run(const tp_args *args)
{
    tp_symbolicator *symbolicator = tp_symbolicator_new();
    const char *input = search_folders(args, symbolicator);
    tp_buffer text = {0};
    tp_buffer rewritten = {0};
    tp_error error;
    bool ok = tp_file_read_text(input, MOST_LOG_BYTES, &text, &error);
    if (ok) {
        tp_symbolicator_rewrite(symbolicator, tp_buffer_cstring(&text), &rewritten);
        if (rewritten.failed)
            tp_out_of_memory();
        explain(tp_symbolicator_result(symbolicator), input);
        ok = save(args, input, &rewritten, &error);
    }
    tp_buffer_free(&text);
    tp_buffer_free(&rewritten);
    tp_symbolicator_free(symbolicator);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_stack_symbolicate = {
    .name = "stack symbolicate",
    .usage = "FILE [OPTIONS]",
    .summary = "add source lines to a stack trace from a log",
    .details = "For a program that ran without its PDBs, and with the runtime's switch "
               "Switch.System.Diagnostics.StackTrace.ShowILOffsets.",
    .examples = {"tracepipe stack symbolicate error.log -d bin/Release -o -"},
    .topic = TP_TOPIC_READ,
    .rank = 90,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {OPTIONS},
    .run = run,
};
