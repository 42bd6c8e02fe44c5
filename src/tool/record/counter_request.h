/* The providers that make a runtime send counters. */
#pragma once

#include "tool/model/counter_selection.h"
#include "tool/record/provider_set.h"

/* Since .NET 8, tools that agree on the settings below can all read Meters under this id. */
#define TP_SHARED_METRICS_SESSION "SHARED"

enum {
    TP_DEFAULT_MAX_HISTOGRAMS = 10,
    TP_DEFAULT_MAX_SERIES = 1000
};

typedef struct tp_counter_request {
    const tp_counter_selection *selection;
    int64_t interval_ns;
    uint32_t max_histograms;
    uint32_t max_series;
    const char *session_id;
    const char *client_id;
} tp_counter_request;

bool tp_counter_request_add(const tp_counter_request *request, tp_provider_list *providers,
                            tp_error *error);
