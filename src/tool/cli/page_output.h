/* What `view` and `diff` share: remarks on trust, writing the page, and opening it. */
#pragma once

#include "tool/base/error.h"
#include "tool/cli/args.h"
#include "tool/write/page.h"

/* --open. */
extern const tp_option tp_page_options[];

/* Adds a remark for each note, after `prefix`, and frees the notes. */
void tp_page_add_notes(tp_page *page, tp_remarks *remarks, const char *prefix, tp_notes *notes);
/* Adds a remark that has no key. */
void tp_page_remark(tp_remarks *remarks, tp_tone tone, const char *text);
/* Adds a remark for each filter that was given. */
void tp_page_add_filters(tp_page *page, const tp_args *args);

/* Writes the page to `path`, which must not be `input`, and opens it if there is a desktop. */
bool tp_page_save(tp_page *page, const tp_args *args, const char *path, const char *input,
                  tp_error *error);
