// Writes two-integer events from several threads as fast as the runtime takes them.
// Usage: flood [EVENTS [THREADS]]
using System.Diagnostics.Tracing;

int events = args.Length > 0 ? int.Parse(args[0]) : 1_000_000;
int threads = args.Length > 1 ? int.Parse(args[1]) : 4;

// The writers outlive the session: the runtime forgets what a thread lost last once it has ended.
var busy = new CountdownEvent(threads);
foreach (int writer in Enumerable.Range(0, threads))
    new Thread(() =>
    {
        for (int index = 0; index < events / threads; index++)
            FloodSource.Log.Tick(writer, index);
        busy.Signal();
        Thread.Sleep(Timeout.Infinite);
    }) { IsBackground = true }.Start();
busy.Wait();

[EventSource(Name = "Example-Flood")]
sealed class FloodSource : EventSource
{
    public static readonly FloodSource Log = new();

    [Event(1)]
    public void Tick(int writer, int index) => WriteEvent(1, writer, index);
}
