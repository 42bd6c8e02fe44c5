/* What `globalThis.tracepipe` calls. Strings come from tp_page_allocate(), and are taken over. */
#include <emscripten.h>
#include <errno.h>
#include <stdlib.h>
#include <tracepipe/tracepipe.h>

#include "library/os/browser.h"
#include "library/tracer/library.h"
#include "library/tracer/pool.h"
#include "library/tracer/server.h"
#include "library/tracer/session.h"

EM_JS_DEPS(tp_page, "$UTF8ToString")
EM_JS(void, tp_js_start, (bool has_hooks), { tracepipeHost.start(has_hooks); })
EM_JS(void, tp_js_session_ended, (void *channel, int error, double events, double lost),
      { tracepipeHost.sessionEnded(channel, error, events, lost); })

static uint64_t resume_by_ns;

/* Before the program's own constructors, so that they are traced too. */
__attribute__((constructor(102))) static void start_with_module(void)
{
    tp_js_start(tp_browser_has_hooks);
}

EMSCRIPTEN_KEEPALIVE void *tp_page_allocate(size_t size)
{
    return malloc(size);
}

EMSCRIPTEN_KEEPALIVE void tp_page_start(const char *module_name, const char *environment)
{
    tp_browser_configure(environment);
    tp_browser_name_process(module_name);
    tp_os_lock();
    resume_by_ns = tp_library_start_early();
    tp_os_unlock();
}

EMSCRIPTEN_KEEPALIVE bool tp_page_is_held(void)
{
    tp_os_lock();
    bool is_held = tp_server_is_suspended() && tp_os_now_ns() < resume_by_ns;
    tp_os_unlock();
    return is_held;
}

EMSCRIPTEN_KEEPALIVE int tp_page_add_port(char *port)
{
    tp_os_lock();
    int error = tp_library_is_running() ? tp_server_add_ports(port) : -ESRCH;
    tp_os_unlock();
    free(port);
    return error;
}

static ptrdiff_t write_to_channel(void *channel, const void *data, size_t size)
{
    return tp_os_write((int)(intptr_t)channel, data, size);
}

static void hand_over(void *channel, uint64_t session)
{
    tp_session_result result = {.size = sizeof result};
    int error = tp_session_stop(session, &result);
    /* A shutdown on another thread may have released the session, whole, just now. */
    tp_js_session_ended(channel, error == -ENOENT ? 0 : error, (double)result.events,
                        (double)result.lost);
}

/* Not through tp_session_start(), so that a program which never calls that links neither its
 * filters nor version 6 of the format. */
static int start_session(tp_session_spec *spec, const char *providers, uint64_t *id)
{
    if (!tp_library_is_running())
        return -ESRCH;
    if (spec->buffer_bytes < TP_POOL_MIN_BYTES)
        return -EINVAL;
    int error =
        tp_provider_list_parse(&spec->providers, providers, TP_PROVIDER_DEFAULTS_ENVIRONMENT, NULL);
    if (error) {
        tp_session_spec_free(spec);
        return error;
    }
    return tp_session_open(spec, id);
}

/* Returns the session's id, or a negative errno. */
EMSCRIPTEN_KEEPALIVE int tp_page_start_session(char *providers, size_t buffer_bytes,
                                               bool has_stacks, void *channel)
{
    tp_session_spec spec = {
        .owner = TP_OWNER_PROGRAM,
        .output = {.kind = TP_OUTPUT_KIND_CALLBACK, .write = write_to_channel, .context = channel},
        .buffer_bytes = buffer_bytes,
        .flags = has_stacks ? 0 : TP_SESSION_NO_STACKS,
        .ended = hand_over,
    };
    uint64_t id = 0;
    tp_os_lock();
    int error = start_session(&spec, providers, &id);
    if (!error)
        tp_session_await_running(id);
    tp_os_unlock();
    free(providers);
    return error ? error : (int)id;
}

EMSCRIPTEN_KEEPALIVE void tp_page_stop_session(unsigned session)
{
    tp_session_request_stop(session);
}
