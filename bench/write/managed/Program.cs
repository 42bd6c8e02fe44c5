// The same loop as ../native/loop.c, through EventSource. Prints the writers' CPU nanoseconds an event.
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

const int OwnFrames = 7; // above WriteEvent's own, and under those of the thread
const int ThreadCpuClock = 3;
int threads = int.Parse(args[0]);
int eventsEach = int.Parse(args[1]);

long spentNs = 0;
var writers = Enumerable.Range(0, threads).Select(_ => new Thread(() =>
{
    Descend(OwnFrames, 1000); // so that compiling is not counted
    long before = CpuNs();
    Descend(OwnFrames, eventsEach);
    Interlocked.Add(ref spentNs, CpuNs() - before);
})).ToList();
writers.ForEach(thread => thread.Start());
writers.ForEach(thread => thread.Join());
Console.WriteLine(FormattableString.Invariant($"{(double)spentNs / threads / eventsEach}"));

[MethodImpl(MethodImplOptions.NoInlining)]
static void Descend(int depth, int events)
{
    if (depth > 1)
        Descend(depth - 1, events);
    for (int number = 0; depth == 1 && number < events; number++)
        BenchSource.Log.Pair(depth, number);
}

static long CpuNs()
{
    var time = new long[2];
    clock_gettime(ThreadCpuClock, time);
    return time[0] * 1_000_000_000 + time[1];
}

[DllImport("libc")]
static extern int clock_gettime(int clock, [Out] long[] time);

[EventSource(Name = "Bench")]
sealed class BenchSource : EventSource
{
    public static readonly BenchSource Log = new();

    [Event(1)]
    public void Pair(int a, int b) => WriteEvent(1, a, b);
}
