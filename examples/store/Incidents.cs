using System.Diagnostics;

namespace Store;

/// <summary>Trouble on demand, for trying the rules of `tracepipe watch`.</summary>
static class Incidents
{
    public static string Stall(int ms)
    {
        using var never = new ManualResetEvent(false);
        never.WaitOne(ms); // slow: stall
        return "done";
    }

    public static long Spin(int ms)
    {
        long turns = 0;
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < ms;)
            for (var i = 0; i < 100_000; i++) turns += i ^ (turns >> 3); // slow: spin
        return turns;
    }
}
