#include "tool/watch/push_queue.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/watch/process_options.h"

static const int64_t first_delay_ns = TP_NS_PER_S;
static const int64_t longest_delay_ns = 60LL * TP_NS_PER_S;
static const int64_t push_timeout_ns = 120LL * TP_NS_PER_S;
/* Pyroscope refuses a profile that is an hour old. */
static const int64_t oldest_ns = 55LL * 60 * TP_NS_PER_S;

enum {
    MAX_BACKLOG = 4096
};

static void remove_at(tp_push_queue *queue, size_t index)
{
    tp_pending_push *push = &queue->backlog.items[index];
    free(push->path);
    free(push->symbols);
    tp_paths_free(&push->labels);
    memmove(push, push + 1, (--queue->backlog.count - index) * sizeof *push);
    if (queue->backlog.count == 0)
        TP_VEC_FREE(queue->backlog);
}

/* Drops the oldest chunk that is not on its way. */
static void drop_oldest(tp_push_queue *queue)
{
    queue->dropped_count++;
    remove_at(queue, queue->running ? 1 : 0);
}

void tp_push_queue_add(tp_push_queue *queue, const tp_stored_chunk *chunk, const tp_paths *labels,
                       const char *symbols)
{
    tp_pending_push push = {.path = tp_strdup(chunk->path),
                            .start_ns = chunk->start_ns,
                            .symbols = symbols ? tp_strdup(symbols) : NULL};
    TP_EACH (label, *labels)
        TP_PUSH(push.labels, tp_strdup(*label));
    TP_PUSH(queue->backlog, push);
    if (queue->backlog.count > MAX_BACKLOG)
        drop_oldest(queue);
}

void tp_push_queue_abandon(tp_push_queue *queue)
{
    queue->is_closing = true;
    while (queue->backlog.count > (queue->running ? 1 : 0))
        drop_oldest(queue);
    if (queue->running)
        tp_subcommand_kill(queue->running);
}

/* The delay varies by up to a quarter, so that a fleet does not come back all at once. */
static void back_off(tp_push_queue *queue)
{
    int64_t now_ns = tp_now_ns();
    queue->delay_ns = TP_MIN(TP_MAX(2 * queue->delay_ns, first_delay_ns), longest_delay_ns);
    uint64_t jitter_ns = tp_hash_mix(0, (uint64_t)now_ns) % (uint64_t)(queue->delay_ns / 4);
    queue->retry_ns = now_ns + queue->delay_ns - (int64_t)jitter_ns;
}

/* `push` exits with "not reached" where another try may work. */
static void on_push_exit(void *self, int exit_code, const char *message)
{
    tp_push_queue *queue = self;
    queue->running = NULL;
    if (exit_code == TP_EXIT_OK) {
        if (queue->delay_ns)
            tp_log_note("Pushing works again.");
        queue->delay_ns = 0;
        queue->sent_count++;
        remove_at(queue, 0);
        return;
    }
    bool may_retry = exit_code == TP_EXIT_UNREACHED && !queue->is_closing;
    queue->failed_count++;
    if (!queue->delay_ns)
        tp_log_warning("cannot push: %s %s", message,
                       may_retry ? "It will be tried again." : "The chunk is left out.");
    back_off(queue);
    if (may_retry)
        return;
    queue->retry_ns = 0;
    drop_oldest(queue);
    if (queue->is_closing)
        tp_push_queue_abandon(queue);
}

static void start_push(tp_push_queue *queue, const tp_pending_push *push)
{
    TP_VEC(const char *) arguments = {0};
    TP_PUSH(arguments, "push");
    TP_PUSH(arguments, push->path);
    TP_EACH (label, push->labels)
        TP_PUSH(arguments, *label);
    if (tp_process_symbols_option_holds(push->symbols))
        TP_PUSH(arguments, push->symbols);
    for (const char *const *option = queue->options; *option; option++)
        TP_PUSH(arguments, *option);
    TP_PUSH(arguments, NULL);
    queue->running = tp_subcommand_start(&(tp_subcommand_options){.arguments = arguments.items,
                                                                  .timeout_ns = push_timeout_ns,
                                                                  .self = queue,
                                                                  .on_exit = on_push_exit});
    TP_VEC_FREE(arguments);
}

void tp_push_queue_advance(tp_push_queue *queue)
{
    while (!queue->running && queue->backlog.count && tp_now_ns() >= queue->retry_ns) {
        const tp_pending_push *push = &queue->backlog.items[0];
        if (tp_now_ns() - push->start_ns > oldest_ns || !tp_file_exists(push->path))
            drop_oldest(queue);
        else
            start_push(queue, push);
    }
}

void tp_push_queue_close(tp_push_queue *queue)
{
    queue->is_closing = true;
    queue->retry_ns = 0;
}

bool tp_push_queue_is_idle(const tp_push_queue *queue)
{
    return queue->backlog.count == 0;
}
