using System.Runtime.CompilerServices;

namespace Known;

record Small(long A, long B); // 32 bytes

static class Allocations
{
    const int Megabyte = 1_000_000;

    public static object? Latest;

    public static void Run()
    {
        MakeSmall(300 * Megabyte);
        GC.Collect(1);
        MakeMedium(200 * Megabyte);
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        MakeLarge(100 * Megabyte);
        GC.Collect();
        Console.WriteLine(
            $$"""
            {"allocated": {{GC.GetTotalAllocatedBytes(precise: true)}},
             "collections": {{GC.CollectionCount(0)}}, "full": {{GC.CollectionCount(2)}},
             "pause_ns": {{GC.GetTotalPauseDuration().Ticks * 100}}}
            """);
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void MakeSmall(int bytes)
    {
        for (int i = 0; i < bytes / 32; i++)
            Latest = new Small(i, i);
    }

    // About the distance between samples, where a careless estimate is furthest off.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void MakeMedium(int bytes)
    {
        for (int i = 0; i < bytes / 80_000; i++)
            Latest = new float[(80_000 - 24) / sizeof(float)];
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void MakeLarge(int bytes)
    {
        for (int i = 0; i < bytes / Megabyte; i++)
            Latest = new double[(Megabyte - 24) / sizeof(double)];
    }
}
