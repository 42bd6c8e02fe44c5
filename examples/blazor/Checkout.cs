using System.Diagnostics.Metrics;
using System.Runtime.CompilerServices;

namespace Shop;

/// <summary>Places orders, with a hot method, a meter and a leak to find.</summary>
public static class Checkout
{
    private static readonly Meter Meter = new("Shop");
    private static readonly Counter<long> Orders = Meter.CreateCounter<long>("shop.orders", "{order}");

    /// <summary>The leak: every receipt is kept for good.</summary>
    private static readonly List<Receipt> History = [];

    public static Receipt PlaceOrder(int number)
    {
        var receipt = new Receipt(number, Pricing.FindBestDiscount(number) + Pricing.ComputeTax(number));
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
    private const int StepsPerTenth = 10_000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static uint FindBestDiscount(int order)
    {
        var price = (uint)order;
        for (var step = 0; step < 7 * StepsPerTenth; step++)
            price = (price * 1664525) + 1013904223;
        return price % 100;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static uint ComputeTax(int order)
    {
        var price = (uint)order;
        for (var step = 0; step < 3 * StepsPerTenth; step++)
            price = (price * 1664525) + 1013904223;
        return price % 20;
    }
}
