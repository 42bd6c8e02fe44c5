using Npgsql;

namespace Store;

/// <summary>A slow query on PostgreSQL. The route exists when the store is given --postgres.</summary>
sealed class Sales(string connection)
{
    readonly NpgsqlDataSource database = NpgsqlDataSource.Create(connection);

    public async Task<string?> TotalAsync(string region)
    {
        await using var command = database.CreateCommand("SELECT $1 || ' for ' || 'ada@example.com' FROM pg_sleep(0.1)");
        command.Parameters.AddWithValue(region.ToUpperInvariant());
        return (string?)await command.ExecuteScalarAsync(); // slow: query
    }
}
