using System.Diagnostics;
using System.Diagnostics.Metrics;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Reading;

sealed class Order;

static class Scenes
{
    static ulong sink;
    static object? kept;

    static void StayReady()
    {
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
    }

    static Thread StartThread(ThreadStart start)
    {
        var thread = new Thread(start) { IsBackground = true };
        thread.Start();
        return thread;
    }

    public static void PublishMeters()
    {
        var meter = new Meter("Odd");
        meter.CreateObservableGauge("ratio", () => double.NaN);
        meter.CreateObservableGauge("limit", () => double.PositiveInfinity);
        meter.CreateObservableGauge("floor", () => double.NegativeInfinity);
        meter.CreateObservableGauge("注文", () => 1, tags: [new("色", "赤"), new("形", "丸")], unit: null, description: null);
        meter.CreateObservableGauge("在庫", () => 2);
        meter.CreateObservableGauge("a.b", () => 3);
        meter.CreateObservableGauge("a-b", () => 4);
        StayReady();
    }

    public static void FillQueue()
    {
        ThreadPool.SetMinThreads(2, 2);
        ThreadPool.SetMaxThreads(2, 2);
        var started = new CountdownEvent(2);
        for (int i = 0; i < 52; i++)
        {
            ThreadPool.QueueUserWorkItem(_ =>
            {
                started.Signal();
                Thread.Sleep(Timeout.Infinite);
            });
        }
        started.Wait();
        StayReady();
    }

    /// <summary>Five threads wait alike and one otherwise, while the main thread works or sleeps.</summary>
    public static void WaitIdly(bool works)
    {
        var gate = new object();
        // The runtime has no names for the parameter types of a generated method.
        Expression<Func<List<Order>, bool>> generated = orders => !new ManualResetEvent(false).WaitOne();
        Thread[] threads =
        [
            .. Enumerable.Range(0, 5).Select(_ => StartThread(() => WaitAt(gate, new Order()))),
            StartThread(() => generated.Compile()([])),
        ];
        while (!threads.All(thread => thread.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin)))
            Thread.Sleep(10);
        if (works)
            Busy(2);
        else
            StayReady();
    }

    [MethodImpl(NoInlining)]
    static void WaitAt(object gate, Order order)
    {
        lock (gate) Monitor.Wait(gate);
        GC.KeepAlive(order);
    }

    [MethodImpl(NoInlining)]
    static void Busy(double seconds)
    {
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;)
            for (int i = 0; i < 100_000; i++) sink = sink * 6364136223846793005UL + 1;
    }

    /// <summary>Calls its code often enough to be recompiled, and waits until that is done.</summary>
    public static void ServeWarm()
    {
        static void Serve() => kept = System.Text.Json.JsonSerializer.Serialize(new Dictionary<string, int> { ["a"] = 1 });
        for (int i = 0; i < 1000; i++)
        {
            Serve();
            Thread.Sleep(i < 40 ? 20 : 0);
        }
        for (long compiled = 0; compiled != (compiled = System.Runtime.JitInfo.GetCompiledMethodCount());)
            Thread.Sleep(300);
        GC.Collect();
    }

    /// <summary>Makes large arrays through Array.Resize, and small ones itself.</summary>
    public static void Grow()
    {
        for (int round = 0; round < 40; round++)
        {
            MakeSmall();
            MakeLarge();
        }
        GC.Collect();
    }

    [MethodImpl(NoInlining)]
    static void MakeLarge()
    {
        var buffer = new long[1];
        for (int size = 100_000; size <= 400_000; size += 100_000) Array.Resize(ref buffer, size);
        kept = buffer;
    }

    [MethodImpl(NoInlining)]
    static void MakeSmall()
    {
        for (int i = 0; i < 1000; i++) kept = new byte[1000];
    }

    public static void HoldOrders()
    {
        var orders = Enumerable.Range(0, 100).Select(_ => new Order()).ToList();
        kept = (orders, new Dictionary<string, List<Order>> { ["all"] = [new()] }, new List<int> { 1 }, new Order[3]);
        StayReady();
    }

    public static void PrintFailure()
    {
        try
        {
            FailLater(1).GetAwaiter().GetResult();
        }
        catch (InvalidOperationException failure)
        {
            Console.WriteLine(failure);
        }
    }

    static async Task FailLater<T>(T value)
    {
        await Task.CompletedTask;
        Fail();
    }

    [MethodImpl(NoInlining)]
    static void Fail() => throw new InvalidOperationException("déjà vu");
}
