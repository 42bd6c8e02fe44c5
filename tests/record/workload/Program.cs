// The program that the recording tests and benchmarks trace: `Workload MODE [ARGUMENT...]`.
// Every mode prints "ready" once its managed code runs.
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace Workload;

[EventSource(Name = "Test-Workload")]
sealed class Events : EventSource
{
    public static readonly Events Log = new();

    [Event(1)]
    public void Tick(int count, string label) => WriteEvent(1, count, label);

    [Event(2)]
    public void Pair(int first, int second) => WriteEvent(2, first, second);

    [Event(3)]
    public void Argument(string key, string value) => WriteEvent(3, key, value);

    public volatile IDictionary<string, string?>? Arguments;

    protected override void OnEventCommand(EventCommandEventArgs command)
    {
        if (command.Command == EventCommand.Enable)
            Arguments = command.Arguments;
    }
}

static class Program
{
    static long sink;

    static int Main(string[] args)
    {
        int Number(int index) => index < args.Length ? int.Parse(args[index]) : 0;

        Console.WriteLine("ready");
        switch (args[0])
        {
            case "spin": Spin(Number(1)); return Number(2);
            case "phases": Phases(); return 0;
            case "tick": Tick(Number(1)); return 0;
            case "echo": Echo(); return 0;
            case "trouble": Trouble(); return 0;
            case "chatty": Chatty(Number(1)); return Number(2);
            case "parent": return Parent(Number(1), Number(2));
            case "flood": Flood(); return 0;
            default: return 64;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin(int milliseconds)
    {
        new Thread(Sleeper) { IsBackground = true, Name = "sleeper" }.Start();
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;)
            Hot();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sleeper() => Thread.Sleep(Timeout.Infinite);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Hot()
    {
        for (int i = 0; i < 200_000; i++)
            sink = sink * 31 + i;
    }

    // Runs old code until a line arrives, then code that is new to the process, both JIT-compiled
    // and precompiled.
    static void Phases()
    {
        Task line = Task.Run(Console.ReadLine);
        while (!line.IsCompleted)
            Hot();
        Console.WriteLine("late");
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 60;)
            Late();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Late()
    {
        var words = Enumerable.Range(0, 2000).Select(n => (n * 7919).ToString()).Order();
        sink += Regex.Count(string.Join(' ', words), @"(\d)\1+");
    }

    static void Tick(int milliseconds)
    {
        var clock = Stopwatch.StartNew();
        for (int count = 1; clock.ElapsedMilliseconds < milliseconds; count++)
        {
            Events.Log.Tick(count, $"tick {count}");
            foreach (var (key, value) in Interlocked.Exchange(ref Events.Log.Arguments, null)
                                         ?? new Dictionary<string, string?>())
                Events.Log.Argument(key, value ?? "");
            Thread.Sleep(10);
        }
    }

    // One event for each line of input.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Echo()
    {
        for (int count = 1; Console.ReadLine() is { } line; count++)
            Events.Log.Tick(count, line);
    }

    // One collection, one exception and one contended lock.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Trouble()
    {
        GC.Collect();
        try { throw new InvalidOperationException("on purpose"); }
        catch (InvalidOperationException) { }

        var gate = new object();
        var rival = new Thread(() => { lock (gate) sink++; });
        lock (gate)
        {
            rival.Start();
            while (Monitor.LockContentionCount == 0 && rival.ThreadState != System.Threading.ThreadState.WaitSleepJoin)
                Thread.Sleep(10);
            Thread.Sleep(50);
        }
        rival.Join();
    }

    static void Chatty(int megabytes)
    {
        string line = new('x', 1023);
        for (int i = 0; i < megabytes * 1024; i++)
        {
            Console.Out.WriteLine(line);
            Console.Error.WriteLine(line);
        }
        Console.Error.WriteLine("last words");
    }

    static int Parent(int children, int exitCode)
    {
        string[] arguments = [typeof(Program).Assembly.Location, "spin", "300"];
        Enumerable.Range(0, children)
            .Select(_ => Process.Start(Environment.ProcessPath!, arguments))
            .ToList()
            .ForEach(child => child.WaitForExit());
        return exitCode;
    }

    const int EventsPerThread = 2000;

    // Writes events while somebody listens, from short-lived threads and from stacks of changing
    // shape.
    static void Flood()
    {
        for (int round = 1; ; round++)
        {
            while (!Events.Log.IsEnabled())
                Thread.Sleep(10);
            var thread = new Thread(() => Descend(round, 10));
            thread.Start();
            thread.Join();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Descend(int path, int depth)
    {
        if (depth == 0)
            for (int i = 0; i < EventsPerThread; i++)
                Events.Log.Pair(path, i);
        else if (path % 2 == 0)
            Descend(path / 2, depth - 1);
        else
            Descend(path / 2, depth - 1);
        sink++;
    }
}
