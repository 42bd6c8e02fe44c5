/* What a browser of our own needs to bring a page to the bridge. */
#include "tool/base/memory.h"
#include "tool/target/browser/server.h"

char *tp_bridge_page_url(const tp_bridge *bridge)
{
    return tp_format("http://%s%s%s", bridge->web.authority, bridge->site.base, bridge->site.page);
}

char *tp_bridge_script(const tp_bridge *bridge)
{
    tp_page_start start = bridge->options.start;
    return tp_format("globalThis.tracepipeBridge = { start: '%s', server: 'ws://%s' };\n%s",
                     start == TP_PAGE_HELD      ? "held"
                     : start == TP_PAGE_SETTLED ? "settled"
                                                : "running",
                     bridge->web.authority, tp_connect_script);
}
