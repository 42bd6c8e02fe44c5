using System.Collections;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;

namespace Judge.Commands;

/// <summary>
/// `events FILE [LIMIT]`: a JSON line for each event, or for the first LIMIT of each type.
/// As in tracepipe's output, 64-bit integers are strings. Enumerations are their numbers.
/// </summary>
static class Events
{
    public static void Run(string[] args)
    {
        long limit = args.Length > 1 ? long.Parse(args[1]) : long.MaxValue;
        var seen = new Dictionary<(Guid, TraceEventID, int), long>();
        using var output = new BufferedStream(Console.OpenStandardOutput());
        var outcome = Trace.Read(args[0], data =>
        {
            var type = (data.ProviderGuid, data.ID, data.Version);
            if ((seen[type] = seen.GetValueOrDefault(type) + 1) > limit)
                return;
            output.Write(JsonSerializer.SerializeToUtf8Bytes(Describe(data)));
            output.WriteByte((byte)'\n');
        });
        if (outcome.Error != null)
            Console.Error.WriteLine(outcome.Error);
    }

    static object Describe(TraceEvent data) => new
    {
        time_ns = (long)Math.Round(data.TimeStampRelativeMSec * 1e6),
        pid = data.ProcessID,
        thread = data.ThreadID,
        provider = data.ProviderName,
        id = (int)data.ID,
        name = data.EventName,
        version = data.Version,
        level = (int)data.Level,
        opcode = (int)data.Opcode,
        keywords = ((ulong)data.Keywords).ToString(),
        activity_id = data.ActivityID,
        related_activity_id = data.RelatedActivityID,
        payload_bytes = data.EventDataLength,
        fields = Fields(data),
        stack = Trace.Stack(data).Select(frame => $"0x{frame:x}"),
    };

    static Dictionary<string, object?> Fields(TraceEvent data)
    {
        var fields = new Dictionary<string, object?>();
        for (int i = 0; i < data.PayloadNames.Length; i++)
            fields[data.PayloadNames[i]] = Plain(data.PayloadValue(i));
        return fields;
    }

    static object? Plain(object? value) => value switch
    {
        null or string or bool or byte or sbyte or short or ushort or int or uint => value,
        float number => float.IsFinite(number) ? number : number.ToString(),
        double number => double.IsFinite(number) ? number : number.ToString(),
        Enum => Plain(Convert.ChangeType(value, Enum.GetUnderlyingType(value.GetType()))),
        DateTime time => time.ToUniversalTime().ToString("o"),
        IDictionary<string, object> members => members.ToDictionary(member => member.Key, member => Plain(member.Value)),
        IEnumerable items => items.Cast<object>().Select(Plain).ToArray(),
        _ => value.ToString(),
    };
}
