/* Channels are WebSockets and downloads, which the page's thread holds. A page cannot listen. */
#include <emscripten.h>
#include <errno.h>

#include "library/os/browser.h"

/* These three give a negative number on failure. */
EM_JS(int, tp_js_connect, (const char *address),
      { return tracepipeHost.dial(UTF8ToString(address)); })
EM_JS(int, tp_js_read, (int channel, void *bytes, size_t size),
      { return tracepipeHost.read(channel, bytes, size); })
EM_JS(int, tp_js_write, (int channel, const void *bytes, size_t size),
      { return tracepipeHost.write(channel, bytes, size); })

EM_JS(int, tp_js_create_file, (const char *path),
      { return tracepipeHost.createFile(UTF8ToString(path)); })
EM_JS(void, tp_js_close, (int channel), { tracepipeHost.close(channel); })

static ptrdiff_t or_broken(int count)
{
    return count < 0 ? -EPIPE : count;
}

int tp_os_connect(const char *address)
{
    return (int)or_broken(tp_js_connect(address));
}

int tp_os_create_file(const char *path, bool overwrite)
{
    (void)overwrite;
    if (!TP_OS_THREADED)
        return tp_js_create_file(path);
    return MAIN_THREAD_EM_ASM_INT({ return tracepipeHost.createFile(UTF8ToString($0)); }, path);
}

ptrdiff_t tp_os_read(int channel, void *bytes, size_t size)
{
    return or_broken(tp_js_read(channel, bytes, size));
}

ptrdiff_t tp_os_write(int channel, const void *bytes, size_t size)
{
    return or_broken(tp_js_write(channel, bytes, size));
}

bool tp_os_hung_up(int channel)
{
    return tp_js_write(channel, NULL, 0) < 0;
}

void tp_os_close(int channel)
{
    if (channel < 0)
        return;
    if (TP_OS_THREADED)
        MAIN_THREAD_ASYNC_EM_ASM(tracepipeHost.close($0), channel);
    else
        tp_js_close(channel);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

int tp_os_listen(const char *address)
{
    return -ENOTSUP;
}
int tp_os_listen_default(bool beside_dotnet, tp_buffer *address)
{
    return -ENOTSUP;
}
int tp_os_accept(int listener)
{
    return -ENOTSUP;
}
void tp_os_remove_address(const char *address)
{
}
int tp_os_adopt(int descriptor)
{
    return -ENOTSUP;
}
