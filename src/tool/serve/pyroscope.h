/* Pyroscope's push protocol: pprof profiles with labels, in one protobuf message, over HTTP. */
#pragma once

#include "tool/base/error.h"
#include "tool/host/path.h"

#define TP_PYROSCOPE_CREDENTIALS_VARIABLE "TRACEPIPE_PUSH_CREDENTIALS"
#define TP_PYROSCOPE_SERVICE_LABEL "service_name"

/* KEY=VALUE each, with every key once. */
typedef tp_paths tp_series_labels;

/* Adds a label, or replaces the one with its key. An empty value removes it. */
bool tp_series_labels_set(tp_series_labels *labels, const char *label, tp_error *error);

/* Appends a series of one gzipped profile to a request. `name` is Pyroscope's for its kind. */
void tp_pyroscope_add_series(tp_buffer *request, const char *name, const tp_series_labels *labels,
                             tp_cursor profile);

typedef struct tp_pyroscope {
    const char *url;
    const char *tenant;           /* or NULL */
    const char *credentials_file; /* or NULL for the variable, if that is set */
    const char *ca_file;          /* or NULL for the system's certificates */
} tp_pyroscope;

/* Whether the settings could work, without asking the server. Warns if credentials are exposed. */
bool tp_pyroscope_check(const tp_pyroscope *server, tp_error *error);

/* The error's code is TP_EXIT_UNREACHED if the same request may work later. */
bool tp_pyroscope_push(const tp_pyroscope *server, tp_cursor request, tp_error *error);
