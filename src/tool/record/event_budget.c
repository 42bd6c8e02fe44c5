#include "tool/record/event_budget.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"

static const double burst_s = 5;
static const int64_t shortest_rest_ns = 10LL * TP_NS_PER_S;
static const int64_t longest_rest_ns = 80LL * TP_NS_PER_S;

tp_event_budget tp_event_budget_of(double events_per_s)
{
    return (tp_event_budget){.events_per_s = events_per_s, .credit = burst_s * events_per_s};
}

bool tp_event_budget_spend(tp_event_budget *budget, int64_t time_ns)
{
    if (budget->events_per_s == 0)
        return true;
    if (time_ns > budget->credited_ns) {
        double elapsed_s = ((double)time_ns - (double)budget->credited_ns) / TP_NS_PER_S;
        budget->credit = TP_MIN(budget->credit + elapsed_s * budget->events_per_s,
                                burst_s * budget->events_per_s);
        budget->credited_ns = time_ns;
    }
    return --budget->credit >= 0;
}

/* A service that is always over the budget would otherwise pay for a burst every ten seconds. */
int64_t tp_event_budget_rest_ns(const tp_event_budget *budget, int64_t last_rest_ns)
{
    bool was_brief = budget->credited_ns < shortest_rest_ns;
    return was_brief ? TP_MIN(TP_MAX(2 * last_rest_ns, shortest_rest_ns), longest_rest_ns)
                     : shortest_rest_ns;
}
