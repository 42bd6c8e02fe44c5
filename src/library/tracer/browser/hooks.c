/* The hooks that programs and the compiler call. */
#include <emscripten.h>
#include <tracepipe/hooks.h>

#include "library/os/browser.h"

/* Before the library starts. */
__attribute__((constructor(101))) static void announce_hooks(void)
{
    tp_browser_has_hooks = true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's names */
void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)call_site;
    tp_browser_enter(tp_browser_address_of(function));
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    (void)call_site;
    tp_browser_leave(tp_browser_address_of(function));
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void tp_hook_enter(uint64_t method)
{
    tp_browser_enter((uint32_t)method);
}

void tp_hook_leave(uint64_t method)
{
    tp_browser_leave((uint32_t)method);
}

void tp_hook_loop(void)
{
    tp_browser_loop();
}

EMSCRIPTEN_KEEPALIVE void tp_page_settle(void)
{
    tp_browser_settle();
}

EMSCRIPTEN_KEEPALIVE void tp_page_suspend(void)
{
    tp_browser_suspend();
}

EMSCRIPTEN_KEEPALIVE void tp_page_resume(void)
{
    tp_browser_resume();
}

EMSCRIPTEN_KEEPALIVE size_t tp_hook_depth(void)
{
    return tp_browser_depth();
}

EMSCRIPTEN_KEEPALIVE void tp_hook_unwind(size_t depth)
{
    tp_browser_unwind(depth);
}
