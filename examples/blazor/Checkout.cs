using System.Diagnostics.Metrics;
using System.Runtime.CompilerServices;

namespace Shop;

/// <summary>Places orders, with a hot method, a meter and a leak to find.</summary>
public static class Checkout
{
    private const int LinesPerOrder = 10;

    private static readonly Meter Meter = new("Shop");
    private static readonly Counter<long> Orders = Meter.CreateCounter<long>("shop.orders", "{order}");

    /// <summary>The leak: every receipt is kept for good.</summary>
    private static readonly List<Receipt> History = [];

    public static Receipt PlaceOrder(int number)
    {
        // The runtime's sampler counts loop turns, and favours the start of a burst of work. So the two
        // methods take many turns, of sizes that cannot fall into step with it.
        uint total = 0;
        for (var line = 0; line < LinesPerOrder; line++)
        {
            var items = Random.Shared.Next(1, 20);
            total += Pricing.FindBestDiscount(items) + Pricing.ComputeTax(items);
        }
        var receipt = new Receipt(number, total);
        History.Add(receipt);
        Orders.Add(1);
        return receipt;
    }
}

public sealed class Receipt(int number, uint total)
{
    public int Number { get; } = number;
    public uint Total { get; } = total;
    public byte[] Scan { get; } = new byte[2048];
}

/// <summary>Two methods with the same loop, which share the work 70 to 30.</summary>
public static class Pricing
{
    private const int StepsPerItem = 100;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static uint FindBestDiscount(int items)
    {
        var price = (uint)items;
        for (var steps = 7 * StepsPerItem * items; steps > 0; steps--)
            price = (price * 1664525) + 1013904223;
        return price % 100;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static uint ComputeTax(int items)
    {
        var price = (uint)items;
        for (var steps = 3 * StepsPerItem * items; steps > 0; steps--)
            price = (price * 1664525) + 1013904223;
        return price % 20;
    }
}
