// A self-contained app for Windows. Its first argument chooses what it does.
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace App;

sealed class Marker;

[EventSource(Name = "Test-Windows")]
sealed class Events : EventSource
{
    public static readonly Events Log = new();

    [Event(1)]
    public void Tick(string text) => WriteEvent(1, text);
}

static class Program
{
    static readonly Marker[] Markers = [.. Enumerable.Range(0, 1234).Select(_ => new Marker())];

    // To the runtime's sampler this looks like work: only the thread's CPU time shows that it is none.
    [DllImport("kernel32", EntryPoint = "Sleep")]
    static extern void Nap(uint milliseconds);

    // Under Wine the runtime can stop a thread for a sample only at a call out of managed code.
    [DllImport("kernel32", EntryPoint = "GetCurrentThreadId")]
    static extern uint ThreadId();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Idle()
    {
        while (true) Nap(1000);
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Burn(ulong x)
    {
        for (int i = 0; i < 10_000_000; i++) x = (x ^ (x >> 29)) * 6364136223846793005 + (i % 4096 == 0 ? ThreadId() : 0); // the hot line
        return x;
    }

    static double CpuSeconds() => Environment.CpuUsage.TotalTime.TotalSeconds;

    static void Work(double seconds)
    {
        ulong x = 1;
        for (double end = CpuSeconds() + seconds; CpuSeconds() < end;) x = Burn(x) + 1;
    }

    static void Serve()
    {
        Console.WriteLine($"ready {Environment.ProcessId} {Markers.Length}");
        for (ulong x = 1; ; Thread.Sleep(100))
        {
            x = Burn(x) + 1;
            Events.Log.Tick("größe 日本");
        }
    }

    static async Task AnswerOwnRequests()
    {
        var web = WebApplication.CreateSlimBuilder().Build();
        web.Urls.Add("http://127.0.0.1:0");
        web.MapGet("/orders/{id}", async (int id) =>
        {
            await Task.Delay(100);
            return id;
        });
        await web.StartAsync();
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
        for (int id = 0; id < 5; id++) await client.GetStringAsync($"{web.Urls.First()}/orders/{id}");
        await web.StopAsync();
    }

    static Process StartSelf(params string[] args) => Process.Start(Environment.ProcessPath!, args);

    // Runs a framework-dependent tool on this app's runtime.
    static int RunTool(string path, string[] args)
    {
        var context = AssemblyLoadContext.Default;
        context.Resolving += (_, name) =>
        {
            string file = Path.Combine(Path.GetDirectoryName(path)!, $"{name.Name}.dll");
            return File.Exists(file) ? context.LoadFromAssemblyPath(file) : null;
        };
        return (int)context.LoadFromAssemblyPath(path).EntryPoint!.Invoke(null, [args])!;
    }

    static int Main(string[] args)
    {
        new Thread(Idle) { IsBackground = true, Name = "idler" }.Start();
        switch (args)
        {
            case ["serve"]:
                Serve();
                return 0;
            case ["work"]:
                Work(1.5);
                return 0;
            case ["web"]:
                AnswerOwnRequests().Wait();
                return 0;
            case ["parent"]:
                StartSelf("fail").WaitForExit();
                return 0;
            case ["fail"]:
                Console.Error.WriteLine("it went wrong");
                return 7;
            case ["write", var file, .. var words]:
                File.WriteAllLines(file, words);
                return 0;
            case ["leave", var signal, var file]:
                StartSelf("linger", signal, file);
                while (!File.Exists($"{signal}.awaited")) Thread.Sleep(50);
                return 0;
            case ["linger", var signal, var file]:
                File.WriteAllText($"{signal}.awaited", "");
                while (!File.Exists(signal)) Thread.Sleep(50);
                StartSelf("write", file, "started").WaitForExit();
                return 0;
            case ["tool", var path, .. var rest]:
                return RunTool(Path.GetFullPath(path), rest);
            default:
                return 64;
        }
    }
}
