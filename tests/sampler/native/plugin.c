/* Built twice under different names, so that two functions take turns at one address. */
__attribute__((noinline)) unsigned long NAME(unsigned long steps)
{
    unsigned long value = steps;
    while (steps-- > 0)
        value = (value ^ value >> 7) * 6364136223846793005UL + 1;
    return value;
}

unsigned long run(unsigned long steps)
{
    return NAME(steps) + 1;
}
