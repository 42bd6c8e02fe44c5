using System.Text.Json;

namespace Judge.Commands;

/// <summary>
/// `count FILE...`: a JSON line for each file. `out_of_order` counts events older than the one
/// dispatched before them, in the whole trace and within each thread.
/// </summary>
static class Count
{
    class Order
    {
        public long events { get; private set; }
        public long out_of_order { get; private set; }
        double latest = double.MinValue;

        public void Add(double time)
        {
            events++;
            if (time < latest)
                out_of_order++;
            latest = time;
        }
    }

    public static void Run(string[] args)
    {
        foreach (string path in args)
        {
            var all = new Order();
            var threads = new SortedDictionary<int, Order>();
            var types = new Dictionary<(string Provider, int Id), long>();
            var outcome = Trace.Read(path, data =>
            {
                if (!threads.TryGetValue(data.ThreadID, out var thread))
                    threads[data.ThreadID] = thread = new();
                thread.Add(data.TimeStampRelativeMSec);
                all.Add(data.TimeStampRelativeMSec);
                var type = (data.ProviderName, (int)data.ID);
                types[type] = types.GetValueOrDefault(type) + 1;
            });
            Console.WriteLine(JsonSerializer.Serialize(new
            {
                complete = outcome.Error == null,
                error = outcome.Error,
                all.events,
                lost = outcome.Lost,
                all.out_of_order,
                by_type = types.ToDictionary(type => $"{type.Key.Provider}/{type.Key.Id}", type => type.Value),
                threads,
            }));
        }
    }
}
