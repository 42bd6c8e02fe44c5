/* A page is joined to a Unix socket, so on Windows neither a bridge nor a page ever opens. The
 * first function says so, and the rest are reached only with NULL, if at all. */
#include "tool/target/browser/bridge.h"
#include "tool/target/browser/page.h"

tp_bridge *tp_bridge_open(const tp_bridge_options *options, const char *port_path, tp_error *error)
{
    (void)options, (void)port_path;
    tp_error_set(error, TP_EXIT_UNSUPPORTED,
                 "recording a browser needs Linux. Run tracepipe there, or in WSL.");
    return NULL;
}

bool tp_bridge_check(const tp_bridge *bridge, tp_error *error)
{
    (void)bridge, (void)error;
    return true;
}

bool tp_bridge_expects_page(const tp_bridge *bridge)
{
    (void)bridge;
    return false;
}

void tp_bridge_close(tp_bridge *bridge)
{
    (void)bridge;
}

char *tp_bridge_page_url(const tp_bridge *bridge)
{
    (void)bridge;
    return NULL;
}

char *tp_bridge_script(const tp_bridge *bridge)
{
    (void)bridge;
    return NULL;
}

bool tp_page_is_url(const char *address)
{
    (void)address;
    return false;
}

char *tp_page_origin(const char *url)
{
    (void)url;
    return NULL;
}

tp_browser_page *tp_page_open(const tp_page_options *options, tp_error *error)
{
    (void)options;
    (void)tp_bridge_open(NULL, NULL, error);
    return NULL;
}

void tp_page_close(tp_browser_page *page)
{
    (void)page;
}

bool tp_page_check(const tp_browser_page *page, tp_error *error)
{
    (void)page, (void)error;
    return true;
}

bool tp_page_has_ended(const tp_browser_page *page)
{
    (void)page;
    return true;
}
