// A small shop with the usual faults: a hot loop, needless allocation, exceptions as control flow,
// a contended lock and a thread that only sleeps.
//
//     dotnet shop.dll [SECONDS]
using System.Diagnostics;
using System.Globalization;

namespace Shop;

static class Program
{
    static void Main(string[] args)
    {
        var length = TimeSpan.FromSeconds(args.Length > 0 ? double.Parse(args[0], CultureInfo.InvariantCulture) : 3);
        var ledger = new Ledger();
        new Thread(Mailer.WaitForMail) { Name = "mailer", IsBackground = true }.Start();
        new Thread(ledger.AuditForever) { Name = "auditor", IsBackground = true }.Start();
        Console.WriteLine($"shop {Environment.ProcessId} is open");

        var checkout = new Checkout(new Catalog(2000), ledger);
        int orders = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed < length; orders++)
            checkout.PlaceOrder(orders);
        Console.WriteLine($"{orders} orders placed");
    }
}

static class Mailer
{
    public static void WaitForMail() => Thread.Sleep(Timeout.Infinite);
}
