/* What the formats that hold a profile share. */
#pragma once

#include "tool/cli/command.h"
#include "tool/cli/measure_options.h"
#include "tool/write/profile_formats.h"

/* Reads the inputs, warns of anything lost or unnamed, and writes it. Every state is kept unless
 * --state says otherwise, as by dotnet-trace. */
bool tp_export_profile(const tp_args *args, const tp_texts *inputs, tp_measure_request request,
                       tp_profile_writer *write, FILE *out, tp_error *error);
