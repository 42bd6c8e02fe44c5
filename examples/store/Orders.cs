using Microsoft.Data.Sqlite;
using Microsoft.EntityFrameworkCore;

namespace Store;

record OrderLine(int Id, int OrderId, int ProductId);
record Product(int Id, string Name);

sealed class Catalog(string path) : DbContext
{
    public DbSet<OrderLine> Lines => Set<OrderLine>();
    public DbSet<Product> Products => Set<Product>();

    protected override void OnConfiguring(DbContextOptionsBuilder options) => options.UseSqlite($"Data Source={path}");
}

/// <summary>Problem: one query for the order, then one more for each of its lines.</summary>
sealed class Orders : IDisposable
{
    const int OrderCount = 5, LinesPerOrder = 200;
    readonly string path = Path.GetTempFileName();

    public Orders()
    {
        using var catalog = new Catalog(path);
        catalog.Database.EnsureCreated();
        catalog.Database.ExecuteSql($"""
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {OrderCount * LinesPerOrder})
            INSERT INTO Products SELECT i, 'product ' || i FROM n;
            INSERT INTO Lines SELECT Id, Id % {OrderCount}, Id FROM Products;
            """);
    }

    public async Task<List<string>> GetAsync(int id)
    {
        await using var catalog = new Catalog(path);
        var lines = await catalog.Lines.Where(line => line.OrderId == id % OrderCount).ToListAsync();
        var names = new List<string>();
        foreach (var line in lines)
        {
            var product = await catalog.Products.SingleAsync(each => each.Id == line.ProductId); // slow: N+1 queries
            names.Add(product.Name);
        }
        return names;
    }

    public void Dispose()
    {
        SqliteConnection.ClearAllPools();
        File.Delete(path);
    }
}
