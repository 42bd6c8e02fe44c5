using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading.Channels;

/// <summary>Routes that use the CPU, and answer with the nanoseconds that they used.</summary>
static class Work
{
    const int ThreadCpuClock = 3;
    static ulong noise = 1;

    readonly record struct Timespec(long Seconds, long Ns);

    [DllImport("libc")]
    static extern int clock_gettime(int clock, out Timespec time);

    static long ThreadCpuNs()
    {
        clock_gettime(ThreadCpuClock, out var time);
        return time.Seconds * 1_000_000_000 + time.Ns;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static long Burn(int microseconds)
    {
        long start = ThreadCpuNs(), used;
        var state = noise;
        do
        {
            for (var i = 0; i < 10_000; i++)
                state = state * 6364136223846793005 + 1442695040888963407;
        } while ((used = ThreadCpuNs() - start) < microseconds * 1000L);
        noise = state;
        return used;
    }

    public static Task<long> HeavyAsync(int microseconds) => EverywhereAsync(microseconds);

    public static Task<long> LightAsync(int microseconds) => EverywhereAsync(microseconds);

    /// <summary>The same code serves both routes, on every path by which work changes threads.</summary>
    static async Task<long> EverywhereAsync(int microseconds)
    {
        var used = Burn(microseconds);
        await Task.Delay(1);
        used += Burn(microseconds);
        await Task.Yield();
        used += Burn(microseconds);
        used += await Task.Run(() => Burn(microseconds));
        var channel = Channel.CreateUnbounded<long>();
        ThreadPool.QueueUserWorkItem(_ => channel.Writer.TryWrite(Burn(microseconds)));
        used += await channel.Reader.ReadAsync();
        return used + Burn(microseconds);
    }

    /// <summary>Unlike Burn, this takes longer when a sampler interrupts it.</summary>
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Compute(ulong state, long steps)
    {
        for (long i = 0; i < steps; i++)
            state = state * 6364136223846793005 + 1442695040888963407;
        return state;
    }

    public static long StepsIn(int microseconds)
    {
        const long Steps = 500_000_000;
        var start = ThreadCpuNs();
        noise = Compute(noise, Steps);
        return Steps * microseconds * 1000 / (ThreadCpuNs() - start);
    }

    public static async Task<ulong> TenAwaitsAsync(long steps)
    {
        ulong state = 1;
        for (var i = 0; i < 10; i++)
            state = await Task.Run(() => Compute(state, steps));
        return state;
    }

    public static async Task<long> OuterAsync()
    {
        await Task.Delay(1);
        var parts = await Task.WhenAll(MiddleAsync(), MiddleAsync());
        return parts.Sum();
    }

    static async Task<long> MiddleAsync()
    {
        await Task.Delay(1);
        var used = await InnerAsync(); // awaits inner
        return used + 1;
    }

    static async Task<long> InnerAsync()
    {
        long used = 0;
        for (var i = 0; i < 3; i++)
        {
            await Task.Delay(1);
            used += Burn(4000);
        }
        return used;
    }
}
