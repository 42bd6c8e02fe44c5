// Works for a second, deeper than the runtime walks a stack.
Descend(150);

static long Descend(int depth)
{
    if (depth > 0)
        return 1 + Descend(depth - 1);
    long turns = 0;
    for (var clock = System.Diagnostics.Stopwatch.StartNew(); clock.ElapsedMilliseconds < 1000;)
        turns++;
    return turns;
}
