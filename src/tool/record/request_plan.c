#include "tool/record/request_plan.h"

#include "tool/model/request_events.h"
#include "tool/model/runtime_events.h"

enum {
    TASKS_KEYWORD_TASKS = 0x2,
    TASKS_KEYWORD_FLOW_ACTIVITIES = 0x80,
    TASKS_KEYWORD_SET_ACTIVITY = 0x40000,
    HTTP_KEYWORD_UNUSED = 0x40000000, /* leaves the events without a keyword; 0 would add all */
    DIAGNOSTIC_KEYWORD_EVENTS = 0x2,
    DIAGNOSTIC_KEYWORD_NO_SHORTCUTS = 0x800,
    FRAMEWORK_KEYWORD_THREAD_POOL = 0x2,
    LEVEL_ERROR = 2,
};

/* None of these events makes ASP.NET Core or HttpClient start an Activity, as HttpRequestIn and the
 * [AS] form would. That would change the headers that the app sends, and what OpenTelemetry sees.
 */
#define HOSTING "Microsoft.AspNetCore/Microsoft.AspNetCore."
#define OUTCOME                                                                         \
    ":-" TP_ARGUMENT_STATUS "=httpContext.Response.StatusCode;" TP_ARGUMENT_TRACEPARENT \
    "=*Activity.Id;" TP_ARGUMENT_ROUTE_VALUES "=httpContext.Request.RouteValues.*Enumerate\n"
#define COMMAND \
    "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command.Command"

/* clang-format off */
static const char DIAGNOSTIC_ARGUMENTS[] = "FilterAndPayloadSpecs=\""
    HOSTING "Hosting.EndRequest" OUTCOME
    HOSTING "Hosting.UnhandledException" OUTCOME
    HOSTING "Mvc.BeforeAction:-"
        TP_ARGUMENT_ROUTE_TEMPLATE "=ActionDescriptor.AttributeRouteInfo.Template\n"
    "HttpHandlerDiagnosticListener/System.Net.Http.Request:-"
        TP_ARGUMENT_HTTP_METHOD "=Request.Method.Method\n"
    COMMAND "Executing@Activity2Start:-" TP_ARGUMENT_SQL "=Command.CommandText\n"
    COMMAND "Executed@Activity2Stop:-\n"
    COMMAND "Error@Activity2Stop:-\n"
    COMMAND "Canceled@Activity2Stop:-\"";

#define ONLY(...) \
    .only_listed = true, .event_ids = (const uint32_t[]){__VA_ARGS__}, \
    .event_id_count = sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)
/* clang-format on */

/* Kestrel's provider is left out: it nests requests under connections, where ids repeat. */
static const struct {
    tp_feed_role role;
    tp_provider_config provider;
} PROVIDERS[] = {
    {TP_FEED_WAITS,
     {.name = TP_RUNTIME_PROVIDER,
      .keywords = TP_KEYWORD_WAIT_HANDLES,
      .level = TP_PROVIDER_LEVEL_VERBOSE}},

    {TP_FEED_CALLS,
     {.name = TP_HTTP_PROVIDER,
      .keywords = HTTP_KEYWORD_UNUSED,
      .level = TP_PROVIDER_LEVEL_INFO,
      ONLY(TP_HTTP_REQUEST_START, TP_HTTP_REQUEST_STOP)}},
    {TP_FEED_CALLS, {.name = TP_NPGSQL_PROVIDER, .level = TP_PROVIDER_LEVEL_INFO}},
    {TP_FEED_CALLS,
     {.name = TP_DIAGNOSTIC_PROVIDER,
      .arguments = DIAGNOSTIC_ARGUMENTS,
      .keywords = DIAGNOSTIC_KEYWORD_EVENTS | DIAGNOSTIC_KEYWORD_NO_SHORTCUTS,
      .level = TP_PROVIDER_LEVEL_INFO}},

    {TP_FEED_AWAITS,
     {.name = TP_TASKS_PROVIDER,
      .keywords = TASKS_KEYWORD_TASKS,
      .level = TP_PROVIDER_LEVEL_VERBOSE,
      ONLY(TP_TASKS_WAIT_BEGIN, TP_TASKS_WAIT_END)}},

    {TP_FEED_QUEUE,
     {.name = TP_FRAMEWORK_PROVIDER,
      .keywords = FRAMEWORK_KEYWORD_THREAD_POOL,
      .level = TP_PROVIDER_LEVEL_VERBOSE,
      ONLY(TP_FRAMEWORK_ENQUEUE, TP_FRAMEWORK_DEQUEUE)}},

    {TP_FEED_REQUESTS,
     {.name = TP_TASKS_PROVIDER,
      .keywords = TASKS_KEYWORD_FLOW_ACTIVITIES | TASKS_KEYWORD_SET_ACTIVITY,
      .level = TP_PROVIDER_LEVEL_INFO,
      ONLY(TP_TASKS_SET_ACTIVITY)}},
    {TP_FEED_REQUESTS, {.name = TP_HOSTING_PROVIDER, .level = TP_PROVIDER_LEVEL_INFO}},
    {TP_FEED_REQUESTS, {.name = TP_GRPC_PROVIDER, .level = LEVEL_ERROR}},
};

static bool needs_role(const tp_plan *plan, tp_feed_role role)
{
    if (role == TP_FEED_WAITS)
        return plan->is_default || plan->requests;
    return plan->requests && (role != TP_FEED_AWAITS || plan->awaits != TP_AWAITS_NEVER);
}

void tp_plan_request_feed(const tp_plan *plan, tp_feed_role role, tp_feed *feed)
{
    if (!needs_role(plan, role))
        return;
    for (size_t i = 0; i < TP_COUNT_OF(PROVIDERS); i++)
        if (PROVIDERS[i].role == role &&
            tp_provider_list_add(&feed->request.providers, &PROVIDERS[i].provider) < 0)
            tp_out_of_memory();
    feed->request.stacks = role == TP_FEED_WAITS || role == TP_FEED_CALLS || role == TP_FEED_AWAITS;
    feed->request.buffer_mb = plan->buffer_mb;
    feed->request.block_when_full = plan->block_when_full;
    /* It starts last and stops first, so that the others cover every request that it sees. */
    feed->stops_first = role == TP_FEED_REQUESTS;
}
