using System.Runtime.CompilerServices;

namespace Shop;

record Product(int Code, string Name, double Price);

sealed class Catalog(int size)
{
    readonly Product[] products = [.. Enumerable.Range(0, size).Select(i => new Product(i, $"Product {i}", 1 + i % 90))];

    public int Size => products.Length;

    // A linear search, where a dictionary belongs.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public Product Find(int code)
    {
        foreach (var product in products)
            if (product.Code == code)
                return product;
        throw new KeyNotFoundException($"No product {code}");
    }
}

sealed class Cart
{
    public List<Product> Items { get; } = [];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public double Total()
    {
        double total = 0;
        foreach (var item in Items)
        {
            // Looks for the best discount by trying every one.
            double best = item.Price;
            for (int percent = 1; percent < 400; percent++)
                best = Math.Min(best, item.Price / Math.Sqrt(1 + percent / 4000.0));
            total += best;
        }
        return total;
    }
}

sealed class Checkout(Catalog catalog, Ledger ledger)
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void PlaceOrder(int order)
    {
        var cart = new Cart();
        for (int line = 0; line < 40; line++)
            cart.Items.Add(catalog.Find((order % 1000 * 31 + line * 97) % catalog.Size));
        double total = cart.Total() - Coupon(order % 50 == 0 ? "FREE" : "5");
        ledger.Record(total, Receipt(cart));
    }

    static int Coupon(string code)
    {
        try
        {
            return int.Parse(code);
        }
        catch (FormatException)
        {
            return 0;
        }
    }

    // Copies the whole receipt for each line.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Receipt(Cart cart)
    {
        string receipt = "";
        foreach (var item in cart.Items)
            receipt += $"{item.Name,-30}{item.Price,10:F2}\n";
        return receipt;
    }
}

sealed class Ledger
{
    readonly object gate = new();
    double revenue;
    long printed;

    public void Record(double total, string receipt)
    {
        lock (gate)
        {
            revenue += total;
            printed += receipt.Length;
        }
    }

    // Holds the lock while it waits for a slow disk.
    public void AuditForever()
    {
        while (true)
        {
            Thread.Sleep(200);
            lock (gate)
                Thread.Sleep(10);
        }
    }
}
