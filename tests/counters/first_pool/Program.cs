// Uses ArrayPool for the first time at the worst moment: just as a tool turns the meters on.
using System.Buffers;
using System.Diagnostics.Tracing;
using Microsoft.Win32.SafeHandles;

// Console would use the pool.
using var output = new FileStream(new SafeFileHandle(1, false), FileAccess.Write, 0);
using var finder = new Finder();
output.Write("ready\n"u8);
Finder.Found.Wait();
// On a slow start the tool may have come and gone already.
long deadline = Environment.TickCount64 + 2000;
while (!Finder.Metrics!.IsEnabled() && Environment.TickCount64 < deadline)
    Thread.Yield();
ArrayPool<byte>.Shared.Rent(1);
output.Write("survived\n"u8);
Thread.Sleep(Timeout.Infinite);

// The runtime makes the meters' EventSource only when a tool asks for it.
sealed class Finder : EventListener
{
    public static readonly ManualResetEventSlim Found = new();
    public static EventSource? Metrics;

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name != "System.Diagnostics.Metrics")
            return;
        Metrics = source;
        Found.Set();
    }
}
