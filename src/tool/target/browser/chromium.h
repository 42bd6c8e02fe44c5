/* A Chromium of our own, with a fresh profile, driven by the DevTools protocol over a pipe. */
#pragma once

#include "tool/base/error.h"

#include <jansson.h>
#include <stdint.h>

typedef struct tp_chromium tp_chromium;

/* Both are called from the loop, and borrow the JSON. `session` is "" for the browser itself, and
 * `result` is NULL if the command failed. */
typedef void tp_on_devtools_event(void *self, const char *session, const char *method,
                                  const json_t *parameters);
typedef void tp_on_devtools_reply(void *self, const json_t *result);

typedef struct tp_chromium_options {
    bool headless;
    tp_on_devtools_event *on_event;
    void *self;
} tp_chromium_options;

/* Returns once the browser answers, with no window open; or NULL. */
tp_chromium *tp_chromium_open(const tp_chromium_options *options, tp_error *error);
/* Ends its processes and removes its profile. No callback follows. Accepts NULL. */
void tp_chromium_close(tp_chromium *chromium);

bool tp_chromium_has_ended(const tp_chromium *chromium);

/* Both take over `parameters`, which may be NULL. */
void tp_chromium_send(tp_chromium *chromium, const char *session, const char *method,
                      json_t *parameters);
void tp_chromium_ask(tp_chromium *chromium, const char *session, const char *method,
                     json_t *parameters, tp_on_devtools_reply *on_reply, void *self);
