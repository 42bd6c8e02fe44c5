// Publishes counters whose values are known. With "commas" it runs in a culture that writes 1,5.
// With "bursts" the histogram is idle in most intervals. With "brief" it ends once each kind of
// counter that somebody reads has been polled a few times.
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Globalization;

if (args.Contains("commas"))
{
    var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
    culture.NumberFormat.NumberDecimalSeparator = ",";
    culture.NumberFormat.NumberGroupSeparator = ".";
    CultureInfo.CurrentCulture = CultureInfo.DefaultThreadCurrentCulture = culture;
}

var meter = new Meter("Known");
meter.CreateObservableGauge("temperature", () => 21.5, "Cel");
meter.CreateObservableUpDownCounter("queue", () => new Measurement<long>(-7, new KeyValuePair<string, object?>("name", "=a,\"b\"\\\u001b")));
long polls = 0;
meter.CreateObservableCounter("sent", () => 1000 * ++polls, "By");
var latency = meter.CreateHistogram<double>("latency", "ms");

var source = new EventSource("Known");
var level = new PollingCounter("level", source, () => 2.25) { DisplayName = "Level", DisplayUnits = "m" };
level.AddMetadata("tank", "north");
long steps = 0;
var walked = new IncrementingPollingCounter("steps", source, () => 5 * ++steps) { DisplayName = "Steps" };

const int EnoughPolls = 4;
bool IsDone() => polls + steps > 0 && polls is 0 or >= EnoughPolls && steps is 0 or >= EnoughPolls;

Console.WriteLine("ready");
while (!(args.Contains("brief") && IsDone()))
{
    latency.Record(12.5, new KeyValuePair<string, object?>("route", "/cart"));
    Thread.Sleep(args.Contains("bursts") ? 700 : 10);
    GC.KeepAlive(level);
    GC.KeepAlive(walked);
}
