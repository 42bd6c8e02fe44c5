/* What `view` and `diff` share: remarks on trust, writing the page, and opening it. */
#pragma once

#include "tool/base/error.h"
#include "tool/cli/args.h"
#include "tool/write/page.h"

/* --open. */
extern const tp_option tp_page_options[];

/* Adds a warning for each reason to doubt a trace or its profile (or NULL), each after `prefix`. */
void tp_page_add_caveats(tp_page *page, tp_remarks *remarks, const char *prefix,
                         const tp_trace *trace, const tp_profile *profile);

/* Writes the page to `path`, which must not be `input`, and opens it if there is a desktop. */
bool tp_page_save(tp_page *page, const tp_args *args, const char *path, const char *input,
                  tp_error *error);
