// workload lines ARGUMENT...   runs examples/lines
// workload reuse               loads and unloads code, so that addresses and ids are used again
// workload library             inlines framework code that is instantiated over a type of ours
// workload webcil IN OUT       converts an assembly with the WebAssembly SDK's own converter
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

namespace Workload;

static class Program
{
    record struct Item(long Value);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference RunAsPlugin(string method)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        var work = context.LoadFromAssemblyPath(typeof(Program).Assembly.Location).GetType("Lines.Work")!;
        var call = work.GetMethod(method)!.CreateDelegate<Func<ulong, int, ulong>>();
        for (ulong round = 0; round < 300; round++)
            call(round, Random.Shared.Next(15_000, 45_000));
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    static void Reuse()
    {
        for (int round = 0; round < 12; round++)
        {
            var context = RunAsPlugin(round % 2 == 0 ? "Plain" : "Inlined");
            for (int tries = 0; tries < 4 || context.IsAlive; tries++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static int Refill(List<Item> items)
    {
        items.Clear();
        for (int i = 0; i < 1000; i++)
            items.Add(new Item(i)); // inlined library call
        return items.Count;
    }

    static void Library()
    {
        var items = new List<Item>(1000);
        for (int round = 0; round < 300_000; round++)
            Refill(items);
    }

    static void Webcil(string input, string output)
    {
        var type = Assembly.LoadFrom(Path.Combine(AppContext.BaseDirectory, "Webcil.dll"))
            .GetType("Microsoft.NET.WebAssembly.Webcil.WebcilConverter")!;
        object converter = type.GetMethod("FromPortableExecutable")!.Invoke(null, [input, output])!;
        type.GetProperty("WrapInWebAssembly")!.SetValue(converter, output.EndsWith(".wasm", StringComparison.Ordinal));
        type.GetMethod("ConvertToWebcil")!.Invoke(converter, null);
    }

    static void Main(string[] args)
    {
        if (args[0] == "lines")
            typeof(Lines.Program).GetMethod("Main", BindingFlags.Static | BindingFlags.NonPublic)!.Invoke(null, [args[1..]]);
        else if (args[0] == "reuse")
            Reuse();
        else if (args[0] == "library")
            Library();
        else
            Webcil(args[1], args[2]);
    }
}
