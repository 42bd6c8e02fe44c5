// Many threads that work and sleep at the bottom of deep, varied stacks.
// Usage: deep [SECONDS [THREADS]]
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Deep;

static class Program
{
    const int Depth = 40;

    static void Main(string[] args)
    {
        double seconds = args.Length > 0 ? double.Parse(args[0]) : 5;
        int threads = args.Length > 1 ? int.Parse(args[1]) : 32;
        var clock = Stopwatch.StartNew();

        var workers = Enumerable.Range(0, threads).Select(seed => new Thread(() =>
        {
            var random = new Random(seed);
            while (clock.Elapsed.TotalSeconds < seconds)
                Left(Depth, random.Next(256));
        })).ToList();
        workers.ForEach(thread => thread.Start());
        workers.ForEach(thread => thread.Join());
    }

    // The bits of `route` choose the way down, so that the stacks differ.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Left(int depth, int route) =>
        1 + (depth == 0 ? Work() : Turns(depth, route) ? Right(depth - 1, route) : Left(depth - 1, route));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Right(int depth, int route) =>
        2 + (depth == 0 ? Work() : Turns(depth, route) ? Left(depth - 1, route) : Right(depth - 1, route));

    static bool Turns(int depth, int route) => (route >> (depth % 8) & 1) != 0;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Work()
    {
        double sum = 0;
        for (int i = 1; i < 50_000; i++)
            sum += Math.Sqrt(i);
        Thread.Sleep(20);
        return sum;
    }
}
