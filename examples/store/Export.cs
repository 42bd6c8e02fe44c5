namespace Store;

/// <summary>Problem: each request allocates large objects, and only a full collection frees those.</summary>
static class Export
{
    const int Pages = 8, PageBytes = 2 << 20;

    // What a service keeps in memory, and each full collection has to visit.
    static readonly Lazy<string[]> Cache = new(() => [.. Enumerable.Range(0, 200_000).Select(i => $"row {i}")]);

    public static long Build()
    {
        long size = Cache.Value.Length;
        for (var i = 0; i < Pages; i++)
        {
            var page = new byte[PageBytes]; // slow: large objects
            Random.Shared.NextBytes(page.AsSpan(0, 64));
            size += page.Length;
        }
        return size;
    }
}
