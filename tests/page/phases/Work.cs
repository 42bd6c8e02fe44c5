using System.Runtime.CompilerServices;
using System.Text.Json;
using Microsoft.JSInterop;

namespace Phases;

public record Order(int Id, string Customer, decimal Total, List<string> Items);

public static class Work
{
    static readonly byte[] From = new byte[32 << 20];
    static readonly byte[] To = new byte[32 << 20];
    public static long Sink;

    /// <summary>How much of its work each phase does, from 1 to 10.</summary>
    public static int Tenths = 10;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Loop()
    {
        long sum = 0;
        for (int i = 0, count = 3_000_000 * Tenths; i < count; i++)
            sum = sum * 31 + (i ^ (sum >> 7));
        Sink += sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Recursion()
    {
        for (int i = 0; i < Tenths; i++)
            Sink += Fibonacci(28);
    }

    static int Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Json()
    {
        var orders = Enumerable.Range(0, 100).Select(i => new Order(i, $"Customer {i}", i * 1.5m, ["a", "b"])).ToList();
        for (int i = 0; i < 2 * Tenths; i++)
            Sink += JsonSerializer.Deserialize<List<Order>>(JsonSerializer.Serialize(orders))!.Count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Copy()
    {
        for (int i = 0; i < 3 * Tenths; i++)
            Buffer.BlockCopy(From, 0, To, 0, From.Length);
    }

    public static void Litter()
    {
        for (int i = 0; i < 5000; i++)
            Sink += new byte[4000].Length;
        GC.Collect();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Script(IJSInProcessRuntime js) => Sink += js.Invoke<int>("spinInScript", 3_000_000 * Tenths);
}
