/* The part of the page's data that has to be kept small: its profiles. */
#pragma once

#include "tool/base/json.h"
#include "tool/write/page.h"

/* Writes an array that has `value` for each `item` of `vec`. */
#define TP_PAGE_COLUMN(json, key, writer, item, vec, value) \
    do {                                                    \
        tp_json_begin_array(json, key);                     \
        TP_EACH (item, vec)                                 \
            writer(json, NULL, value);                      \
        tp_json_end_array(json);                            \
    } while (0)

/* The finest round length of time to sum samples over that keeps the page quick to open. */
int64_t tp_page_bucket_ns(const tp_page *page);

/* Writes a profile's tables into the open object. */
void tp_page_profile_write(tp_json *json, const tp_page *page, tp_profile *profile,
                           int64_t bucket_ns);
