using System.IO.Compression;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;

namespace Judge.Commands;

/// <summary>
/// `memory FILE...`: a JSON line for each file, with the bytes that allocation ticks give each type
/// and the collections that PerfView's GCStats would show.
/// </summary>
static class Memory
{
    public static void Run(string[] args)
    {
        foreach (string path in args)
        {
            using Stream file = File.OpenRead(path);
            using var source = new EventPipeEventSource(
                path.EndsWith(".gz") ? new GZipStream(file, CompressionMode.Decompress) : file);
            var ticks = new Dictionary<string, long>();
            source.NeedLoadedDotNetRuntimes();
            source.Clr.GCAllocationTick += data =>
                ticks[data.TypeName] = ticks.GetValueOrDefault(data.TypeName) + data.AllocationAmount64;
            source.Process();

            var collections = source.Processes()
                .SelectMany(process => process.LoadedDotNetRuntime()?.GC.GCs ?? [])
                .Where(gc => gc.IsComplete)
                .Select(gc => new
                {
                    number = gc.Number,
                    generation = gc.Generation,
                    reason = gc.Reason.ToString(),
                    kind = gc.Type.ToString(),
                    pause_ns = gc.PauseDurationMSec * 1e6,
                    before_bytes = gc.PerHeapHistories?.Count > 0 ? Math.Round(gc.HeapSizeBeforeMB * 1e6) : (double?)null,
                    after_bytes = gc.HeapStats.TotalHeapSize,
                    promoted_bytes = gc.HeapStats.TotalPromoted,
                });
            Console.WriteLine(JsonSerializer.Serialize(new { ticks, collections }));
        }
    }
}
