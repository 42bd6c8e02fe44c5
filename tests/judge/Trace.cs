using System.IO.Compression;
using System.Reflection;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.EventPipe;
using Microsoft.Diagnostics.Tracing.Parsers;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Judge;

/// <summary>What every subcommand needs to get events out of TraceEvent.</summary>
static class Trace
{
    /// <summary>Error is null when TraceEvent reached the end of the trace.</summary>
    public record Outcome(int Lost, string? Error);

    /// <summary>Passes each event, decoded and in TraceEvent's time order, to <paramref name="visit"/>.</summary>
    public static Outcome Read(string path, Action<TraceEvent> visit)
    {
        using Stream file = File.OpenRead(path);
        using var source = new EventPipeEventSource(
            path.EndsWith(".gz") ? new GZipStream(file, CompressionMode.Decompress) : file);

        // A parser decodes only while somebody subscribes to it.
        source.Clr.All += _ => { };
        new ClrRundownTraceEventParser(source).All += _ => { };
        new ClrPrivateTraceEventParser(source).All += _ => { };
        new SampleProfilerTraceEventParser(source).All += _ => { };
        source.Dynamic.All += _ => { };
        source.AllEvents += visit;
        try
        {
            source.Process();
            return new(source.EventsLost, null);
        }
        catch (Exception error) when (error is FormatException or IOException)
        {
            return new(source.EventsLost, error.Message);
        }
    }

    static readonly FieldInfo RecordField =
        typeof(TraceEvent).GetField("eventRecord", BindingFlags.NonPublic | BindingFlags.Instance)!;

    /// <summary>The event's raw stack, leaf first. TraceEvent keeps it in ETW's EVENT_RECORD.</summary>
    public static unsafe ulong[] Stack(TraceEvent data)
    {
        const int ItemCountOffset = 84, ItemsOffset = 88, ItemBytes = 16, MatchIdBytes = 8;
        const ushort Stack32 = 5, Stack64 = 6;
        var record = (byte*)Pointer.Unbox(RecordField.GetValue(data)!);
        for (int i = 0; i < *(ushort*)(record + ItemCountOffset); i++)
        {
            byte* item = *(byte**)(record + ItemsOffset) + i * ItemBytes;
            ushort kind = ((ushort*)item)[1];
            int bytes = ((ushort*)item)[3] - MatchIdBytes;
            byte* frames = ((byte**)item)[1] + MatchIdBytes;
            if (kind == Stack64)
                return new Span<ulong>(frames, bytes / 8).ToArray();
            if (kind == Stack32)
                return Array.ConvertAll(new Span<uint>(frames, bytes / 4).ToArray(), frame => (ulong)frame);
        }
        return [];
    }
}
