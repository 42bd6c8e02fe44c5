#include "tool/cli/profile_export.h"

#include "tool/base/log.h"
#include "tool/cli/trust.h"

bool tp_export_profile(const tp_args *args, const tp_texts *inputs, tp_measure_request request,
                       tp_profile_writer *write, FILE *out, tp_error *error)
{
    tp_measured measured;
    request.states = TP_STATE_ALL;
    bool ok = tp_measured_read(&measured, args, inputs->items, inputs->count, request, error);
    if (ok) {
        tp_trust_warn(measured.input.trace, measured.profile);
        tp_buffer warning = {0};
        const tp_query *query = measured.input.query;
        char *title = tp_input_title(&measured.input);
        write(out, measured.profile,
              &(tp_export_info){.title = title,
                                .measure = measured.title,
                                .pprof = measured.measure->pprof,
                                .start_unix_ns = query->trace->header.start_unix_ns,
                                .span = tp_filter_clip(&query->filter, query->trace->span),
                                .processes = &query->processes,
                                .requests = measured.requests,
                                .is_unabridged = tp_args_switch(args, "all-frames", false),
                                .warning = &warning});
        free(title);
        if (warning.size > 0)
            tp_log_warning("%s", tp_buffer_cstring(&warning));
        tp_buffer_free(&warning);
    }
    tp_measured_close(&measured);
    return ok;
}
