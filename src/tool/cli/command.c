#include "tool/cli/command.h"

#include "tool/cli/suggest.h"

#define ENTRY(name) extern const tp_command tp_command_##name;
#include "commands.inc"
#undef ENTRY
#define ENTRY(name) extern const tp_variant tp_view_##name;
#include "views.inc"
#undef ENTRY
#define ENTRY(name) extern const tp_variant tp_format_##name;
#include "formats.inc"
#undef ENTRY

static int compare_commands(const void *left, const void *right)
{
    const tp_command *a = *(const tp_command *const *)left;
    const tp_command *b = *(const tp_command *const *)right;
    if (a->topic != b->topic)
        return TP_COMPARE(a->topic, b->topic);
    return a->rank != b->rank ? TP_COMPARE(a->rank, b->rank) : strcmp(a->name, b->name);
}

static int compare_variants(const void *left, const void *right)
{
    const tp_variant *a = *(const tp_variant *const *)left;
    const tp_variant *b = *(const tp_variant *const *)right;
    return a->rank != b->rank ? TP_COMPARE(a->rank, b->rank) : strcmp(a->name, b->name);
}

// NOLINTBEGIN(readability-duplicate-include): each list is expanded twice
const tp_command *const *tp_commands(void)
{
    static const tp_command *commands[] = {
#define ENTRY(name) &tp_command_##name,
#include "commands.inc"
#undef ENTRY
        NULL};
    qsort(commands, TP_COUNT_OF(commands) - 1, sizeof *commands, compare_commands);
    return commands;
}

const tp_variant *const *tp_views(void)
{
    static const tp_variant *views[] = {
#define ENTRY(name) &tp_view_##name,
#include "views.inc"
#undef ENTRY
        NULL};
    qsort(views, TP_COUNT_OF(views) - 1, sizeof *views, compare_variants);
    return views;
}

const tp_variant *const *tp_formats(void)
{
    static const tp_variant *formats[] = {
#define ENTRY(name) &tp_format_##name,
#include "formats.inc"
#undef ENTRY
        NULL};
    qsort(formats, TP_COUNT_OF(formats) - 1, sizeof *formats, compare_variants);
    return formats;
}
// NOLINTEND(readability-duplicate-include)

/* How many leading words of `argv` spell `name`: 0, 1 or 2. */
static size_t words_matching(const char *name, char **argv)
{
    if (!name || !argv[0])
        return 0;
    size_t first = strcspn(name, " ");
    if (strlen(argv[0]) != first || strncmp(name, argv[0], first) != 0)
        return 0;
    if (name[first] == '\0')
        return 1;
    return argv[1] && strcmp(name + first + 1, argv[1]) == 0 ? 2 : 0;
}

const tp_command *tp_command_find(char **argv, size_t *words)
{
    const tp_command *best = NULL;
    *words = 0;
    for (const tp_command *const *command = tp_commands(); *command; command++) {
        size_t matched =
            TP_MAX(words_matching((*command)->name, argv), words_matching((*command)->alias, argv));
        if (matched > *words) {
            best = *command;
            *words = matched;
        }
    }
    return best;
}

bool tp_groups_have(const tp_option *const groups[TP_MAX_OPTION_GROUPS], const char *name)
{
    for (size_t i = 0; i < TP_MAX_OPTION_GROUPS && groups[i]; i++)
        for (const tp_option *option = groups[i]; option->name; option++)
            if (strcmp(option->name, name) == 0)
                return true;
    return false;
}

static void add_option(tp_options *options, const tp_option *option)
{
    TP_EACH (listed, *options)
        if (strcmp((*listed)->name, option->name) == 0)
            return;
    TP_PUSH(*options, option);
}

static void add_groups(tp_options *options, const tp_option *const groups[TP_MAX_OPTION_GROUPS])
{
    for (size_t i = 0; i < TP_MAX_OPTION_GROUPS && groups[i]; i++)
        for (const tp_option *option = groups[i]; option->name; option++)
            add_option(options, option);
}

tp_options tp_command_options(const tp_command *command)
{
    tp_options options = {0};
    add_groups(&options, command->options);
    if (command->variants)
        for (const tp_variant *const *variant = command->variants(); *variant; variant++)
            add_groups(&options, (*variant)->options);
    return options;
}

static _Noreturn void refuse_variant(const tp_args *args, const tp_variant *const *variants,
                                     const char *noun, const char *name)
{
    tp_suggestion suggestion = {.typed = name};
    tp_buffer names = {0};
    for (; *variants; variants++) {
        tp_suggestion_offer(&suggestion, (*variants)->name);
        tp_buffer_printf(&names, "%s%s", names.size ? ", " : "", (*variants)->name);
    }
    if (suggestion.best)
        tp_usage_error(args, "there is no %s '%s'. Did you mean '%s'?", noun, name,
                       suggestion.best);
    tp_usage_error(args, "there is no %s '%s'. Choose from: %s.", noun, name,
                   tp_buffer_cstring(&names));
}

const tp_variant *tp_variant_choose(const tp_args *args, const tp_variant *const *variants,
                                    const char *noun, const char *name)
{
    const tp_variant *const *match = variants;
    while (*match && strcasecmp((*match)->name, name) != 0)
        match++;
    if (!*match)
        refuse_variant(args, variants, noun, name);
    TP_EACH (given, args->given) {
        const char *option = given->option->name;
        if (!tp_groups_have(args->command->options, option) &&
            !tp_groups_have((*match)->options, option))
            tp_usage_error(args, "the %s '%s' does not take --%s.", noun, (*match)->name, option);
    }
    return *match;
}
