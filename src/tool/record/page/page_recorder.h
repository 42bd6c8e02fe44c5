/* `collect --page`: profiles a page as it is, in a browser of our own. */
#pragma once

#include "tool/base/error.h"

#include <stdint.h>

enum {
    /* Each of V8's samples interrupts the page with a signal. At 499 that can cost it a tenth. */
    TP_PAGE_DEFAULT_HZ = 199
};

typedef struct tp_page_recording {
    const char *address; /* a URL or a folder */
    bool headless;
    bool shows_console;
    const char *path;
    int64_t duration_ns; /* 0 for no limit */
    uint32_t sample_hz;

    uint64_t bytes; /* the result: the size of the file; 0 if there is none */
} tp_page_recording;

/* Records until the last window closes, the time is up or the user stops it. */
bool tp_record_page(tp_page_recording *recording, tp_error *error);
