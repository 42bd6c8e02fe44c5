#include "tool/record/counter_request.h"

#include "common/clr_events.h"
#include "tool/base/units.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    METRICS_VALUES_KEYWORD = 0x2
};

/* The target reads this in its own culture, where "0.5" may be five. "500e-3" is safe in all. */
static tp_shown seconds_in_any_culture(int64_t ns)
{
    tp_shown shown;
    if (ns % TP_NS_PER_S == 0)
        snprintf(shown.text, sizeof shown.text, "%" PRId64, ns / TP_NS_PER_S);
    else
        snprintf(shown.text, sizeof shown.text, "%" PRId64 "e-3", ns / TP_NS_PER_MS);
    return shown;
}

/* Frees `arguments`. */
static bool add(tp_provider_list *providers, const char *name, uint64_t keywords, char *arguments,
                tp_error *error)
{
    tp_provider_config provider = {.name = name,
                                   .arguments = arguments,
                                   .keywords = keywords,
                                   .level = TP_PROVIDER_LEVEL_INFO};
    bool ok = tp_provider_set_add(providers, &provider, error);
    free(arguments);
    return ok;
}

bool tp_counter_request_add(const tp_counter_request *request, tp_provider_list *providers,
                            tp_error *error)
{
    tp_shown interval = seconds_in_any_culture(request->interval_ns);
    tp_buffer meters = {0};
    bool ok = true;
    TP_EACH (choice, request->selection->choices) {
        if (!choice->event_counters_only)
            tp_buffer_printf(&meters, "%s%s", meters.size ? "," : "", choice->provider);
        if (ok && !strchr(choice->provider, '*'))
            ok = add(providers, choice->provider, 0,
                     tp_format("EventCounterIntervalSec=%s", interval.text), error);
    }
    if (ok && meters.size > 0)
        ok = add(providers, TP_METRICS_PROVIDER, METRICS_VALUES_KEYWORD,
                 tp_format("SessionId=%s;Metrics=%s;RefreshInterval=%s;MaxTimeSeries=%u;"
                           "MaxHistograms=%u;ClientId=%s",
                           request->session_id, tp_buffer_cstring(&meters), interval.text,
                           request->max_series, request->max_histograms, request->client_id),
                 error);
    tp_buffer_free(&meters);
    return ok;
}
