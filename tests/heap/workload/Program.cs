// Heaps and allocations whose sizes are known exactly, for the heap suite and its benchmark.
//
//   workload shapes CHAIN_LENGTH   builds Shapes, prints "ready", and grows on each line of input
//   workload catalog OBJECTS       builds a heap like an application's, and prints "ready"
//   workload allocate              allocates, and prints the runtime's own measurements as JSON
namespace Known;

static class Program
{
    static void Main(string[] args)
    {
        if (args[0] == "allocate")
        {
            Allocations.Run();
            return;
        }

        // A thread that has ended leaves no stale reference on any stack.
        Action<int> build = args[0] == "shapes" ? Shapes.Build : Catalog.Build;
        OnOwnThread(() => build(int.Parse(args[1])));
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
        {
            OnOwnThread(Shapes.Grow);
            Console.WriteLine("grown");
        }
    }

    static void OnOwnThread(Action action)
    {
        var thread = new Thread(() => action());
        thread.Start();
        thread.Join();
    }
}
