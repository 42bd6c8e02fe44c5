/* Downloads a file by running curl, which knows this machine's proxies and certificates. */
#pragma once

#include "tool/base/error.h"

#include <stdint.h>

typedef enum tp_download_result {
    TP_DOWNLOAD_DONE,
    TP_DOWNLOAD_ABSENT,      /* the server has no such file */
    TP_DOWNLOAD_REFUSED,     /* any other HTTP error */
    TP_DOWNLOAD_UNREACHABLE, /* no answer, or none that could be kept */
} tp_download_result;

typedef struct tp_download {
    const char *url; /* http or https */
    const char *path;
    const char *header; /* or NULL */
    uint64_t limit_bytes;
} tp_download;

/* The file appears only when it is whole. `error` gets "cannot download URL: cause." */
tp_download_result tp_download_file(const tp_download *download, tp_error *error);
