/* Shell completion. The script asks this program for the candidates, so it never goes stale. */
#include "tool/base/text.h"
#include "tool/cli/command.h"

static const char BASH_SCRIPT[] =
    "_tracepipe() {\n"
    "    local IFS=$'\\n'\n"
    "    COMPREPLY=($(\"$1\" completion words -- \"${COMP_WORDS[@]:1:COMP_CWORD}\"))\n"
    "}\n"
    "complete -o default -o bashdefault -F _tracepipe tracepipe\n";

static const char ZSH_SCRIPT[] =
    "#compdef tracepipe\n"
    "_tracepipe() {\n"
    "    local -a found=(${(f)\"$($words[1] completion words -- \"${(@)words[2,CURRENT]}\")\"})\n"
    "    compadd -a found || _files\n"
    "}\n"
    "if [[ $funcstack[1] == _tracepipe ]]; then _tracepipe; else compdef _tracepipe tracepipe; "
    "fi\n";

static const char FISH_SCRIPT[] = "complete -c tracepipe -a "
                                  "'(tracepipe completion words -- (commandline -opc)[2..] "
                                  "(commandline -ct | string collect -a))'\n";

static void offer(const char *typed, const char *prefix, const char *word, size_t length)
{
    char *candidate = tp_format("%s%.*s", prefix, (int)length, word);
    if (tp_text_starts_with(candidate, typed))
        puts(candidate);
    free(candidate);
}

/* The first words of the verbs, or with `family` the second words of those that start with it. */
static void offer_verbs(const char *family, const char *typed)
{
    char *prefix = family ? tp_format("%s ", family) : tp_strdup("");
    const char *previous = "";
    for (const tp_command *const *command = tp_commands(); *command; command++) {
        if (!tp_text_starts_with((*command)->name, prefix))
            continue;
        const char *word = (*command)->name + strlen(prefix);
        size_t length = strcspn(word, " ");
        if (strncmp(word, previous, length + 1) != 0)
            offer(typed, "", word, length);
        previous = word;
    }
    free(prefix);
}

static void offer_variants(const tp_command *command, const char *typed)
{
    for (const tp_variant *const *variant = command->variants(); *variant; variant++)
        offer(typed, "", (*variant)->name, strlen((*variant)->name));
}

static void offer_value(const tp_command *command, const tp_option *option, const char *typed)
{
    if (command->variants && strcmp(option->name, command->variant_noun) == 0)
        offer_variants(command, typed);
    for (const char *choice = option->value; option->type == TP_OPTION_CHOICE && *choice;) {
        size_t length = strcspn(choice, "|");
        offer(typed, "", choice, length);
        choice += length + (choice[length] != '\0');
    }
}

/* `words` follow the verb; the last is being typed. Offering nothing leaves it to file names. */
static void offer_arguments(const tp_command *command, char **words)
{
    tp_options options = tp_command_options(command);
    const tp_option *open = NULL; /* waiting for its value */
    size_t operands = 0;
    for (; words[1] && strcmp(words[0], "--") != 0; words++) {
        bool is_option = !open && words[0][0] == '-' && words[0][1] != '\0';
        operands += !open && !is_option;
        open = is_option ? tp_options_find(&options, words[0], strlen(words[0])) : NULL;
        if (open && open->type == TP_OPTION_SWITCH)
            open = NULL;
    }
    if (words[1]) {
        /* the rest belongs to a launched command */
    } else if (open) {
        offer_value(command, open, words[0]);
    } else if (words[0][0] == '-') {
        TP_EACH (option, options)
            offer(words[0], "--", (*option)->name, strlen((*option)->name));
    } else if (command->variants && operands == 1 && command->max_operands > 1) {
        offer_variants(command, words[0]);
    }
    TP_VEC_FREE(options);
}

static void offer_words(char **words)
{
    size_t verb_words;
    const tp_command *command = tp_command_find(words, &verb_words);
    if (command && words[verb_words])
        offer_arguments(command, words + verb_words);
    else if (!words[1])
        offer_verbs(NULL, words[0]);
    else if (!words[2])
        offer_verbs(words[0], words[1]);
}

static int run(const tp_args *args)
{
    const char *shell = tp_args_operand(args, 0);
    if (strcmp(shell, "words") == 0 && args->launch)
        offer_words(args->launch);
    else if (strcmp(shell, "bash") == 0)
        fputs(BASH_SCRIPT, stdout);
    else if (strcmp(shell, "zsh") == 0)
        fputs(ZSH_SCRIPT, stdout);
    else if (strcmp(shell, "fish") == 0)
        fputs(FISH_SCRIPT, stdout);
    else
        tp_usage_error(args, "there is no completion for '%s'. Choose bash, zsh or fish.", shell);
    return TP_EXIT_OK;
}

const tp_command tp_command_completion = {
    .name = "completion",
    .usage = "bash|zsh|fish",
    .summary = "print the script that completes verbs and options in a shell",
    .examples = {"source <(tracepipe completion bash)"},
    .topic = TP_TOPIC_OTHER,
    .rank = 101,
    .min_operands = 1,
    .max_operands = 1,
    .launches = true,
    .run = run,
};
