/* What `watch` tells Prometheus about itself. */
#include "tool/base/units.h"
#include "tool/watch/watcher_private.h"

#include <uv.h>

#define PREFIX "tracepipe_watch_"

static void describe(tp_buffer *out, const char *name, const char *type, const char *help)
{
    tp_buffer_printf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
                     type);
}

static void put_value(tp_buffer *out, const char *name, const char *labels, double value)
{
    tp_buffer_printf(out, PREFIX "%s%s %s\n", name, labels, tp_show_exactly(value).text);
}

static void put_gauge(tp_buffer *out, const char *name, const char *help, double value)
{
    describe(out, name, "gauge", help);
    put_value(out, name, "", value);
}

static void put_counter(tp_buffer *out, const char *name, const char *help, double value)
{
    describe(out, name, "counter", help);
    put_value(out, name, "", value);
}

static double seconds_of(uv_timeval_t time)
{
    return (double)time.tv_sec + (double)time.tv_usec * TP_NS_PER_US / TP_NS_PER_S;
}

static void put_cost(tp_buffer *out)
{
    uv_rusage_t usage = {0};
    size_t resident_bytes = 0;
    uv_getrusage(&usage);
    uv_resident_set_memory(&resident_bytes);
    put_counter(out, "cpu_seconds_total", "CPU time of watch itself, without reports and pushes.",
                seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
    put_gauge(out, "resident_memory_bytes", "Memory of watch itself.", (double)resident_bytes);
}

static void put_losses(tp_buffer *out, const tp_chunk_losses *losses)
{
    describe(out, "lost_events_total", "counter", "Events that reached no chunk.");
    put_value(out, "lost_events_total", "{cause=\"buffer\"}", (double)losses->dropped_events);
    put_value(out, "lost_events_total", "{cause=\"disk\"}", (double)losses->unwritten_events);
    put_counter(out, "lost_samples_total", "CPU samples that the kernel dropped.",
                (double)losses->dropped_samples);
}

static void put_disk(tp_buffer *out, const tp_watcher *watcher)
{
    describe(out, "disk_bytes", "gauge", "Size of the files that watch keeps.");
    put_value(out, "disk_bytes", "{kind=\"chunks\"}",
              (double)tp_chunk_store_bytes(&watcher->chunks));
    put_value(out, "disk_bytes", "{kind=\"incidents\"}",
              (double)tp_incidents_bytes(&watcher->incidents));
    put_counter(out, "chunks_total", "Chunks finished.", (double)watcher->chunks.written_count);
    put_counter(out, "evicted_chunks_total", "Chunks deleted early because the disk was full.",
                (double)watcher->chunks.evicted_count);
    put_counter(out, "incidents_total", "Incidents begun.",
                (double)watcher->incidents.started_count);
}

static void put_pushes(tp_buffer *out, const tp_push_queue *queue)
{
    put_counter(out, "pushed_chunks_total", "Chunks that the server took.",
                (double)queue->sent_count);
    put_counter(out, "failed_pushes_total", "Attempts to push that failed.",
                (double)queue->failed_count);
    put_counter(out, "unpushed_chunks_total", "Chunks whose push was given up.",
                (double)queue->dropped_count);
    put_gauge(out, "push_backlog_chunks", "Chunks that wait to be pushed.",
              (double)queue->backlog.count);
}

void tp_watcher_write_metrics(const tp_watcher *watcher, tp_buffer *out)
{
    put_gauge(out, "targets", "Processes being recorded.", (double)watcher->processes.count);
    put_counter(out, "attaches_total", "Processes attached to.", (double)watcher->process_count);
    put_cost(out);
    put_losses(out, &watcher->losses);
    put_disk(out, watcher);
    put_pushes(out, &watcher->pushes);
}
