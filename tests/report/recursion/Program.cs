// Works for a second, deeper than the runtime walks a stack, while a thread watches a folder as in
// any ASP.NET app.
using var watcher = new System.IO.FileSystemWatcher(System.AppContext.BaseDirectory) { EnableRaisingEvents = true };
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
