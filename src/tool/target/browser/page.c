#include "tool/target/browser/page.h"

#include "tool/base/json_input.h"
#include "tool/base/log.h"
#include "tool/base/memory.h"
#include "tool/base/text.h"

struct tp_browser_page {
    tp_page_options options;
    char *url;
    char *script;
    tp_chromium *chromium;
    json_t *tabs;    /* their sessions, as keys */
    char *first_tab; /* NULL until there has been one */
    char *load_error;
    bool has_arrived;
    bool has_blank_history;
};

bool tp_page_is_url(const char *address)
{
    return tp_text_matches(address, "http://*") || tp_text_matches(address, "https://*");
}

char *tp_page_origin(const char *url)
{
    const char *host = strstr(url, "//") + 2;
    return tp_format("%.*s", (int)(host - url) + (int)strcspn(host, "/?#"), url);
}

static void attach_to_what_is_made(tp_browser_page *page, const char *session)
{
    tp_chromium_send(
        page->chromium, session, "Target.setAutoAttach",
        json_pack("{sbsbsb}", "autoAttach", true, "waitForDebuggerOnStart", true, "flatten", true));
}

static void on_navigated(void *self, const json_t *result)
{
    tp_browser_page *page = self;
    const char *failure = result ? tp_json_text_at(result, "errorText") : "it is no valid address";
    page->has_arrived = page->has_blank_history = !*failure;
    if (*failure)
        page->load_error = tp_strdup(failure);
}

/* The page may get another process, which inherits only the settings that have been answered. */
static void on_first_tab_ready(void *self, const json_t *result)
{
    (void)result;
    tp_browser_page *page = self;
    tp_chromium_ask(page->chromium, page->first_tab, "Page.navigate",
                    json_pack("{ss}", "url", page->url), on_navigated, page);
}

static void prepare(tp_browser_page *page, const char *session, bool is_worker, const char *url)
{
    tp_chromium *chromium = page->chromium;
    const tp_page_listener *listener = &page->options.listener;
    tp_chromium_send(chromium, session, "Runtime.enable", NULL);
    if (!is_worker)
        tp_chromium_send(chromium, session, "Page.enable", NULL);
    attach_to_what_is_made(page, session);
    if (listener->attached)
        listener->attached(listener->self, chromium, session, is_worker, url);
    if (page->script)
        tp_chromium_send(chromium, session,
                         is_worker ? "Runtime.evaluate" : "Page.addScriptToEvaluateOnNewDocument",
                         json_pack("{ss}", is_worker ? "expression" : "source", page->script));
}

static void on_attached(tp_browser_page *page, const json_t *parameters)
{
    const char *session = tp_json_text_at(parameters, "sessionId");
    const json_t *target = json_object_get(parameters, "targetInfo");
    bool is_tab = strcmp(tp_json_text_at(target, "type"), "page") == 0;
    bool is_worker = strcmp(tp_json_text_at(target, "type"), "worker") == 0;
    if (is_tab || is_worker)
        prepare(page, session, is_worker, tp_json_text_at(target, "url"));
    bool is_first = is_tab && !page->first_tab;
    if (is_first)
        page->first_tab = tp_strdup(session);
    if (is_tab)
        json_object_set_new(page->tabs, session, json_true());
    tp_chromium_ask(page->chromium, session, "Runtime.runIfWaitingForDebugger", NULL,
                    is_first ? on_first_tab_ready : NULL, page);
}

/* With the blank page gone from its history, the page may close its own window. */
static void forget_blank_page(tp_browser_page *page, const char *session)
{
    page->has_blank_history = false;
    tp_chromium_send(page->chromium, session, "Page.resetNavigationHistory", NULL);
}

static void on_detached(tp_browser_page *page, const char *session)
{
    json_object_del(page->tabs, session);
    if (page->options.listener.detached)
        page->options.listener.detached(page->options.listener.self, session);
}

static void show_console_call(const json_t *parameters)
{
    tp_buffer line = {0};
    const json_t *arguments = json_object_get(parameters, "args");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const json_t *argument = json_array_get(arguments, i);
        const char *text = tp_json_text_at(argument, "value");
        tp_buffer_text(&line, i > 0 ? " " : "");
        tp_buffer_text(&line, *text ? text : tp_json_text_at(argument, "description"));
    }
    tp_log_note("%s", tp_buffer_cstring(&line));
    tp_buffer_free(&line);
}

static void show_console(const char *method, const json_t *parameters)
{
    const json_t *details = json_object_get(parameters, "exceptionDetails");
    if (strcmp(method, "Runtime.consoleAPICalled") == 0)
        show_console_call(parameters);
    else if (strcmp(method, "Runtime.exceptionThrown") == 0)
        tp_log_note("%s %s", tp_json_text_at(details, "text"),
                    tp_json_text_at(json_object_get(details, "exception"), "description"));
}

static void on_event(void *self, const char *session, const char *method, const json_t *parameters)
{
    tp_browser_page *page = self;
    const tp_page_listener *listener = &page->options.listener;
    if (page->options.shows_console)
        show_console(method, parameters);
    if (strcmp(method, "Page.domContentEventFired") == 0 && page->has_blank_history)
        forget_blank_page(page, session);
    if (strcmp(method, "Target.attachedToTarget") == 0) {
        on_attached(page, parameters);
    } else if (strcmp(method, "Target.detachedFromTarget") == 0) {
        on_detached(page, tp_json_text_at(parameters, "sessionId"));
    } else if (strcmp(method, "Inspector.targetCrashed") == 0) {
        tp_log_warning("the page's process has crashed.");
        on_detached(page, session);
    } else if (listener->event) {
        listener->event(listener->self, session, method, parameters);
    }
}

tp_browser_page *tp_page_open(const tp_page_options *options, tp_error *error)
{
    tp_browser_page *page = tp_alloc(1, sizeof *page);
    page->options = *options;
    page->url = tp_strdup(options->url);
    page->script = options->script ? tp_strdup(options->script) : NULL;
    page->tabs = json_object();
    page->chromium =
        tp_chromium_open(&(tp_chromium_options){options->headless, on_event, page}, error);
    if (!page->chromium) {
        tp_page_close(page);
        return NULL;
    }
    attach_to_what_is_made(page, "");
    tp_chromium_send(page->chromium, "", "Target.createTarget",
                     json_pack("{sssb}", "url", "about:blank", "newWindow", true));
    return page;
}

void tp_page_close(tp_browser_page *page)
{
    if (!page)
        return;
    tp_chromium_close(page->chromium);
    json_decref(page->tabs);
    free(page->url);
    free(page->script);
    free(page->first_tab);
    free(page->load_error);
    free(page);
}

bool tp_page_check(const tp_browser_page *page, tp_error *error)
{
    return !page->load_error ||
           tp_fail(error, TP_EXIT_UNREACHED,
                   "%s: the browser cannot load it: %s. Check the address, and that its server is "
                   "running.",
                   page->url, page->load_error);
}

bool tp_page_has_arrived(const tp_browser_page *page)
{
    return page->has_arrived;
}

bool tp_page_has_ended(const tp_browser_page *page)
{
    return tp_chromium_has_ended(page->chromium) ||
           (page->first_tab && json_object_size(page->tabs) == 0);
}
