/* The events that tell which request a thread works for, and what the request waits for. Recording
 * and analysis share these names. */
#pragma once

#include "tool/model/event.h"

#define TP_TASKS_PROVIDER "System.Threading.Tasks.TplEventSource"
#define TP_HOSTING_PROVIDER "Microsoft.AspNetCore.Hosting"
#define TP_GRPC_PROVIDER "Grpc.AspNetCore.Server"
#define TP_HTTP_PROVIDER "System.Net.Http"
#define TP_NPGSQL_PROVIDER "Npgsql.Sql"
#define TP_DIAGNOSTIC_PROVIDER "Microsoft-Diagnostics-DiagnosticSource"
#define TP_FRAMEWORK_PROVIDER "System.Diagnostics.Eventing.FrameworkEventSource"

/* The arguments that we ask DiagnosticSource for. */
#define TP_ARGUMENT_STATUS "Status"
#define TP_ARGUMENT_TRACEPARENT "Id"
#define TP_ARGUMENT_ROUTE_VALUES "Values"
#define TP_ARGUMENT_ROUTE_TEMPLATE "Template"
#define TP_ARGUMENT_HTTP_METHOD "Method"
#define TP_ARGUMENT_SQL "Sql"

enum {
    TP_TASKS_WAIT_BEGIN = 10,
    TP_TASKS_WAIT_END = 11,
    TP_TASKS_SET_ACTIVITY = 25,
    TP_HTTP_REQUEST_START = 1,
    TP_HTTP_REQUEST_STOP = 2,
    TP_FRAMEWORK_ENQUEUE = 30,
    TP_FRAMEWORK_DEQUEUE = 31,
};

/* Why the thread pool changed its size. */
enum {
    TP_POOL_REASON_STARVATION = 6,
    TP_POOL_REASON_BLOCKING = 8, /* a thread is in Task.Wait or .Result */
};

/* Events of our own provider. */
enum {
    /* u32 Session (tp_own_session), u32 State (tp_own_session_state): which of the events about
     * requests and waits the trace has from now on. */
    TP_OWN_SESSION_STATE = 20,
    /* u64 Thread. The event's stack is that of a thread which was outside managed code, as a
     * blocked one is. */
    TP_OWN_THREAD_STACK = 21,
};

typedef enum tp_own_session {
    TP_OWN_SESSION_WAITS = 1,
    TP_OWN_SESSION_CALLS = 2,
    TP_OWN_SESSION_AWAITS = 3,
    TP_OWN_SESSION_QUEUE = 4,
    TP_OWN_SESSION_REQUESTS = 5,
    TP_OWN_SESSIONS,
} tp_own_session;

typedef enum tp_own_session_state {
    TP_OWN_SESSION_STARTED = 1,
    TP_OWN_SESSION_OVER_BUDGET = 2, /* it was ended, because it cost too much */
    TP_OWN_SESSION_PLANNED = 3,     /* it will start once the runtime has listed its code */
} tp_own_session_state;

typedef enum tp_request_event {
    TP_EVENT_UNRELATED,
    TP_EVENT_SET_ACTIVITY,
    TP_EVENT_AWAIT_BEGIN,
    TP_EVENT_AWAIT_END,
    TP_EVENT_REQUEST_START,
    TP_EVENT_REQUEST_STOP,
    TP_EVENT_REQUEST_FAILED,
    TP_EVENT_DIAGNOSTIC, /* its arguments tell what it is */
    TP_EVENT_HTTP_START,
    TP_EVENT_HTTP_STOP,
    TP_EVENT_EF_START,
    TP_EVENT_EF_STOP,
    TP_EVENT_NPGSQL_START,
    TP_EVENT_NPGSQL_STOP,
    TP_EVENT_ENQUEUE,
    TP_EVENT_DEQUEUE,
    TP_EVENT_LOCK_START,
    TP_EVENT_LOCK_STOP,
    TP_EVENT_WAIT_START,
    TP_EVENT_WAIT_STOP,
    TP_EVENT_GC_TRIGGERED,
    TP_EVENT_SUSPEND,
    TP_EVENT_RESTART,
    TP_EVENT_WORKER_START,
    TP_EVENT_WORKER_STOP,
    TP_EVENT_POOL_ADJUSTMENT,
    TP_EVENT_CONTEXT_SWITCH,
    TP_EVENT_SAMPLES_LOST,
    TP_EVENT_SESSION_STATE,
    TP_EVENT_SAMPLE,
    TP_EVENT_THREAD_STACK,
    TP_REQUEST_EVENTS,
} tp_request_event;

tp_request_event tp_request_event_of(const tp_schema *schema);

/* Reads it from the payload of TP_EVENT_POOL_ADJUSTMENT. */
uint32_t tp_pool_adjustment_reason(tp_cursor *payload);

/* Whether the text equals an ASCII word. */
bool tp_utf16_is(tp_utf16 text, const char *word);

/* Walks the arguments of a DiagnosticSource event. */
typedef struct tp_diagnostic_arguments {
    tp_cursor rest;
    uint32_t left;
    tp_utf16 key;
    tp_utf16 value;
} tp_diagnostic_arguments;

tp_diagnostic_arguments tp_diagnostic_arguments_of(const tp_event *event);
bool tp_diagnostic_arguments_next(tp_diagnostic_arguments *arguments);
