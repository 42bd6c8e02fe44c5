#include "tool/model/process_info.h"

#include "common/utf.h"

#include <strings.h>

bool tp_is_browser_process(const tp_event *info)
{
    tp_cursor payload = tp_event_payload(info);
    tp_buffer scratch = {0};
    tp_cursor_utf16z(&payload); /* command line */
    const char *os = tp_utf16_cstring(&scratch, tp_cursor_utf16z(&payload));
    bool is_browser = info->pointer_bytes == sizeof(uint32_t) &&
                      (strcmp(os, "Unknown") == 0 || strcasecmp(os, "Browser") == 0);
    tp_buffer_free(&scratch);
    return is_browser;
}
