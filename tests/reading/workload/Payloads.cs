using System.Diagnostics.Tracing;

namespace Reading;

enum Size : byte { Small = 1, Large = 200 }

/// <summary>The same values in each of the three ways in which an EventSource lays them out.</summary>
static class Payloads
{
    public static void Write()
    {
        var source = new EventSource("Reading-Anonymous");
        source.Write("Flag", new { on = true, after = 7 });
        source.Write("Flags", new { on = true, off = false, text = "abc", after = 7 });
        source.Write("Money", new { price = 12.5m, after = 7 });
        source.Write("Kind", new { size = Size.Large, after = 7 });
        source.Write("Nested", new { inner = new { on = true, price = -0.25m }, after = 7 });
        source.Write("Lists", new { flags = new[] { true, false, true }, after = 7 });

        new Manifest().WriteAll();
        new Described().WriteAll();
    }

    [EventSource(Name = "Reading-Manifest")]
    sealed class Manifest() : EventSource(EventSourceSettings.EtwManifestEventFormat)
    {
        [NonEvent]
        public void WriteAll()
        {
            Flag(true, 7);
            Flags(true, false, "abc", 7);
        }

        [Event(1)] void Flag(bool on, int after) => WriteEvent(1, on, after);
        [Event(2)] void Flags(bool on, bool off, string text, int after) => WriteEvent(2, on, off, text, after);
    }

    [EventSource(Name = "Reading-Described")]
    sealed class Described() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
    {
        [NonEvent]
        public void WriteAll()
        {
            Flag(true, 7);
            Flags(true, false, "abc", 7);
            Money(12.5m, 7);
        }

        [Event(1)] void Flag(bool on, int after) => WriteEvent(1, on, after);
        [Event(2)] void Flags(bool on, bool off, string text, int after) => WriteEvent(2, on, off, text, after);
        [Event(3)] void Money(decimal price, int after) => WriteEvent(3, new object[] { price, after });
    }
}
