using System.Collections.Concurrent;
using System.Diagnostics;

namespace Store;

/// <summary>Sends requests, and prints how many each path got and how long its clients waited.</summary>
sealed class Load(Uri url, double seconds, int count)
{
    /// <summary>A path, with * for a number that changes, and the clients that take turns to ask for it.</summary>
    record Traffic(string Path, int Clients, int PauseMs = 0, int StartMs = 0);

    static readonly Traffic[] Usual =
    [
        new("/orders/*", 1, PauseMs: 200),
        new("/checkout/*", 2),
        new("/search", 1, PauseMs: 100),
        new("/stock/*", 4, PauseMs: 100),
        new("/export", 1, PauseMs: 100),
        new("/profile/*", 4, PauseMs: 2),
        new("/shipping/*", 24, PauseMs: 60_000, StartMs: 2000),
    ];

    readonly HttpClient client = new(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = url };
    readonly Stopwatch clock = Stopwatch.StartNew();

    public static async Task RunAsync(Uri url, string[] args)
    {
        var paths = args.Where(arg => arg.StartsWith('/')).ToArray();
        var options = new ConfigurationBuilder().AddCommandLine([.. args.Where(arg => !paths.Contains(arg))]).Build();
        var count = options.GetValue("count", int.MaxValue);
        var load = new Load(url, options.GetValue("seconds", count == int.MaxValue ? 5 : double.MaxValue), count);
        var traffic = paths.Length == 0 ? Usual : [.. paths.Select(path => new Traffic(path, options.GetValue("clients", 4)))];
        foreach (var line in await Task.WhenAll(traffic.Select(load.SendAsync)))
            Console.WriteLine(line);
    }

    async Task<string> SendAsync(Traffic traffic)
    {
        var waitsMs = new ConcurrentBag<double>();
        int sent = 0, failed = 0;
        await Task.Delay(traffic.StartMs);
        await Task.WhenAll(Enumerable.Range(0, traffic.Clients).Select(async _ =>
        {
            while (Interlocked.Increment(ref sent) is var number && number <= count)
            {
                var start = clock.Elapsed;
                using var response = await client.GetAsync(traffic.Path.Replace("*", $"{number}"));
                waitsMs.Add((clock.Elapsed - start).TotalMilliseconds);
                if (!response.IsSuccessStatusCode)
                    Interlocked.Increment(ref failed);
                if (clock.Elapsed.TotalSeconds + traffic.PauseMs / 1000.0 >= seconds)
                    break;
                await Task.Delay(traffic.PauseMs);
            }
        }));
        var sorted = waitsMs.Order().ToArray();
        return $"{traffic.Path,-14} {sorted.Length,7} requests, {failed} failed, median {sorted[sorted.Length / 2]:F1} ms, slowest {sorted[^1]:F1} ms";
    }
}
