#include "tool/cli/push_options.h"

const tp_option tp_push_options[] = {
    {"push", "--url", TP_OPTION_TEXT, "URL", "the Pyroscope server to send profiles to"},
    {"label", NULL, TP_OPTION_TEXT, "KEY=VALUE", "a label for those profiles; repeats"},
    {"tenant", NULL, TP_OPTION_TEXT, "ID", "the server's tenant (X-Scope-OrgID)"},
    {"credentials-file", NULL, TP_OPTION_PATH, "FILE",
     "holds USER:PASSWORD, or a token [$" TP_PYROSCOPE_CREDENTIALS_VARIABLE "]"},
    {"ca-file", NULL, TP_OPTION_PATH, "FILE", "trust these certificates [the system's]"},
    {0},
};

tp_pyroscope tp_args_pyroscope(const tp_args *args)
{
    tp_pyroscope server = {.url = tp_args_text(args, "push", NULL),
                           .tenant = tp_args_text(args, "tenant", NULL),
                           .credentials_file = tp_args_text(args, "credentials-file", NULL),
                           .ca_file = tp_args_text(args, "ca-file", NULL)};
    for (const tp_option *option = tp_push_options; !server.url && option->name; option++)
        if (tp_args_has(args, option->name))
            tp_usage_error(args, "--%s goes with --push URL.", option->name);
    return server;
}

tp_series_labels tp_args_series_labels(const tp_args *args)
{
    tp_series_labels labels = {0};
    tp_texts given = tp_args_all(args, "label");
    tp_error error;
    TP_EACH (label, given)
        if (!tp_series_labels_set(&labels, *label, &error))
            tp_usage_error(args, "%s", error.message);
    TP_VEC_FREE(given);
    return labels;
}
