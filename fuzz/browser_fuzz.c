/* What the browser server parses itself: Host and Origin headers, and the start of a page. */
#include "tool/target/browser/access.h"
#include "tool/target/browser/site.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    tp_access access = {.listen = {.host = "127.0.0.1"}, .allowed_origins = text};
    tp_authority named;
    if (tp_access_allows_host(&access, text) &&
        !(tp_authority_parse(text, &named) && tp_host_is_loopback(named.host)))
        abort();
    (void)tp_access_allows_origin(&access, text, "127.0.0.1:8088");
    free(text);

    if (tp_site_script_offset(tp_cursor_over(data, size)) > size)
        abort();
    return 0;
}
