using System.Collections.Concurrent;
using System.Diagnostics;
using System.Runtime.CompilerServices;

/// <summary>Routes that wait, and answer with the nanoseconds that they waited.</summary>
static class Waits
{
    static readonly object Gate = new();

    public static long NsSince(long start) => (long)Stopwatch.GetElapsedTime(start).TotalNanoseconds;

    public static async Task<long> DelayAsync(int ms)
    {
        var start = Stopwatch.GetTimestamp();
        await Task.Delay(ms); // waits: await
        return NsSince(start);
    }

    public static long Block(int ms)
    {
        var start = Stopwatch.GetTimestamp();
        Task.Delay(ms).Wait(); // waits: blocked
        return NsSince(start);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Sleep(int ms)
    {
        var start = Stopwatch.GetTimestamp();
        Thread.Sleep(ms); // waits: sleep
        return NsSince(start);
    }

    public static long Lock(int ms)
    {
        var isHeld = false;
        new Thread(() => Hold(ms, ref isHeld)) { Name = "holder" }.UnsafeStart();
        while (!Volatile.Read(ref isHeld))
            Thread.Yield();
        var start = Stopwatch.GetTimestamp();
        lock (Gate) // waits: lock
            return NsSince(start);
    }

    static void Hold(int ms, ref bool isHeld)
    {
        lock (Gate)
        {
            Volatile.Write(ref isHeld, true);
            Work.Burn(ms * 1000); // holds the lock
        }
    }

    static readonly Lazy<object[]> Heap = new(() => [.. Enumerable.Range(0, 2_000_000).Select(_ => new object())]);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Collect()
    {
        GC.KeepAlive(Heap.Value);
        var start = Stopwatch.GetTimestamp();
        for (var i = 0; i < 5; i++)
            GC.Collect(); // waits: gc
        return NsSince(start);
    }

    public static readonly ConcurrentDictionary<string, TaskCompletionSource> Held = new();

    public static async Task HoldAsync(string name)
    {
        Held[name] = new(TaskCreationOptions.RunContinuationsAsynchronously);
        await Held[name].Task; // waits: release
    }

    /// <summary>Awaits as fast as it can.</summary>
    public static async Task ChatterAsync(int count)
    {
        for (var i = 0; i < count; i++)
            await Task.Run(async () => await Task.Yield());
    }
}
