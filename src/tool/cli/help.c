#include "tool/cli/help.h"

#include "tool/base/text.h"

#include <ctype.h>

enum {
    WIDEST_PAGE = 100,
    NARROWEST_PAGE = 60,
    VERB_COLUMN = 20,
    OPTION_COLUMN = 30
};

/* Prints `text` from `column` on, where the cursor already is. */
static void print_wrapped(FILE *out, const char *text, size_t column)
{
    size_t width = TP_MAX(TP_MIN(tp_terminal_columns(out), WIDEST_PAGE), NARROWEST_PAGE);
    for (size_t at = column; *text;) {
        size_t length = strcspn(text, " \n");
        if (at > column && at + 1 + length > width) {
            fprintf(out, "\n%*s", (int)column, "");
            at = column;
        }
        at += (size_t)fprintf(out, "%s%.*s", at > column ? " " : "", (int)length, text);
        text += length;
        if (*text == '\n') {
            fprintf(out, "\n%*s", (int)column, "");
            at = column;
        }
        text += *text != '\0';
    }
    fputc('\n', out);
}

static void print_entry(FILE *out, const char *label, const char *text, int column)
{
    int used = fprintf(out, "  %s", label);
    if (used + 2 > column) {
        fputc('\n', out);
        used = 0;
    }
    fprintf(out, "%*s", column - used, "");
    print_wrapped(out, text, (size_t)column);
}

static void print_heading(FILE *out, const char *heading, const char *suffix)
{
    fprintf(out, "\n%s%c%s%s:%s\n", tp_style_code(out, TP_STYLE_BOLD), toupper(heading[0]),
            heading + 1, suffix, tp_style_code(out, TP_STYLE_PLAIN));
}

void tp_help_verbs(FILE *out, const char *prefix)
{
    static const char *const TOPICS[] = {
        [TP_TOPIC_RECORD] = "Record", [TP_TOPIC_READ] = "Read a trace",
        [TP_TOPIC_MEMORY] = "Memory", [TP_TOPIC_COUNTERS] = "Counters",
        [TP_TOPIC_OTHER] = "More",
    };
    if (!*prefix)
        fputs("tracepipe records .NET and native programs and shows where time and memory go.\n\n"
              "  tracepipe collect -o app.nettrace -- dotnet app.dll\n"
              "  tracepipe report app.nettrace\n",
              out);
    const char *topic = NULL;
    for (const tp_command *const *command = tp_commands(); *command; command++) {
        if (!tp_text_starts_with((*command)->name, prefix))
            continue;
        if (topic != TOPICS[(*command)->topic])
            print_heading(out, topic = TOPICS[(*command)->topic], "");
        print_entry(out, (*command)->name, (*command)->summary, VERB_COLUMN);
    }
    fputs("\nRun `tracepipe VERB --help` for its options and examples.\n", out);
}

char *tp_help_variant_label(const tp_variant *variant)
{
    return variant->operand ? tp_format("%s %s", variant->name, variant->operand)
                            : tp_strdup(variant->name);
}

char *tp_help_option_label(const tp_option *option)
{
    tp_buffer label = {0};
    for (const char *at = option->aliases; at && *at; at++)
        tp_buffer_printf(&label, *at == ' ' ? ",%c" : "%c", *at);
    tp_buffer_printf(&label, "%s--%s", label.size ? ", " : "", option->name);
    if (option->value)
        tp_buffer_printf(&label, " %s", option->value);
    return (char *)label.bytes;
}

char *tp_help_option_text(const tp_command *command, const tp_option *option)
{
    tp_buffer text = {0};
    tp_buffer_printf(&text, "%s", option->help);
    if (!tp_groups_have(command->options, option->name)) {
        const char *separator = " (for ";
        for (const tp_variant *const *variant = command->variants(); *variant; variant++) {
            if (!tp_groups_have((*variant)->options, option->name))
                continue;
            tp_buffer_printf(&text, "%s%s", separator, (*variant)->name);
            separator = ", ";
        }
        tp_buffer_printf(&text, ")");
    }
    return (char *)text.bytes;
}

static void print_variants(FILE *out, const tp_command *command)
{
    print_heading(out, command->variant_noun, "s");
    for (const tp_variant *const *variant = command->variants(); *variant; variant++) {
        char *label = tp_help_variant_label(*variant);
        print_entry(out, label, (*variant)->summary, VERB_COLUMN);
        free(label);
    }
}

static void print_options(FILE *out, const tp_command *command)
{
    tp_options options = tp_command_options(command);
    if (options.count > 0)
        print_heading(out, "Options", "");
    TP_EACH (option, options) {
        char *label = tp_help_option_label(*option);
        char *text = tp_help_option_text(command, *option);
        print_entry(out, label, text, OPTION_COLUMN);
        free(label);
        free(text);
    }
    TP_VEC_FREE(options);
}

void tp_help_command(FILE *out, const tp_command *command)
{
    fprintf(out, "Usage: tracepipe %s %s\n\n%c%s.\n", command->name,
            command->usage ? command->usage : "", toupper(command->summary[0]),
            command->summary + 1);
    if (command->details)
        print_wrapped(out, command->details, 0);
    if (command->variants)
        print_variants(out, command);
    print_options(out, command);
    print_heading(out, "Examples", "");
    for (size_t i = 0; i < TP_MAX_EXAMPLES && command->examples[i]; i++)
        fprintf(out, "  %s\n", command->examples[i]);
}
