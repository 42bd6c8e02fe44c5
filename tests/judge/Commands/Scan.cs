using Microsoft.Diagnostics.Tracing;

namespace Judge.Commands;

/// <summary>`scan FILE`: the least work that counts events with TraceEvent, for benchmarks.</summary>
static class Scan
{
    public static void Run(string[] args)
    {
        using var source = new EventPipeEventSource(args[0]);
        long events = 0;
        source.AllEvents += _ => events++;
        source.Process();
        Console.WriteLine($"{{\"events\":{events},\"lost\":{source.EventsLost}}}");
    }
}
