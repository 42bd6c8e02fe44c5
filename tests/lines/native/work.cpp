// Native lines of known cost, one of them inlined twice over.
#include <cstdint>
#include <ctime>

#define STEP(x) asm volatile("" : "+r"(x = (x ^ (x >> 29)) * 6364136223846793005U))

namespace shop
{
__attribute__((always_inline)) inline uint64_t inner(uint64_t x, int steps)
{
    // clang-format off
    for (int i = 0; i < 3 * steps; i++) STEP(x); // native 75%
    // clang-format on
    return x;
}

__attribute__((always_inline)) inline uint64_t middle(uint64_t x, int steps)
{
    return inner(x, steps); // middle call
}

__attribute__((noinline)) uint64_t outer(uint64_t x, int steps)
{
    x = middle(x, steps); // outer call
    // clang-format off
    for (int i = 0; i < steps; i++) STEP(x); // native 25%
    // clang-format on
    return x;
}
} // namespace shop

int main()
{
    // Rounds differ in length, so as not to fall in step with the sampler.
    for (uint64_t x = 1; std::clock() < CLOCKS_PER_SEC / 2;)
        x = shop::outer(x, 25000 + (int)(x >> 48)) + 1;
}
