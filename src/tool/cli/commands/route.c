#include "tool/base/text.h"
#include "tool/cli/command.h"
#include "tool/host/signals.h"
#include "tool/serve/router.h"

static const tp_option OPTIONS[] = {
    {"listen", NULL, TP_OPTION_TEXT, "HOST:PORT",
     "where the page connects [" TP_BRIDGE_DEFAULT_LISTEN "]"},
    {"serve", NULL, TP_OPTION_PATH, "DIR", "also serve the app in this folder, and connect it"},
    {"allow-origin", NULL, TP_OPTION_TEXT, "ORIGIN,...", "accept pages from these origins too"},
    {"browser", NULL, TP_OPTION_SWITCH, NULL, "implied; accepted as in the other verbs"},
    {"web-socket", "-ws", TP_OPTION_TEXT, "URL", "--listen, written as ws://HOST:PORT/PATH"},
    {"ipc-server", "-ipcs", TP_OPTION_PATH, "PATH",
     "also take tools on this socket, for --diagnostic-port PATH,connect"},
    {"runtime-timeout", "-rt", TP_OPTION_DURATION, "TIME",
     "exit when a tool has waited this long for a page [never]"},
    {"block-signals", "-bsig", TP_OPTION_TEXT, "NAME;...",
     "ignore SIGINT or SIGQUIT, as when another tool shares the terminal"},
    {"verbose", "-v", TP_OPTION_TEXT, "LEVEL", "accepted for dotnet-dsrouter's sake; no effect"},
    {0},
};

/* Free it. NULL for the default. */
static char *listen_address(const tp_args *args)
{
    static const char scheme[] = "ws://";
    const char *listen = tp_args_text(args, "listen", NULL);
    const char *url = tp_args_text(args, "web-socket", NULL);
    if (!url)
        return listen ? tp_strdup(listen) : NULL;
    if (listen)
        tp_usage_error(args, "give either --listen or --web-socket, not both.");
    if (!tp_text_starts_with(url, scheme))
        tp_usage_error(args, "--web-socket takes ws://HOST:PORT/PATH, and '%s' is not that.", url);
    url += strlen(scheme);
    return tp_format("%.*s", (int)strcspn(url, "/"), url);
}

static void block_signals(const tp_args *args)
{
    char *names = tp_strdup(tp_args_text(args, "block-signals", ""));
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ";, ");
        if (*name && !tp_signals_block(name))
            tp_usage_error(args, "--block-signals takes SIGINT and SIGQUIT, not '%s'.", name);
    }
    free(names);
}

static int run(const tp_args *args)
{
    const char *mode = tp_args_operand(args, 0);
    if (mode && strcmp(mode, "server-websocket") != 0)
        tp_usage_error(args, "'%s' is not supported: the only mode is server-websocket.", mode);
    int64_t patience_ns = tp_args_duration(args, "runtime-timeout", 0);
    block_signals(args);
    char *listen = listen_address(args);
    tp_bridge_options options = {
        .listen = listen,
        .serve = tp_args_text(args, "serve", NULL),
        .allowed_origins = tp_args_text(args, "allow-origin", NULL),
        .start = TP_PAGE_RUNNING,
    };
    tp_error error;
    bool ok = tp_router_run(&options, tp_args_text(args, "ipc-server", NULL), patience_ns, &error);
    free(listen);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_route = {
    .name = "route",
    .usage = "[server-websocket] [OPTIONS]",
    .summary = "let any tool reach a page in a browser",
    .details = "Stands in for the page under its own process id, which dotnet-trace, "
               "dotnet-counters, dotnet-gcdump and tracepipe take as -p. The page stays connected "
               "from one command to the next, so this is also the way to take two heap snapshots.",
    .examples = {"tracepipe route --serve bin/Release/net10.0/publish",
                 "tracepipe route --listen 127.0.0.1:9000 --ipc-server /tmp/page.sock"},
    .topic = TP_TOPIC_OTHER,
    .rank = 20,
    .max_operands = 1,
    .options = {OPTIONS},
    .run = run,
};
