#include "tool/cli/command.h"
#include "tool/cli/table.h"

static const tp_option OPTIONS[] = {
    {"runtime-version", "-r", TP_OPTION_TEXT, "VERSION", "only what this .NET has, such as 8.0"},
    {0},
};

static const tp_column COLUMNS[] = {
    {"name", "Provider", TP_COLUMN_TEXT},
    {"meter_since", "Meter since", TP_COLUMN_ID},
    {"event_counters_since", "EventCounters since", TP_COLUMN_ID},
    {"summary", "Counts", TP_COLUMN_TEXT},
    {0},
};

/* Each has the first version of .NET with a Meter, and with EventCounters, of this name; or 0. */
static const struct well_known_provider {
    const char *name;
    unsigned meter_since;
    unsigned event_counters_since;
    const char *summary;
} PROVIDERS[] = {
    {"System.Runtime", 9, 3, "CPU, memory, GC, JIT, the thread pool, locks, exceptions"},
    {"Microsoft.AspNetCore.Hosting", 8, 3, "incoming requests"},
    {"Microsoft.AspNetCore.Server.Kestrel", 8, 0, "connections and their queues"},
    {"Microsoft-AspNetCore-Server-Kestrel", 0, 5, "connections and their queues"},
    {"Microsoft.AspNetCore.Routing", 8, 0, "attempts to match a route"},
    {"Microsoft.AspNetCore.Diagnostics", 8, 0, "exceptions that middleware caught"},
    {"Microsoft.AspNetCore.RateLimiting", 8, 0, "requests that were queued or refused"},
    {"Microsoft.AspNetCore.Http.Connections", 8, 3, "SignalR connections"},
    {"System.Net.Http", 8, 5, "outgoing requests and their connections"},
    {"System.Net.NameResolution", 8, 5, "DNS lookups"},
    {"System.Net.Sockets", 0, 5, "connections, bytes and datagrams"},
    {"System.Net.Security", 0, 5, "TLS handshakes and sessions"},
};

static uint64_t major_version(const tp_args *args)
{
    const char *text = tp_args_text(args, "runtime-version", NULL);
    char *end = NULL;
    uint64_t major = text ? strtoull(text, &end, 10) : UINT64_MAX;
    if (text && (major == 0 || (*end && *end != '.')))
        tp_usage_error(args, "--runtime-version takes a version such as 8.0, not '%s'.", text);
    return major;
}

static bool is_present(unsigned since, uint64_t major)
{
    return since > 0 && since <= major;
}

static void add_version(tp_table *table, unsigned since, uint64_t major)
{
    if (is_present(since, major))
        tp_table_id(table, since);
    else
        tp_table_text(table, NULL);
}

static int run(const tp_args *args)
{
    uint64_t major = major_version(args);
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 0)};
    for (size_t i = 0; i < TP_COUNT_OF(PROVIDERS); i++) {
        const struct well_known_provider *provider = &PROVIDERS[i];
        if (!is_present(provider->meter_since, major) &&
            !is_present(provider->event_counters_since, major))
            continue;
        tp_table_text(&table, provider->name);
        add_version(&table, provider->meter_since, major);
        add_version(&table, provider->event_counters_since, major);
        tp_table_text(&table, provider->summary);
    }
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else {
        tp_table_print(&table);
        puts("\nTo see a provider's counters: tracepipe counters monitor -p PID --counters NAME");
    }
    tp_table_free(&table);
    return TP_EXIT_OK;
}

const tp_command tp_command_counters_list = {
    .name = "counters list",
    .usage = "[OPTIONS]",
    .summary = "list the providers of counters that come with .NET",
    .examples = {"tracepipe counters list", "tracepipe counters list -r 8.0"},
    .topic = TP_TOPIC_COUNTERS,
    .rank = 90,
    .options = {OPTIONS, tp_table_options},
    .run = run,
};
