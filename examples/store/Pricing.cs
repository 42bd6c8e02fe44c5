using System.Diagnostics;

namespace Store;

/// <summary>The service that the store calls, in a process of its own that ends with the store.</summary>
sealed class Pricing : IDisposable
{
    readonly Process process;

    public HttpClient Client { get; }

    public Pricing()
    {
        var start = new ProcessStartInfo(Environment.ProcessPath!) { RedirectStandardInput = true, RedirectStandardOutput = true };
        if (Path.GetFileNameWithoutExtension(start.FileName) == "dotnet")
            start.ArgumentList.Add(typeof(Pricing).Assembly.Location);
        start.ArgumentList.Add("pricing");
        // It stands for another machine, so it stays out of `tracepipe ps`.
        start.Environment["DOTNET_EnableDiagnostics"] = "0";
        process = Process.Start(start)!;
        Client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new Uri(process.StandardOutput.ReadLine()!) };
    }

    public void Dispose()
    {
        Client.Dispose();
        process.StandardInput.Close();
        process.WaitForExit();
    }

    public static async Task ServeAsync()
    {
        var app = Program.NewServer(0);
        app.MapGet("/tax/{cart}", (int cart) => AnswerAsync(2, cart % 20));
        app.MapGet("/quote", () => AnswerAsync(200, 100));
        await app.StartAsync();
        Console.WriteLine(app.Urls.First());
        await Console.In.ReadToEndAsync();
    }

    static async Task<int> AnswerAsync(int delayMs, int answer)
    {
        await Task.Delay(delayMs);
        return answer;
    }
}
