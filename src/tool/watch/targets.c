#include "tool/watch/targets.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/target/discover.h"

static const int64_t least_search_period_ns = TP_NS_PER_S;
static const int64_t retry_period_ns = 60LL * TP_NS_PER_S;

enum {
    /* On a host with many processes, searches are spaced to take a two-hundredth of a core. */
    SEARCH_SPACING = 200,
    /* A rundown keeps a core of its process busy, and a host should not get dozens at once. */
    MAX_ATTACHES_PER_SEARCH = 8,
};

typedef struct tp_watch_target {
    tp_watch_targets *all;
    tp_target *target;
    tp_live live;
    uint64_t key; /* in `retry_ns`, if a search found it */
} tp_watch_target;

static bool searches(const tp_watch_targets *targets)
{
    const tp_watch_settings *settings = targets->watcher->settings;
    return settings->follows_all || settings->target.name;
}

static void note_failure(tp_watch_targets *targets, const tp_error *error)
{
    if (searches(targets))
        tp_log_warning("%s", error->message);
    else if (!targets->failure.code)
        targets->failure = *error;
}

static bool on_join(void *self, tp_target *target, tp_session_group *group)
{
    tp_watch_target *entry = self;
    tp_error error;
    group->user = tp_watched_process_open(entry->all->watcher, target, group, &error);
    if (!group->user) {
        note_failure(entry->all, &error);
        tp_live_stop(&entry->live, TP_STOP_FAILURE);
    }
    return group->user != NULL;
}

static void on_leave(void *self, tp_session_group *group)
{
    (void)self;
    tp_watched_process_close(group->user);
}

static bool start(tp_watch_targets *targets, tp_target_options options, uint64_t key,
                  tp_error *error)
{
    options.leaves_interrupts = true;
    options.settings = tp_plan_settings(targets->watcher->settings->plan);
    tp_target *target = tp_target_open(&options, error);
    if (!target)
        return false;
    tp_watch_target *entry = tp_alloc(1, sizeof *entry);
    *entry = (tp_watch_target){.all = targets,
                               .target = target,
                               .live = {.self = entry, .join = on_join, .leave = on_leave},
                               .key = key};
    if (!tp_live_begin(target, &entry->live, error)) {
        targets->command_exit_code = tp_target_close(target);
        free(entry);
        return false;
    }
    TP_PUSH(targets->running, entry);
    return true;
}

static bool is_wanted(const tp_watch_targets *targets, const tp_found *found)
{
    const char *name = targets->watcher->settings->target.name;
    return found->socket_path && !found->is_router &&
           (!name || tp_discover_has_name(&found->process, name));
}

/* One that we may not reach is mentioned once, and one that failed otherwise is tried again. */
static int64_t attach(tp_watch_targets *targets, const tp_found *found, uint64_t key)
{
    tp_error error;
    /* With `accepts_native` it never waits, should the socket have gone since. */
    if (start(targets, (tp_target_options){.pid = found->process.pid, .accepts_native = true}, key,
              &error))
        return INT64_MAX;
    if (tp_process_is_alive(found->process.pid))
        note_failure(targets, &error);
    return tp_discover_is_forbidden(found->socket_path) ? INT64_MAX : tp_now_ns() + retry_period_ns;
}

static void search(tp_watch_targets *targets)
{
    int64_t start_ns = tp_now_ns();
    tp_found_list all = tp_discover_all();
    int64_t cost_ns = tp_now_ns() - start_ns;
    targets->next_search_ns = start_ns + TP_MAX(least_search_period_ns, cost_ns * SEARCH_SPACING);
    tp_map retry_ns = {0};
    size_t attaches = 0;
    TP_EACH (found, all) {
        uint64_t key = tp_hash_mix((uint64_t)found->process.pid, found->process.start_ticks);
        int64_t due_ns = (int64_t)tp_map_get(&targets->retry_ns, key);
        if (start_ns >= due_ns && is_wanted(targets, found) && attaches++ < MAX_ATTACHES_PER_SEARCH)
            due_ns = attach(targets, found, key);
        if (due_ns)
            *tp_map_at(&retry_ns, key) = (uint64_t)due_ns;
    }
    if (attaches > MAX_ATTACHES_PER_SEARCH)
        targets->next_search_ns = start_ns + least_search_period_ns;
    tp_map_free(&targets->retry_ns);
    targets->retry_ns = retry_ns;
    tp_found_list_free(&all);
}

bool tp_watch_targets_open(tp_watch_targets *targets, tp_error *error)
{
    const tp_target_options *options = &targets->watcher->settings->target;
    if (!searches(targets))
        return start(targets, *options, 0, error);
    search(targets);
    if (!targets->running.count)
        tp_log_note("Waiting for a .NET process%s%s.", options->name ? " named " : "",
                    options->name ? options->name : "");
    return true;
}

void tp_watch_targets_free(tp_watch_targets *targets)
{
    TP_VEC_FREE(targets->running);
    tp_map_free(&targets->retry_ns);
}

static void finish(tp_watch_targets *targets, tp_watch_target *entry)
{
    tp_error error;
    bool is_gone = searches(targets) && !tp_process_is_alive(entry->target->pid);
    if (!tp_live_end(&entry->live, &error) && !is_gone && !targets->is_stopping)
        note_failure(targets, &error);
    targets->listens_again = entry->target->kind == TP_TARGET_LISTEN && !targets->failure.code;
    targets->command_exit_code = tp_target_close(entry->target);
    if (searches(targets))
        *tp_map_at(&targets->retry_ns, entry->key) = (uint64_t)(tp_now_ns() + retry_period_ns);
    free(entry);
}

bool tp_watch_targets_advance(tp_watch_targets *targets)
{
    bool expects_more = searches(targets) && !targets->is_stopping;
    if (expects_more && !targets->watcher->is_letting_go && tp_now_ns() >= targets->next_search_ns)
        search(targets);
    size_t kept = 0;
    TP_EACH (entry, targets->running) {
        if (tp_live_advance(&(*entry)->live))
            targets->running.items[kept++] = *entry;
        else
            finish(targets, *entry);
    }
    targets->running.count = kept;
    tp_error error;
    if (targets->listens_again && !targets->is_stopping &&
        !start(targets, targets->watcher->settings->target, 0, &error))
        note_failure(targets, &error);
    targets->listens_again = false;
    return expects_more || targets->running.count > 0;
}

void tp_watch_targets_stop(tp_watch_targets *targets)
{
    targets->is_stopping = targets->watcher->is_letting_go = true;
    TP_EACH (entry, targets->running)
        tp_live_stop(&(*entry)->live, TP_STOP_SIGNAL);
}

void tp_watch_targets_abandon(tp_watch_targets *targets)
{
    TP_EACH (entry, targets->running)
        tp_live_abandon(&(*entry)->live);
}

bool tp_watch_targets_pause(tp_watch_targets *targets, bool pauses)
{
    targets->watcher->is_letting_go = pauses || targets->is_stopping;
    bool is_complete = true;
    TP_EACH (entry, targets->running)
        is_complete &= tp_live_pause(&(*entry)->live, pauses);
    return is_complete;
}

void tp_watch_targets_lend_ports(tp_watch_targets *targets, bool lend)
{
    TP_EACH (entry, targets->running)
        tp_target_lend_port((*entry)->target, lend);
}
