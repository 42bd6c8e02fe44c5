/* The hooks of the production flavour, which the optimizer removes from their callers. */
#include <tracepipe/hooks.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's names */
void __cyg_profile_func_enter(void *function, void *call_site)
{
}
void __cyg_profile_func_exit(void *function, void *call_site)
{
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

__attribute__((weak)) void *emscripten_return_address(int level)
{
    return NULL;
}

void tp_hook_enter(uint64_t method)
{
}
void tp_hook_leave(uint64_t method)
{
}
void tp_hook_loop(void)
{
}
size_t tp_hook_depth(void)
{
    return 0;
}
void tp_hook_unwind(size_t depth)
{
}
