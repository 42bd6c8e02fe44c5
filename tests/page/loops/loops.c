/* Three loops, of which the last calls a helper that the compiler inlines. Each prints its time. */
#include <emscripten.h>
#include <stdio.h>

enum {
    TURNS = 60000000
};

static volatile unsigned seed = 1;

static inline unsigned mix(unsigned sum, unsigned i)
{
    return (sum ^ i) * 31 + (sum >> 3);
}

__attribute__((noinline)) static unsigned heavy(unsigned sum)
{
    for (unsigned i = 0; i < 3 * TURNS; i++)
        sum = (sum ^ i) * 31 + (sum >> 3);
    return sum;
}

__attribute__((noinline)) static unsigned light(unsigned sum)
{
    for (unsigned i = 0; i < TURNS; i++)
        sum = (sum ^ i) * 33 + (sum >> 3);
    return sum;
}

__attribute__((noinline)) static unsigned with_helper(unsigned sum)
{
    for (unsigned i = 0; i < TURNS; i++)
        sum = mix(sum, i);
    return sum;
}

static void time_phase(const char *name, unsigned (*volatile phase)(unsigned))
{
    double start = emscripten_get_now();
    seed = phase(seed);
    printf("phase %s %.1f ms\n", name, emscripten_get_now() - start);
}

int main(void)
{
    time_phase("heavy", heavy);
    time_phase("light", light);
    time_phase("with_helper", with_helper);
#ifdef STAYS_OPEN
    EM_ASM(Module["hasRun"] = true);
#else
    EM_ASM(setTimeout(close, 100));
#endif
    return 0;
}
