#include "tool/cli/profile_export.h"

#include "tool/base/log.h"
#include "tool/cli/trust.h"
#include "tool/host/file.h"

bool tp_export_profile(const tp_args *args, const char *input, tp_measure_request request,
                       tp_profile_writer *write, FILE *out, tp_error *error)
{
    tp_measured measured;
    request.states = TP_STATE_ALL;
    bool ok = tp_measured_read(&measured, args, input, request, error);
    if (ok) {
        tp_trust_warn(measured.input.trace, measured.profile);
        tp_buffer warning = {0};
        write(
            out, measured.profile,
            &(tp_export_info){tp_path_base(input), measured.title, measured.input.trace, &warning});
        if (warning.size > 0)
            tp_log_warning("%s", tp_buffer_cstring(&warning));
        tp_buffer_free(&warning);
    }
    tp_measured_close(&measured);
    return ok;
}
