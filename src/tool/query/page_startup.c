#include "tool/query/page_startup.h"

#include "tool/base/units.h"

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_PAGE_STARTUP);
}

static void on_event(void *self, const tp_event *event)
{
    tp_page_loads *loads = self;
    tp_cursor payload = tp_event_payload(event);
    tp_page_load load = {.end_ns = event->time_ns, .download_bytes = tp_cursor_u64(&payload)};
    for (int phase = 0; phase < TP_STARTUP_PHASES; phase++)
        load.total_ns += load.phases_ns[phase] = (double)tp_cursor_u64(&payload);
    if (!payload.failed && tp_filter_keeps_time(loads->filter, event->time_ns))
        TP_PUSH(loads->all, load);
}

tp_sink tp_page_loads_sink(tp_page_loads *loads)
{
    return (tp_sink){.self = loads, .wants = wants, .event = on_event};
}

char *tp_page_load_describe(const tp_page_load *load)
{
    const double *phases = load->phases_ns;
    return tp_format("The app started in %s: download %s (%s), compile %s, assemblies %s, runtime "
                     "start %s, first render %s.",
                     tp_show_duration(load->total_ns).text,
                     tp_show_duration(phases[TP_STARTUP_DOWNLOAD]).text,
                     tp_show_bytes((double)load->download_bytes).text,
                     tp_show_duration(phases[TP_STARTUP_COMPILE]).text,
                     tp_show_duration(phases[TP_STARTUP_ASSEMBLIES]).text,
                     tp_show_duration(phases[TP_STARTUP_RUNTIME]).text,
                     tp_show_duration(phases[TP_STARTUP_FIRST_RENDER]).text);
}
