/* The bridge joins a page to a Unix socket, so on Windows none ever opens. */
#include "tool/target/browser/bridge.h"

#include <stddef.h>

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
