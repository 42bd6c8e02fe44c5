#include "tool/record/stall_detector.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"

static const int64_t long_stay_ns = 20LL * TP_NS_PER_MS;
/* The runtime sends its events every 100 ms, so those older than this have arrived. */
static const int64_t delivery_ns = 150LL * TP_NS_PER_MS;
static const int64_t shortest_rest_ns = 250LL * TP_NS_PER_MS;
/* The runtime walks a frame in about 1 us, so its threads stand still for 0.5% of the time. */
static const int64_t rest_per_frame_ns = 200LL * TP_NS_PER_US;
/* Stacks take a session, which costs the target some milliseconds and about 200 bytes for good. In
 * many a service long stays never cease, so beyond a budget only a very long one counts. */
static const int64_t budget_period_ns = 10LL * TP_NS_PER_S;
static const int64_t very_long_stay_ns = 500LL * TP_NS_PER_MS;

enum {
    BUDGET_BURST = 100
};

void tp_stall_detector_free(tp_stall_detector *detector)
{
    tp_map_free(&detector->entered_ns);
}

static void set_activity(tp_stall_detector *detector, const tp_event *event, int64_t time_ns)
{
    tp_cursor payload = tp_event_payload(event);
    bool has_activity = tp_cursor_u64(&payload) != 0;
    int64_t entered_ns = (int64_t)tp_map_get(&detector->entered_ns, event->thread);
    detector->had_long_stay |= entered_ns && time_ns - entered_ns >= long_stay_ns;
    detector->newest_ns = TP_MAX(detector->newest_ns, time_ns);
    if (has_activity)
        *tp_map_at(&detector->entered_ns, event->thread) = (uint64_t)time_ns;
    else
        tp_map_remove(&detector->entered_ns, event->thread);
}

void tp_stall_detector_add(tp_stall_detector *detector, tp_request_event kind,
                           const tp_event *event, int64_t time_ns)
{
    if (kind == TP_EVENT_SET_ACTIVITY) {
        set_activity(detector, event, time_ns);
    } else if (kind == TP_EVENT_WAIT_START) {
        detector->has_wait_events = true;
    } else if (kind == TP_EVENT_POOL_ADJUSTMENT) {
        tp_cursor payload = tp_event_payload(event);
        uint32_t reason = tp_pool_adjustment_reason(&payload);
        detector->is_starved |= reason == TP_POOL_REASON_STARVATION;
        detector->adds_for_blocking = reason == TP_POOL_REASON_BLOCKING;
    } else if (kind == TP_EVENT_WORKER_START) {
        detector->is_starved |= detector->adds_for_blocking && !detector->has_wait_events;
    }
}

void tp_stall_detector_forget(tp_stall_detector *detector)
{
    tp_map_clear(&detector->entered_ns);
}

/* A thread that never leaves is looked at each time that its stay has doubled. */
static bool has_stay(const tp_stall_detector *detector, int64_t least_ns, int64_t now_ns)
{
    int64_t known_ns = TP_MAX(detector->newest_ns, now_ns - delivery_ns);
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&detector->entered_ns, &position));) {
        int64_t entered_ns = (int64_t)entry->value;
        if (known_ns - entered_ns >= TP_MAX(least_ns, 2 * (detector->taken_ns - entered_ns)))
            return true;
    }
    return false;
}

static bool is_stalled(const tp_stall_detector *detector, bool is_in_budget, int64_t now_ns)
{
    /* A short stall is over before we hear of it, but the next request may stall alike. */
    bool may_stall = is_in_budget && detector->had_long_stay && detector->entered_ns.count > 0;
    return detector->is_starved || may_stall ||
           has_stay(detector, is_in_budget ? long_stay_ns : very_long_stay_ns, now_ns);
}

bool tp_stall_detector_take(tp_stall_detector *detector, int64_t now_ns)
{
    int64_t rest_ns = TP_MAX(shortest_rest_ns, (int64_t)detector->frames * rest_per_frame_ns);
    bool is_in_budget = detector->repaid_ns - now_ns < BUDGET_BURST * budget_period_ns;
    if (now_ns - detector->taken_ns < rest_ns || !is_stalled(detector, is_in_budget, now_ns))
        return false;
    if (is_in_budget)
        detector->repaid_ns = TP_MAX(detector->repaid_ns, now_ns) + budget_period_ns;
    detector->taken_ns = now_ns;
    detector->frames = 0;
    detector->is_starved = detector->had_long_stay = false;
    return true;
}
