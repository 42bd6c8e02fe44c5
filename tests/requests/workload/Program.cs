// A service whose requests answer with what they truly took, by its own clocks.
//
//     dotnet workload.dll [--downstream URL] [--postgres CONNECTION_STRING] [--telemetry on|none]
using System.Diagnostics;
using System.Net;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using OpenTelemetry.Trace;

var builder = WebApplication.CreateBuilder(args);
builder.Logging.SetMinimumLevel(LogLevel.Critical);
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http1);
    kestrel.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http2);
});
builder.Services.AddControllers();
builder.Services.AddGrpc();
if (builder.Configuration["telemetry"] == "on")
    builder.Services.AddOpenTelemetry().WithTracing(tracing => tracing.AddAspNetCoreInstrumentation().SetSampler(new ParentBasedSampler(new AlwaysOffSampler())));
if (builder.Configuration["telemetry"] == "none")
    builder.Logging.ClearProviders();

var app = builder.Build();
var calls = new Calls(app.Configuration["downstream"], app.Configuration["postgres"]);
app.MapControllers();
app.MapGrpcService<Echo>();
app.MapGet("/empty", () => "");
app.MapGet("/files/{owner}/{name}.{kind}", () => "");
app.MapGet("/tree/{**rest}", () => "");
app.MapGet("/throw", string () => throw new InvalidOperationException("as asked"));
app.MapGet("/heavy", () => Work.HeavyAsync(9000));
app.MapGet("/light", () => Work.LightAsync(3000));
app.MapGet("/steps-in/{microseconds}", Work.StepsIn);
app.MapGet("/ten-awaits/{steps}", Work.TenAwaitsAsync);
app.MapGet("/nested", Work.OuterAsync);
app.MapGet("/delay/{ms}", Waits.DelayAsync);
app.MapGet("/block/{ms}", Waits.Block);
app.MapGet("/sleep/{ms}", Waits.Sleep);
app.MapGet("/lock/{ms}", Waits.Lock);
app.MapGet("/collect", Waits.Collect);
app.MapGet("/chatter/{count}", Waits.ChatterAsync);
app.MapGet("/hold/{name}", Waits.HoldAsync);
app.MapGet("/is-held/{name}", (string name) => Waits.Held.ContainsKey(name));
app.MapGet("/release/{name}", (string name) => Waits.Held[name].SetResult());
app.MapGet("/last", () => Task.Delay(50));
app.MapGet("/call/{ms}", calls.OneAsync);
app.MapGet("/calls/{ms}", calls.ParallelAsync);
app.MapGet("/query/{ms}", calls.QueryAsync);
app.MapGet("/queries/{ms}", calls.ParallelQueriesAsync);
app.MapGet("/forward", calls.ForwardAsync);
app.MapGet("/traceparent", (HttpRequest request) => request.Headers.TraceParent.ToString());
app.MapGet("/recorded", () => Activity.Current is { } activity ? $"{activity.Recorded} {activity.IsAllDataRequested}" : "no activity");

await app.StartAsync();
Console.WriteLine($"listening on {string.Join(" and ", app.Urls)}");
await app.WaitForShutdownAsync();
