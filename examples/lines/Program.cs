// Lines of known cost. In each kind of code, one line does three quarters of the work and another
// does the rest, so a profile can be checked against the comments.
//
// Usage: lines [CPU-SECONDS] [plain|async|lambda|generic|inlined]...
using System.Diagnostics;
using System.Globalization;
using System.Runtime.CompilerServices;

namespace Lines;

static class Work
{
    // Every step waits for the one before it, so all steps cost the same.
    const ulong Factor = 6364136223846793005;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong Plain(ulong x, int steps)
    {
        for (int i = 0; i < 3 * steps; i++) x = (x ^ (x >> 29)) * Factor; // plain 75%
        for (int i = 0; i < steps; i++) x = (x ^ (x >> 29)) * Factor; // plain 25%
        return x;
    }

    public static async Task<ulong> Async(ulong seed, int steps)
    {
        await Task.CompletedTask;
        ulong x = seed;
        for (int i = 0; i < 3 * steps; i++) x = (x ^ (x >> 29)) * Factor; // async 75%
        for (int i = 0; i < steps; i++) x = (x ^ (x >> 29)) * Factor; // async 25%
        return x;
    }

    public static readonly Func<ulong, int, ulong> Lambda = [MethodImpl(MethodImplOptions.NoInlining)] (x, steps) =>
    {
        for (int i = 0; i < 3 * steps; i++) x = (x ^ (x >> 29)) * Factor; // lambda 75%
        for (int i = 0; i < steps; i++) x = (x ^ (x >> 29)) * Factor; // lambda 25%
        return x;
    };

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong Generic<T>(ulong x, int steps, T salt) where T : notnull
    {
        for (int i = 0; i < 3 * steps; i++) x = (x ^ (x >> 29)) * Factor; // generic 75%
        for (int i = 0; i < steps; i++) x = (x ^ (x >> 29)) * Factor; // generic 25%
        return x + (ulong)salt.GetHashCode();
    }

    // Optimised from its first call, because unoptimised code inlines nothing.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static ulong Inlined(ulong x, int steps)
    {
        x = HeavyPart(x, steps); // call 75%
        x = LightPart(x, steps); // call 25%
        return x;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong HeavyPart(ulong x, int steps)
    {
        for (int i = 0; i < 3 * steps; i++) x = (x ^ (x >> 29)) * Factor; // inlined 75%
        return x;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong LightPart(ulong x, int steps)
    {
        for (int i = 0; i < steps; i++) x = (x ^ (x >> 29)) * Factor; // inlined 25%
        return x;
    }
}

static class Program
{
    const int RoundsPerCheck = 50;

    static readonly Dictionary<string, Func<ulong, int, ulong>> Kinds = new()
    {
        ["plain"] = Work.Plain,
        ["async"] = (x, steps) => Work.Async(x, steps).Result,
        ["lambda"] = Work.Lambda,
        ["generic"] = (x, steps) => x % 2 == 0 ? Work.Generic(x, steps, 1) : Work.Generic(x, steps, "shared code"),
        ["inlined"] = Work.Inlined,
    };

    // Rounds of one length could fall in step with the sampler, which would then favour one line.
    static int SomeSteps() => Random.Shared.Next(25_000, 75_000);

    static double CpuSeconds() => Process.GetCurrentProcess().TotalProcessorTime.TotalSeconds;

    static void Main(string[] args)
    {
        double seconds = args.Length > 0 ? double.Parse(args[0], CultureInfo.InvariantCulture) : 3;
        var chosen = args.Length > 1 ? args[1..].Select(kind => Kinds[kind]).ToArray() : [.. Kinds.Values];

        Console.WriteLine($"Working for {seconds} s of CPU time in process {Environment.ProcessId}");
        ulong x = 1;
        for (double end = CpuSeconds() + seconds; CpuSeconds() < end;)
            for (int round = 0; round < RoundsPerCheck; round++)
                foreach (var work in chosen)
                    x = work(x, SomeSteps()) + 1;
        Console.WriteLine($"Result {x}");
    }
}
