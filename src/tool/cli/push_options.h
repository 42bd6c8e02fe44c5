/* Where profiles are pushed, on the command line of `push` and `watch`. */
#pragma once

#include "tool/cli/args.h"
#include "tool/serve/pyroscope.h"

/* --push, --label, --tenant, --credentials-file and --ca-file. */
extern const tp_option tp_push_options[];

/* Its `url` is NULL without --push, and any of the other options is then a usage error. */
tp_pyroscope tp_args_pyroscope(const tp_args *args);
/* A malformed label is a usage error. Release with tp_paths_free. */
tp_series_labels tp_args_series_labels(const tp_args *args);
