/* Instrumented code asks for its call site, which Emscripten would parse out of a stack trace.
 * This is apart from the hooks because Emscripten 4 takes its file into every link with bitcode. */
#include <stddef.h>

__attribute__((weak)) void *emscripten_return_address(int level)
{
    (void)level;
    return NULL;
}
