namespace Known;

record Product(string Name, Price Price, Product? Related);
record Price(long Cents, Product? ComparedWith);

// Three objects and five references an entry; two of the five lead to a random earlier entry.
static class Catalog
{
    static readonly List<Product> products = [];

    public static void Build(int objects)
    {
        var random = new Random(1);
        Product? Earlier() => products.Count > 0 ? products[random.Next(products.Count)] : null;
        for (int i = 0; i < (objects + 2) / 3; i++)
            products.Add(new Product($"item {i}", new Price(i, Earlier()), Earlier()));
    }
}
