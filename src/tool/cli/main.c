#include "tool/base/log.h"
#include "tool/base/system.h"
#include "tool/cli/help.h"
#include "tool/cli/suggest.h"
#include "tool/host/file.h"
#include "tool/host/queued_stream.h"
#include "tool/host/response_file.h"
#include "tool/target/resume_service.h"

static bool asks_for_help(char **argv)
{
    for (; *argv && strcmp(*argv, "--") != 0; argv++)
        if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0 || strcmp(*argv, "-?") == 0)
            return true;
    return false;
}

static bool starts_some_verb(const char *prefix)
{
    for (const tp_command *const *command = tp_commands(); *command; command++)
        if (tp_text_starts_with((*command)->name, prefix))
            return true;
    return false;
}

static void refuse_verb(char **argv, bool is_family)
{
    char *both = tp_format("%s %s", argv[0], argv[1] ? argv[1] : "");
    tp_suggestion one_word = {.typed = argv[0]};
    tp_suggestion two_words = {.typed = both};
    for (const tp_command *const *command = tp_commands(); *command; command++)
        tp_suggestion_offer(strchr((*command)->name, ' ') ? &two_words : &one_word,
                            (*command)->name);
    const char *best = one_word.best && !is_family ? one_word.best : two_words.best;
    const char *typed = is_family ? both : argv[0];
    if (strstr(argv[0], ".nettrace"))
        tp_log_error("a verb comes first. Did you mean `tracepipe report %s`?", typed);
    else if (best)
        tp_log_error("there is no verb '%s'. Did you mean '%s'?", typed, best);
    else
        tp_log_error("there is no verb '%s'. Run `tracepipe --help` for the list.", typed);
    free(both);
}

/* No verb matched: `argv` is empty, an option, the first word of a family, or a mistake. */
static int explain(char **argv, bool wants_help)
{
    char *prefix = !argv[0] || argv[0][0] == '-' ? tp_strdup("") : tp_format("%s ", argv[0]);
    bool is_family = starts_some_verb(prefix);
    bool lists = is_family && (wants_help || !argv[0] || (*prefix && !argv[1]));
    if (lists)
        tp_help_verbs(wants_help ? stdout : stderr, prefix);
    else
        refuse_verb(argv, is_family && *prefix);
    free(prefix);
    return lists && wants_help ? TP_EXIT_OK : TP_EXIT_USAGE;
}

/* Each of the stock tools has a `ps` of its own. */
static bool is_stock_ps(char **argv)
{
    return argv[0] && argv[1] && strcmp(argv[1], "ps") == 0 &&
           (strcmp(argv[0], "stack") == 0 || strcmp(argv[0], "counters") == 0 ||
            strcmp(argv[0], "heap") == 0);
}

static int dispatch(char **argv)
{
    if (argv[0] && strcmp(argv[0], "--version") == 0) {
        puts("tracepipe " TP_TOOL_VERSION);
        return TP_EXIT_OK;
    }
    bool help_verb = argv[0] && strcmp(argv[0], "help") == 0;
    bool wants_help = help_verb || asks_for_help(argv);
    argv += help_verb;
    argv += is_stock_ps(argv);
    size_t words;
    const tp_command *command = tp_command_find(argv, &words);
    if (!command)
        return explain(argv, wants_help);
    if (!command->run) {
        tp_log_error("`tracepipe %s` needs Linux. Run it there, or in WSL.", command->name);
        return TP_EXIT_UNSUPPORTED;
    }
    if (wants_help) {
        tp_help_command(stdout, command);
        return TP_EXIT_OK;
    }
    tp_args args;
    tp_args_parse(&args, command, argv + words);
    int code = command->run(&args);
    tp_args_free(&args);
    return code;
}

int main(int argc, char **argv)
{
    tp_system_init();
    if (tp_launch_supervise(argv + (argc > 0), &tp_resume_service))
        return TP_EXIT_OK;
    tp_error error;
    tp_words words = {0};
    bool expanded = tp_response_expand(argv + (argc > 0), &words, &error);
    int code = expanded ? dispatch(words.items) : tp_error_report(&error);
    tp_log_progress_end();
    tp_words_free(&words);
    if (!tp_queued_streams_finish(&error) ||
        (code == TP_EXIT_OK && !tp_file_close(stdout, "standard output", &error))) {
        int failure_code = tp_error_report(&error);
        return code == TP_EXIT_OK ? failure_code : code;
    }
    return code;
}
