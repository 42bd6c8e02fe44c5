// A service with the commonest leak in .NET: short-lived objects subscribe to a static event and
// never unsubscribe. Take two snapshots a few seconds apart and run `tracepipe heap diff`.
//
// Usage: leak [SECONDS]
using System.Diagnostics;

namespace Shop;

static class Prices
{
    public static event Action<decimal>? Changed;

    public static void Publish(decimal price) => Changed?.Invoke(price);
}

sealed class Session
{
    readonly byte[] basket = new byte[2048];
    decimal lastPrice;

    // The leak: the event now holds this session for as long as the process lives.
    public Session() => Prices.Changed += price => lastPrice = price;

    // Not a leak: this garbage shows in `report alloc`, and in no snapshot.
    public string Render() => $"{lastPrice}: {Convert.ToBase64String(basket)}";
}

static class Program
{
    static void Main(string[] args)
    {
        var limit = TimeSpan.FromSeconds(args.Length > 0 ? int.Parse(args[0]) : 60);
        Console.WriteLine($"Serving as process {Environment.ProcessId}");
        long sent = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed < limit; Thread.Sleep(5))
        {
            var session = new Session();
            for (int page = 0; page < 50; page++)
                sent += session.Render().Length;
            Prices.Publish(sent % 100);
        }
        Console.WriteLine($"Sent {sent} characters");
    }
}
