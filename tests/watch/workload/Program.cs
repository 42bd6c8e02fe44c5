using System.Diagnostics;
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

namespace Ticker;

[EventSource(Name = "Ticker")]
sealed class Events : EventSource
{
    public static readonly Events Log = new();

    [Event(1)] public void Numbered(long number) => WriteEvent(1, number);
    [Event(2)] public void Login(string password, int attempt) => WriteEvent(2, password, attempt);
    [Event(3)] public void Blob(byte[] bytes) => WriteEvent(3, bytes);
    [Event(4)] public void Noise(string text) => WriteEvent(4, text);
}

/// <summary>Takes one command a line, and answers "done COMMAND".</summary>
static class Program
{
    static readonly Meter Meter = new("Ticker");
    static readonly object Gate = new();
    static long numbered, sink;
    static int level;
    static volatile bool running;

    static void Main(string[] args)
    {
        Meter.CreateObservableGauge("ticker.level", () => new Measurement<int>(level, new KeyValuePair<string, object?>("user", "SECRET-tag")));
        Console.WriteLine($"ready {Events.Log.Name}");
        var background = new List<Thread>();
        foreach (var line in args.Where(arg => !arg.StartsWith("--")).Concat(Lines()))
        {
            var words = line.Split(' ', ':');
            var number = words.Length > 1 ? int.Parse(words[1]) : 0;
            switch (words[0])
            {
                case "number": background.Add(Repeat(() => Events.Log.Numbered(Interlocked.Increment(ref numbered)), number)); break;
                case "churn": background.Add(Repeat(Churn, number)); break;
                case "noise": background.Add(Repeat(() => Events.Log.Noise(Convert.ToBase64String(Random.Shared.GetItems<byte>([1, 22, 73, 104, 155, 186, 217, 248], 600))), number)); break;
                case "work": background.Add(Repeat(() => Work(1), number)); break;
                case "stop": running = false; background.ForEach(thread => thread.Join()); break;
                case "spin": Work(number); break;
                case "sleep": Thread.Sleep(number); break;
                case "throw": for (var i = 0; i < number; i++) Throw(); break;
                case "collect": GC.Collect(); break;
                case "level": level = number; break;
                case "everything": Everything(); break;
                case "secrets": Secrets(); break;
                case "crash": Environment.FailFast("on purpose"); break;
                case "exit": Environment.Exit(number); break;
            }
            Console.WriteLine($"done {words[0]} {numbered}");
        }
    }

    static IEnumerable<string> Lines()
    {
        while (Console.ReadLine() is { } line) yield return line;
    }

    static Thread Repeat(Action action, int pauseMs)
    {
        running = true;
        var thread = new Thread(() => { for (; running; Thread.Sleep(pauseMs)) action(); }) { IsBackground = true };
        thread.Start();
        return thread;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Hot(long seed)
    {
        for (var i = 0; i < 200_000; i++) seed = seed * 31 + (seed >> 7) + i; // hot line
        return seed;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Work(int ms)
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < ms;) sink = Hot(sink);
    }

    /// <summary>Compiles, runs and frees code, so that its address is used again.</summary>
    static void Churn()
    {
        var method = new DynamicMethod($"Made{Random.Shared.Next()}", typeof(void), []);
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I8, 1L);
        il.Emit(OpCodes.Call, ((Func<long, long>)Hot).Method);
        il.Emit(OpCodes.Pop);
        il.Emit(OpCodes.Ret);
        method.CreateDelegate<Action>()();
        if (Random.Shared.Next(8) == 0) GC.Collect();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw()
    {
        try { throw new TimeoutException("SECRET-message"); }
        catch (TimeoutException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Allocate()
    {
        for (var i = 0; i < 200; i++) GC.KeepAlive(new byte[50_000]);
    }

    /// <summary>Something for each kind of profile.</summary>
    static void Everything()
    {
        Work(300);
        Allocate();
        Throw();
        using var held = new ManualResetEvent(false);
        var holder = new Thread(() => { lock (Gate) { held.Set(); Thread.Sleep(100); } });
        holder.Start();
        held.WaitOne();
        lock (Gate) held.Reset();
        held.WaitOne(50);
    }

    static void Secrets()
    {
        var thread = new Thread(() => Work(300)) { Name = "SECRET-thread" };
        thread.Start();
        thread.Join();
        Throw();
        Events.Log.Login("SECRET-password", 3);
        Events.Log.Blob("SECRET-bytes"u8.ToArray());
        Events.Log.Write("Loose", new { token = "SECRET-token", flag = true, after = 7 });
    }
}
