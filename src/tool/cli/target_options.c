#include "tool/cli/target_options.h"

#include "tool/cli/command.h"

#include <limits.h>

const tp_option tp_target_option_group[] = {
    {"process-id", "-p", TP_OPTION_COUNT, "PID", "attach to this process"},
    {"name", "-n", TP_OPTION_TEXT, "NAME", "attach to the process, or `dotnet NAME.dll`, so named"},
    {"diagnostic-port", "--dport", TP_OPTION_PATH, "PATH[,connect]",
     "listen for runtimes on this socket, or connect to one"},
    {"resume-runtime", NULL, TP_OPTION_SWITCH, NULL,
     "let a runtime that waits at start-up go on [true]"},
    {"show-child-io", NULL, TP_OPTION_SWITCH, NULL,
     "let the launched command use this terminal; show a page's console"},
    {"browser", NULL, TP_OPTION_SWITCH, NULL, "wait for a web page to connect"},
    {"page", NULL, TP_OPTION_PATH, "URL|DIR", "open this page in a Chromium of our own"},
    {"headless", NULL, TP_OPTION_SWITCH, NULL, "without a window"},
    {"listen", NULL, TP_OPTION_TEXT, "HOST:PORT",
     "where pages connect [" TP_BRIDGE_DEFAULT_LISTEN "]"},
    {"serve", NULL, TP_OPTION_PATH, "DIR", "also serve the app in this folder, and connect it"},
    {"allow-origin", NULL, TP_OPTION_TEXT, "ORIGIN,...", "accept pages from these origins too"},
    {"dsrouter", NULL, TP_OPTION_CHOICE, "ios|ios-sim|android|android-emu",
     "not built in: start dotnet-dsrouter, and pass its pid to -p"},
    {0},
};

static int count_targets(const tp_args *args)
{
    return tp_args_has(args, "process-id") + tp_args_has(args, "name") +
           tp_args_has(args, "diagnostic-port") + tp_args_has(args, "dsrouter") +
           tp_args_has(args, "page") + tp_args_switch(args, "browser", false) +
           (args->launch != NULL);
}

bool tp_args_have_target(const tp_args *args)
{
    return count_targets(args) > 0;
}

static void check_combination(const tp_args *args)
{
    static const char *const browser_options[] = {"listen", "serve", "allow-origin"};
    for (size_t i = 0; i < TP_COUNT_OF(browser_options); i++)
        if (tp_args_has(args, browser_options[i]) && !tp_args_switch(args, "browser", false))
            tp_usage_error(args, "--%s goes with --browser.", browser_options[i]);
    if (count_targets(args) != 1)
        tp_usage_error(args, "give %s target: -p PID, -n NAME, --diagnostic-port PATH%s.",
                       count_targets(args) ? "only one" : "a",
                       args->command->launches ? ", --page URL, --browser or -- COMMAND"
                                               : ", --page URL or --browser");
    if (tp_args_switch(args, "show-child-io", false) && !args->launch && !tp_args_has(args, "page"))
        tp_usage_error(args, "--show-child-io goes with -- COMMAND or --page.");
    if (tp_args_switch(args, "headless", false) && !tp_args_has(args, "page"))
        tp_usage_error(args, "--headless goes with --page.");
}

tp_target_options tp_args_target(const tp_args *args)
{
    check_combination(args);
    return (tp_target_options){
        .pid = (tp_pid)tp_args_count(args, "process-id", 1, INT_MAX, 0),
        .name = tp_args_text(args, "name", NULL),
        .port = tp_args_text(args, "diagnostic-port", NULL),
        .command = (const char *const *)args->launch,
        .browser = tp_args_switch(args, "browser", false) || tp_args_has(args, "page"),
        .page = tp_args_text(args, "page", NULL),
        .headless = tp_args_switch(args, "headless", false),
        .device = tp_args_text(args, "dsrouter", NULL),
        .show_child_io = tp_args_switch(args, "show-child-io", false),
        .bridge = {.listen = tp_args_text(args, "listen", NULL),
                   .serve = tp_args_text(args, "serve", NULL),
                   .allowed_origins = tp_args_text(args, "allow-origin", NULL)},
        .keep_suspended = !tp_args_switch(args, "resume-runtime", true),
    };
}

int tp_target_conclude(tp_target *target, const tp_error *error)
{
    int failure_code = error ? tp_error_report(error) : 0;
    int command_code = tp_target_close(target);
    /* A command that fails before its runtime starts has the better explanation. */
    return !error || (error->code == TP_EXIT_UNREACHED && command_code) ? command_code
                                                                        : failure_code;
}
