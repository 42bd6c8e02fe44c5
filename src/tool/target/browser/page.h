/* --page: opens an address in a browser of our own, and follows its tabs and their workers. */
#pragma once

#include "tool/target/browser/chromium.h"

/* Every function may be NULL. They are called from the loop. */
typedef struct tp_page_listener {
    void *self;
    /* A tab or a worker has been made, and waits for the commands that this sends. */
    void (*attached)(void *self, tp_chromium *chromium, const char *session, bool is_worker,
                     const char *url);
    /* It has ended, or its process has crashed. */
    void (*detached)(void *self, const char *session);
    tp_on_devtools_event *event;
} tp_page_listener;

typedef struct tp_page_options {
    const char *url;
    bool headless;
    bool shows_console;
    const char *script; /* runs before the scripts of every document and worker; or NULL */
    tp_page_listener listener;
} tp_page_options;

typedef struct tp_browser_page tp_browser_page;

/* Whether --page names an address, rather than a folder. */
bool tp_page_is_url(const char *address);

/* The scheme, host and port of a URL. Free it. */
char *tp_page_origin(const char *url);

/* Starts the browser and begins to load the page. NULL on failure. */
tp_browser_page *tp_page_open(const tp_page_options *options, tp_error *error);
/* Accepts NULL. */
void tp_page_close(tp_browser_page *page);

/* False, with the error set, once the page has failed to load. */
bool tp_page_check(const tp_browser_page *page, tp_error *error);
/* Whether its server has answered. */
bool tp_page_has_arrived(const tp_browser_page *page);
/* Whether the last tab has been closed. */
bool tp_page_has_ended(const tp_browser_page *page);
