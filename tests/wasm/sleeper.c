/* Works after each of its sleeps, and times that by itself. It needs Asyncify. */
#include <emscripten.h>
#include <setjmp.h>
#include <tracepipe/tracepipe.h>

enum {
    NAPS = 20,
    ASLEEP_MS = 40,
    AWAKE_TURNS = 20000000
};

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, woke, 1, TP_LEVEL_INFO, 0x1);

__attribute__((noinline)) static double nap(void)
{
    emscripten_sleep(ASLEEP_MS);
    double start_ms = emscripten_get_now();
    TP_WRITE(shop, woke);
    for (volatile int turn = 0; turn < AWAKE_TURNS; turn++)
        continue;
    return emscripten_get_now() - start_ms;
}

/* Emscripten makes such a function's calls through JavaScript, even those of its hooks. */
__attribute__((noinline)) static void jump(void)
{
    jmp_buf landing;
    if (setjmp(landing) == 0)
        longjmp(landing, 1);
}

int main(void)
{
    double awake_ms = 0;
    for (int count = 0; count < NAPS; count++)
        awake_ms += nap();
    jump();
    EM_ASM(Module["awakeMs"] = $0; Module["hasRun"] = true, awake_ms);
}
