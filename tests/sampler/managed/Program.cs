using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.RegularExpressions;

namespace Workload;

/// <summary>`managed MODE AMOUNT`: programs whose profile is known.</summary>
static class Program
{
    static long sink;

    static void Main(string[] args)
    {
        double amount = double.Parse(args[1]);
        switch (args[0])
        {
            case "sleepers":
                for (int i = 0; i < 8; i++)
                    new Thread(Doze) { IsBackground = true, Name = "sleeper" }.Start();
                Repeat(amount, () =>
                {
                    // Rounds differ in length, so as not to fall in step with the sampler.
                    int steps = Random.Shared.Next(50_000, 150_000);
                    sink += Heavy(3 * steps) + Light(steps);
                });
                break;
            case "bursts":
                Repeat(amount, () =>
                {
                    sink += Heavy(15_000_000) + Light(5_000_000);
                    Thread.Sleep(60);
                });
                break;
            case "library":
                Repeat(amount, UseTheLibrary);
                break;
            case "fixed":
                TimeTwoThreads((int)amount);
                break;
        }
    }

    [DllImport("libc", EntryPoint = "clock")]
    static extern long CpuMicroseconds();

    /// <summary>Counts CPU time, so that a busy machine gives as many samples as an idle one.</summary>
    static void Repeat(double seconds, Action work)
    {
        work();
        Console.WriteLine("ready");
        for (double end = CpuMicroseconds() + seconds * 1e6; CpuMicroseconds() < end;)
            work();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Doze()
    {
        while (true)
            Thread.Sleep(200);
    }

    // The same chain of dependent steps in both, so that their costs are as their counts.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Heavy(int steps)
    {
        long value = steps;
        for (int i = 0; i < steps; i++)
            value = (value ^ value >> 7) * 6364136223846793005 + 1;
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Light(int steps)
    {
        long value = steps;
        for (int i = 0; i < steps; i++)
            value = (value ^ value >> 7) * 6364136223846793005 + 1;
        return value;
    }

    record Order(int Id, string Customer, List<decimal> Prices);

    static readonly Regex Digits = new(@"\d+\.\d+", RegexOptions.Compiled);

    /// <summary>Precompiled code, tiers, generics, dynamic methods, stubs, allocation and exceptions.</summary>
    static void UseTheLibrary()
    {
        var orders = Enumerable.Range(0, 200).Select(id => new Order(id, $"customer {id % 17}", [id * 1.5m, 2.25m]));
        string json = JsonSerializer.Serialize(orders.OrderBy(order => order.Customer).ToList());
        var totals = JsonSerializer.Deserialize<List<Order>>(json).GroupBy(order => order.Customer)
            .ToDictionary(group => group.Key, group => group.Sum(order => order.Prices.Sum()));
        sink += totals.Count + Digits.Matches(json).Count;
        try
        {
            sink += int.Parse(json[..8]);
        }
        catch (FormatException)
        {
            sink++;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Descend(int depth) => depth == 0 ? Heavy(10_000) : Descend(depth - 1) + 1;

    /// <summary>Prints the wall and CPU seconds that two threads take over a fixed amount of work, 20 calls deep.</summary>
    static void TimeTwoThreads(int rounds)
    {
        var threads = Enumerable.Range(0, 2).Select(_ => new Thread(() =>
        {
            long total = 0;
            for (int i = 0; i < rounds; i++)
                total += Descend(20);
            Interlocked.Add(ref sink, total);
        })).ToList();
        var cpuBefore = Process.GetCurrentProcess().TotalProcessorTime;
        var clock = Stopwatch.StartNew();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
        var wall = clock.Elapsed;
        var cpu = Process.GetCurrentProcess().TotalProcessorTime - cpuBefore;
        Console.WriteLine($"took {wall.TotalSeconds} {cpu.TotalSeconds}");
    }
}
