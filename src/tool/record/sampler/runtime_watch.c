#include "tool/record/sampler/runtime_watch.h"

#include "common/clr_events.h"
#include "tool/model/request_events.h"

typedef struct runtime_watch {
    const tp_map *processes;
    uint32_t pid;
    int64_t origin_ns;
    bool has_rundown;
    bool has_ended;
} runtime_watch;

static tp_sampled_process *watched_process(const runtime_watch *watch)
{
    tp_sampled_process *process = (void *)(uintptr_t)tp_map_get(watch->processes, watch->pid);
    return process && process->state != TP_PROCESS_IGNORED ? process : NULL;
}

static void on_header(void *self, const tp_trace_header *header)
{
    ((runtime_watch *)self)->origin_ns = header->start_ticks;
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return schema->source == TP_SOURCE_RUNTIME || tp_managed_names_want(schema) ||
           tp_request_event_of(schema) != TP_EVENT_UNRELATED;
}

static void on_unload(tp_sampled_process *process, tp_cursor payload)
{
    tp_cursor_skip(&payload, 2 * sizeof(uint64_t)); /* method and module */
    uint64_t start = tp_cursor_u64(&payload);
    tp_unwind_rules_forget(&process->rules, start, tp_cursor_u32(&payload));
}

static void on_event(void *self, const tp_event *event)
{
    runtime_watch *watch = self;
    watch->has_rundown |= event->schema->source == TP_SOURCE_RUNDOWN;
    tp_sampled_process *process = watched_process(watch);
    if (!process)
        return;
    tp_managed_names_event(process->space.managed, event);
    if (tp_schema_is(event->schema, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_UNLOAD))
        on_unload(process, tp_event_payload(event));
    for (uint32_t i = 0; event->stack && i < event->stack->depth; i++)
        *tp_map_at(&process->event_addresses, event->stack->addresses[i] - (i > 0)) = 1;
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)capture_thread, (void)count, (void)time_ns;
    const tp_sampled_process *process = watched_process(self);
    if (process)
        tp_managed_names_doubt(process->space.managed, INT64_MIN);
}

static void on_end(void *self, const tp_trace *trace)
{
    runtime_watch *watch = self;
    watch->has_ended = true;
    const tp_sampled_process *process = watched_process(watch);
    if (!process || trace->complete)
        return;
    int64_t sent_ns =
        TP_MAX(watch->origin_ns + trace->end_ns, tp_monotonic_ns() - TP_RUNTIME_UNSENT_NS);
    tp_managed_names_doubt(process->space.managed, watch->has_rundown ? INT64_MIN : sent_ns);
}

tp_sink tp_runtime_watch_sink(tp_runtime_watches *watches, uint32_t pid)
{
    runtime_watch *watch = tp_alloc(1, sizeof *watch);
    *watch = (runtime_watch){.processes = watches->processes, .pid = pid};
    TP_PUSH(watches->all, watch);
    return (tp_sink){.self = watch,
                     .header = on_header,
                     .wants = wants,
                     .event = on_event,
                     .loss = on_loss,
                     .end = on_end};
}

void tp_runtime_watches_free_ended(tp_runtime_watches *watches)
{
    size_t kept = 0;
    TP_EACH (watch, watches->all) {
        if ((*watch)->has_ended)
            free(*watch);
        else
            watches->all.items[kept++] = *watch;
    }
    watches->all.count = kept;
}

void tp_runtime_watches_free(tp_runtime_watches *watches)
{
    TP_EACH (watch, watches->all)
        free(*watch);
    TP_VEC_FREE(watches->all);
}
