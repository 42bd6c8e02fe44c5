using System.Text.Json;
using Microsoft.Diagnostics.Tracing.Etlx;

namespace Judge.Commands;

/// <summary>`samples FILE`: the leaf of each Universal.Events sample, as TraceEvent names it.</summary>
static class Samples
{
    public static void Run(string[] args)
    {
        using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0]));
        foreach (var sample in log.Events.Where(e => e.EventName == "cpu"))
        {
            var leaf = sample.CallStack().CodeAddress;
            Console.WriteLine(JsonSerializer.Serialize(new { method = leaf.FullMethodName, module = leaf.ModuleName }));
        }
    }
}
