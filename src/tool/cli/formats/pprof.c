#include "tool/cli/profile_export.h"
#include "tool/cli/symbol_options.h"

static bool write_pprof(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    return tp_export_profile(
        args, inputs, (tp_measure_request){.lines = true, .grouping.detail = TP_LABEL_REQUEST},
        tp_pprof_write, out, error);
}

const tp_variant tp_format_pprof = {
    .name = "pprof",
    .summary = "for pprof, Pyroscope and Parca, with source lines",
    .rank = 3,
    .options = {tp_measure_options, tp_my_code_options, tp_symbol_options},
    .ending = ".pb.gz",
    .write = write_pprof,
};
