using System.Diagnostics;
using Npgsql;

/// <summary>Routes that call out, and answer with the nanoseconds that this took.</summary>
sealed class Calls(string? downstream, string? postgres)
{
    readonly HttpClient client = new(new SocketsHttpHandler { UseProxy = false });
    readonly NpgsqlDataSource? database = postgres is null ? null : NpgsqlDataSource.Create(postgres);

    public async Task<long> OneAsync(int ms)
    {
        var start = Stopwatch.GetTimestamp();
        await client.GetStringAsync($"{downstream}/delay/{ms}?key=secret-in-query"); // waits: http
        return Waits.NsSince(start);
    }

    public async Task<long> ParallelAsync(int ms)
    {
        var start = Stopwatch.GetTimestamp();
        await Task.WhenAll(OneAsync(ms), OneAsync(ms), OneAsync(ms / 2));
        return Waits.NsSince(start);
    }

    public Task<string> ForwardAsync() => client.GetStringAsync($"{downstream}/traceparent");

    public async Task<long> QueryAsync(int ms)
    {
        await using var connection = await database!.OpenConnectionAsync();
        await using var command = new NpgsqlCommand("SELECT 'secret-literal', 31337, $1 FROM pg_sleep($2) -- secret-comment", connection);
        command.Parameters.AddWithValue("secret-parameter");
        command.Parameters.AddWithValue(ms / 1000.0);
        var start = Stopwatch.GetTimestamp();
        await command.ExecuteScalarAsync(); // waits: database
        return Waits.NsSince(start);
    }

    /// <summary>The query that starts second ends first.</summary>
    public async Task<long> ParallelQueriesAsync(int ms)
    {
        var slow = QueryAsync(ms);
        await Task.Delay(ms / 4);
        await using var quick = database!.CreateCommand("SELECT now()");
        await quick.ExecuteScalarAsync();
        return await slow;
    }
}
