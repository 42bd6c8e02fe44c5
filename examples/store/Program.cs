// A web service with seven usual problems, and a load generator for it.
// docs/guides/slow-service.md finds each problem's line.
//
//     dotnet store.dll [--port PORT] [--postgres CONNECTION_STRING]
//     dotnet store.dll load URL [--seconds N | --count N] [--clients N] [PATH...]
using System.Net;

namespace Store;

static class Program
{
    static Task Main(string[] args) => args switch
    {
        ["load", var url, .. var rest] => Load.RunAsync(new Uri(url), rest),
        ["pricing"] => Pricing.ServeAsync(),
        _ => ServeAsync(args),
    };

    /// <summary>A server on loopback. Port 0 takes a free one.</summary>
    public static WebApplication NewServer(int port)
    {
        var builder = WebApplication.CreateBuilder();
        builder.Logging.SetMinimumLevel(LogLevel.Warning);
        builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, port));
        return builder.Build();
    }

    static async Task ServeAsync(string[] args)
    {
        var options = new ConfigurationBuilder().AddCommandLine(args).Build();
        using var pricing = new Pricing();
        using var orders = new Orders();
        var checkout = new Checkout(pricing.Client);
        var stock = new Stock();
        var profiles = new Profiles();

        var app = NewServer(options.GetValue("port", 0));
        app.MapGet("/orders/{id}", orders.GetAsync);
        app.MapGet("/checkout/{cart}", checkout.TotalAsync);
        app.MapGet("/shipping/{order}", Shipping.Estimate);
        app.MapGet("/search", Search.FindAsync);
        app.MapGet("/stock/{item}", stock.Reserve);
        app.MapGet("/export", Export.Build);
        app.MapGet("/profile/{user}", profiles.GetAsync);
        if (options["postgres"] is { } connection)
            app.MapGet("/sales/{region}", new Sales(connection).TotalAsync);

        app.MapGet("/health", () => "ok");
        app.MapGet("/stall/{ms}", Incidents.Stall);
        app.MapGet("/spin/{ms}", Incidents.Spin);

        await app.StartAsync();
        Console.WriteLine($"store {Environment.ProcessId} listens on {app.Urls.First()}");
        await app.WaitForShutdownAsync();
    }
}
