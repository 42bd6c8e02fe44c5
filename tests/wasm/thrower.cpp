/* Writes an event where an exception is thrown, and one after it was caught. */
#include <emscripten.h>
#include <tracepipe/tracepipe.h>

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, passed, 1, TP_LEVEL_INFO, 0x1);

__attribute__((noinline)) static void fail()
{
    TP_WRITE(shop, passed);
    throw 1;
}

__attribute__((noinline)) static bool attempt()
{
    try {
        fail();
    } catch (int) {
        return false;
    }
    return true;
}

int main()
{
    if (!attempt())
        TP_WRITE(shop, passed);
    EM_ASM(Module["hasRun"] = true);
}
