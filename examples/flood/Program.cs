// Writes two-integer events from several threads as fast as the runtime takes them.
// Usage: flood [EVENTS [THREADS]]
using System.Diagnostics.Tracing;

int events = args.Length > 0 ? int.Parse(args[0]) : 1_000_000;
int threads = args.Length > 1 ? int.Parse(args[1]) : 4;

var writers = Enumerable.Range(0, threads).Select(writer => new Thread(() =>
{
    for (int index = 0; index < events / threads; index++)
        FloodSource.Log.Tick(writer, index);
})).ToList();
writers.ForEach(thread => thread.Start());
writers.ForEach(thread => thread.Join());

[EventSource(Name = "Example-Flood")]
sealed class FloodSource : EventSource
{
    public static readonly FloodSource Log = new();

    [Event(1)]
    public void Tick(int writer, int index) => WriteEvent(1, writer, index);
}
