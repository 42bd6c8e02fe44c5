/* The man page, from the same tables as help. */
#include "tool/cli/help.h"

#include <ctype.h>

static const char INTRODUCTION[] =
    ".TH TRACEPIPE 1 \"\" \"tracepipe " TP_TOOL_VERSION "\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "tracepipe \\- record .NET and native programs, and show where time and memory go\n"
    ".SH SYNOPSIS\n"
    ".B tracepipe\n.I VERB\n[\\fIOPTIONS\\fR]\n"
    ".SH DESCRIPTION\n"
    "Results go to standard output; progress and warnings to standard error.\n"
    "Times are written 10s, 250ms, 2m or dd:hh:mm:ss.\n"
    ".SH VERBS\n";

static const char CONCLUSION[] =
    ".SH EXIT STATUS\n"
    "The exit code of a launched command is passed on. Otherwise:\n"
    ".TP\n0\nDone. A cut trace counts as done, with a warning, unless \\-\\-strict is given.\n"
    ".TP\n1\nThe target was not reached.\n"
    ".TP\n2\nUnusable input, or a failed recording.\n"
    ".TP\n3\nBad arguments.\n"
    ".TP\n4\nUnsupported platform.\n"
    ".TP\n6\nA change exceeded diff \\-\\-fail\\-above.\n";

/* Prints a line of text that roff takes literally. */
static void print_line(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\n')
            fputs("\n.br\n\\&", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

/* Frees both. */
static void print_entry(char *label, char *text)
{
    puts(".TP\n.B");
    print_line(label);
    print_line(text);
    free(label);
    free(text);
}

static void print_command(const tp_command *command)
{
    char *usage = tp_format("%s %s", command->name, command->usage ? command->usage : "");
    char *summary = tp_format("%c%s.", toupper(command->summary[0]), command->summary + 1);
    puts(".SS");
    print_line(usage);
    print_line(summary);
    free(usage);
    free(summary);
    if (command->details)
        print_line(command->details);
    if (command->variants)
        for (const tp_variant *const *variant = command->variants(); *variant; variant++)
            print_entry(tp_help_variant_label(*variant), tp_strdup((*variant)->summary));
    tp_options options = tp_command_options(command);
    TP_EACH (option, options)
        print_entry(tp_help_option_label(*option), tp_help_option_text(command, *option));
    TP_VEC_FREE(options);
    puts(".PP\n.EX");
    for (size_t i = 0; i < TP_MAX_EXAMPLES && command->examples[i]; i++)
        print_line(command->examples[i]);
    puts(".EE");
}

static int run(const tp_args *args)
{
    (void)args;
    fputs(INTRODUCTION, stdout);
    for (const tp_command *const *command = tp_commands(); *command; command++)
        print_command(*command);
    fputs(CONCLUSION, stdout);
    return TP_EXIT_OK;
}

const tp_command tp_command_manual = {
    .name = "manual",
    .summary = "print the man page",
    .examples = {"tracepipe manual | man -l -"},
    .topic = TP_TOPIC_OTHER,
    .rank = 100,
    .run = run,
};
