/* Not getopt_long, which has no "--name:value", no "--switch false" and no "-ws". */
#include "tool/cli/args.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/suggest.h"

#include <inttypes.h>
#include <stdarg.h>

void tp_usage_error(const tp_args *args, const char *format, ...)
{
    char complaint[TP_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    tp_log_error("%s\nSee `tracepipe %s --help`.", complaint, args->command->name);
    exit(TP_EXIT_USAGE);
}

/* The position of `word` among those that `separator` divides `list` into, or -1. */
static int find_word(const char *list, const char *separator, const char *word, size_t length,
                     int (*compare)(const char *, const char *, size_t))
{
    for (int position = 0; list && *list; position++) {
        size_t listed = strcspn(list, separator);
        if (listed == length && compare(list, word, length) == 0)
            return position;
        list += listed + (list[listed] != '\0');
    }
    return -1;
}

static int find_choice(const char *choices, const char *word)
{
    return find_word(choices, "|", word, strlen(word), strncasecmp);
}

const tp_option *tp_options_find(const tp_options *options, const char *word, size_t length)
{
    TP_EACH (entry, *options) {
        const tp_option *option = *entry;
        bool is_name =
            word[1] == '-' && find_word(option->name, "", word + 2, length - 2, strncmp) == 0;
        if (is_name || find_word(option->aliases, " ", word, length, strncmp) >= 0)
            return option;
    }
    return NULL;
}

static _Noreturn void refuse_option(const tp_args *args, const tp_options *options,
                                    const char *word)
{
    char *typed = tp_format("%.*s", (int)strcspn(word, "=:"), word);
    tp_suggestion suggestion = {.typed = typed + strspn(typed, "-")};
    TP_EACH (option, *options)
        tp_suggestion_offer(&suggestion, (*option)->name);
    if (suggestion.best && strlen(suggestion.typed) > 1)
        tp_usage_error(args, "there is no option %s. Did you mean --%s?", typed, suggestion.best);
    tp_usage_error(args, "'%s' has no option %s.", args->command->name, typed);
}

static bool is_boolean(const char *word)
{
    return word && find_choice("false|true", word) >= 0;
}

/* What the value should have been, or NULL if it is fine. */
static const char *fault_of(const tp_option *option, const char *text)
{
    uint64_t count;
    int64_t ns;
    switch (option->type) {
    case TP_OPTION_SWITCH:
        return is_boolean(text) ? NULL : "true or false";
    case TP_OPTION_COUNT:
        return tp_parse_count(text, &count) ? NULL : "a whole number";
    case TP_OPTION_DURATION:
        return tp_parse_duration(text, &ns) ? NULL : "a time such as 10s, 250ms, 2m or dd:hh:mm:ss";
    case TP_OPTION_CHOICE:
        return find_choice(option->value, text) >= 0 ? NULL : option->value;
    case TP_OPTION_PATH:
        return *text ? NULL : "a path";
    default:
        return NULL;
    }
}

/* A value that was pasted often has a space at one end. Only a path can mean it. */
static const char *without_stray_spaces(tp_args *args, const tp_option *option, const char *text)
{
    static const char SPACES[] = " \t\r\n";
    const char *start = text + strspn(text, SPACES);
    size_t length = strlen(start);
    while (length > 0 && strchr(SPACES, start[length - 1]))
        length--;
    if (option->type == TP_OPTION_PATH || length == strlen(text))
        return text;
    char *trimmed = tp_format("%.*s", (int)length, start);
    TP_PUSH(args->trimmed, trimmed);
    return trimmed;
}

/* "00:05" is five seconds here, as on a stopwatch. */
static void warn_if_stock_reads_otherwise(const tp_option *option, const char *text)
{
    const char *colon = strchr(text, ':');
    int64_t ns;
    if (strcmp(option->name, "duration") != 0 || !colon || strchr(colon + 1, ':') ||
        !tp_parse_duration(text, &ns) || ns == 0)
        return;
    double seconds = (double)ns / TP_NS_PER_S;
    tp_log_warning("--duration %s is %g second%s here, but dotnet-trace reads it as %g minute%s. "
                   "Write %gs or %gm to be clear.",
                   text, seconds, seconds == 1 ? "" : "s", seconds, seconds == 1 ? "" : "s",
                   seconds, seconds);
}

/* Takes the option at `argv[0]` with its value, and returns the last word that it used. */
static char **take_option(tp_args *args, const tp_options *options, char **argv)
{
    const char *word = *argv;
    size_t length = strcspn(word, "=:");
    const tp_option *option = tp_options_find(options, word, length);
    const char *text = word[length] ? word + length + 1 : NULL;
    if (!option && word[1] != '-') {
        option = tp_options_find(options, word, 2);
        text = word + 2;
    }
    if (!option)
        refuse_option(args, options, word);
    if (!text && option->type == TP_OPTION_SWITCH)
        text = is_boolean(argv[1]) ? *++argv : "true";
    if (!text && (!argv[1] || tp_text_starts_with(argv[1], "--")))
        tp_usage_error(args, "--%s needs a value: %s.", option->name, option->value);
    if (!text)
        text = *++argv;
    text = without_stray_spaces(args, option, text);
    const char *fault = fault_of(option, text);
    if (fault)
        tp_usage_error(args, "--%s takes %s, not '%s'.", option->name, fault, text);
    warn_if_stock_reads_otherwise(option, text);
    TP_PUSH(args->given, (tp_given){option, text});
    return argv;
}

static bool names_target(const tp_given *given)
{
    return strcmp(given->option->name, "name") == 0;
}

/* -n is a table's ROWS and a target's NAME. A number is ROWS if something else says what to read.
 */
static void settle_short_n(tp_args *args, const tp_options *options)
{
    const tp_option *rows = tp_options_find(options, "--number", strlen("--number"));
    bool has_source = args->operands.count || args->launch || tp_args_has(args, "process-id") ||
                      tp_args_has(args, "diagnostic-port") || tp_args_has(args, "browser");
    uint64_t count;
    TP_EACH (given, args->given)
        has_source |= names_target(given) && !tp_parse_count(given->text, &count);
    TP_EACH (given, args->given) {
        bool may_be_rows = args->operands.count || tp_parse_count(given->text, &count);
        if (!rows || !names_target(given) || !may_be_rows)
            continue;
        if (has_source)
            given->option = rows;
        has_source = true;
    }
}

static void check_operands(const tp_args *args)
{
    const tp_command *command = args->command;
    if (args->launch && !args->launch[0])
        tp_usage_error(args, "a command must follow '--'.");
    if (args->operands.count < command->min_operands)
        tp_usage_error(args, "something is missing. Usage: tracepipe %s %s", command->name,
                       command->usage);
    if (args->operands.count <= command->max_operands)
        return;
    const char *extra = tp_args_operand(args, command->max_operands);
    if (command->launches)
        tp_usage_error(args, "'%s' was not expected. Put '--' before a command to launch.", extra);
    tp_usage_error(args, "'%s' was not expected. Usage: tracepipe %s %s", extra, command->name,
                   command->usage);
}

void tp_args_parse(tp_args *args, const tp_command *command, char **argv)
{
    *args = (tp_args){.command = command};
    tp_options options = tp_command_options(command);
    for (; *argv && strcmp(*argv, "--") != 0; argv++) {
        if ((*argv)[0] == '-' && (*argv)[1] != '\0')
            argv = take_option(args, &options, argv);
        else
            TP_PUSH(args->operands, *argv);
    }
    if (*argv && command->launches)
        args->launch = argv + 1;
    else if (*argv)
        while (*++argv)
            TP_PUSH(args->operands, *argv);
    settle_short_n(args, &options);
    TP_VEC_FREE(options);
    check_operands(args);
}

void tp_args_free(tp_args *args)
{
    TP_EACH (text, args->trimmed)
        free(*text);
    TP_VEC_FREE(args->trimmed);
    TP_VEC_FREE(args->operands);
    TP_VEC_FREE(args->given);
}

static const tp_given *last_given(const tp_args *args, const char *name)
{
    for (size_t i = args->given.count; i-- > 0;)
        if (strcmp(args->given.items[i].option->name, name) == 0)
            return &args->given.items[i];
    return NULL;
}

bool tp_args_has(const tp_args *args, const char *name)
{
    return last_given(args, name) != NULL;
}

bool tp_args_switch(const tp_args *args, const char *name, bool otherwise)
{
    const tp_given *given = last_given(args, name);
    return given ? strcasecmp(given->text, "true") == 0 : otherwise;
}

const char *tp_args_text(const tp_args *args, const char *name, const char *otherwise)
{
    const tp_given *given = last_given(args, name);
    return given ? given->text : otherwise;
}

int64_t tp_args_duration(const tp_args *args, const char *name, int64_t otherwise_ns)
{
    const tp_given *given = last_given(args, name);
    int64_t ns;
    return given && tp_parse_duration(given->text, &ns) ? ns : otherwise_ns;
}

uint64_t tp_args_count(const tp_args *args, const char *name, uint64_t least, uint64_t most,
                       uint64_t otherwise)
{
    const tp_given *given = last_given(args, name);
    if (!given)
        return otherwise;
    uint64_t count;
    if (!tp_parse_count(given->text, &count) || count < least || count > most)
        tp_usage_error(args, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'.", name,
                       least, most, given->text);
    return count;
}

double tp_args_share(const tp_args *args, const char *name, double most, double otherwise)
{
    const tp_given *given = last_given(args, name);
    if (!given)
        return otherwise;
    char *end;
    double share = strtod(given->text, &end) / 100;
    if (end == given->text || (*end && strcmp(end, "%") != 0) || !(share >= 0 && share <= most))
        tp_usage_error(args, "--%s takes a percentage such as 5%%, not '%s'.", name, given->text);
    return share;
}

int tp_args_choice(const tp_args *args, const char *name, int otherwise)
{
    const tp_given *given = last_given(args, name);
    return given ? find_choice(given->option->value, given->text) : otherwise;
}

tp_texts tp_args_all(const tp_args *args, const char *name)
{
    tp_texts texts = {0};
    TP_EACH (given, args->given)
        if (strcmp(given->option->name, name) == 0)
            TP_PUSH(texts, given->text);
    return texts;
}
