#include "tool/base/log.h"
#include "tool/cli/command.h"
#include "tool/cli/counter_watch.h"
#include "tool/cli/target_options.h"
#include "tool/serve/metrics_server.h"
#include "tool/write/prometheus.h"

/* The port of OpenTelemetry's Prometheus exporter. */
#define DEFAULT_ADDRESS "127.0.0.1:9464"

static const tp_option OPTIONS[] = {
    {"metrics-listen", NULL, TP_OPTION_TEXT, "HOST:PORT",
     "where to serve /metrics; without --browser, --listen means the same [" DEFAULT_ADDRESS "]"},
    {0},
};

typedef struct exporter {
    const char *address;
    tp_metrics_server *server;
} exporter;

static bool begin(void *self, const char *title, tp_error *error)
{
    exporter *state = self;
    state->server = tp_metrics_server_open(state->address, error);
    if (state->server)
        tp_log_note("Serving the counters of %s on http://%s/metrics", title,
                    tp_metrics_server_authority(state->server));
    return state->server != NULL;
}

static bool on_batch(void *self, tp_counters *counters, int64_t elapsed_ns)
{
    (void)elapsed_ns;
    tp_series_list list = tp_counters_list(counters, true);
    tp_buffer page = {0};
    tp_prometheus_write(&page, &list, tp_counters_lost_events(counters));
    tp_metrics_server_publish(((exporter *)self)->server, page);
    TP_VEC_FREE(list);
    return true;
}

static bool end(void *self, tp_error *error)
{
    (void)error;
    tp_metrics_server_close(((exporter *)self)->server);
    return true;
}

static int run(const tp_args *args)
{
    /* --listen is the target's only where that is a browser. */
    tp_args rest = *args;
    memset(&rest.given, 0, sizeof rest.given);
    exporter state = {.address = DEFAULT_ADDRESS};
    TP_EACH (given, args->given) {
        const char *name = given->option->name;
        if (strcmp(name, "metrics-listen") == 0 ||
            (strcmp(name, "listen") == 0 && !tp_args_switch(args, "browser", false)))
            state.address = given->text;
        else
            TP_PUSH(rest.given, *given);
    }
    int code = tp_watch_counters(
        &rest, &(tp_counter_watcher){
                   .self = &state, .history = 1, .begin = begin, .on_batch = on_batch, .end = end});
    TP_VEC_FREE(rest.given);
    return code;
}

const tp_command tp_command_counters_serve = {
    .name = "counters serve",
    .usage = "[OPTIONS] TARGET",
    .summary = "expose counters and metrics to Prometheus",
    .details = "It ends when the target does, so that Prometheus sees the process as down.",
    .examples = {"tracepipe counters serve -p 4242",
                 "tracepipe counters serve --listen 0.0.0.0:9464 -- dotnet app.dll"},
    .topic = TP_TOPIC_COUNTERS,
    .rank = 2,
    .launches = true,
    .options = {tp_watch_options, OPTIONS, tp_target_option_group},
    .run = run,
};
