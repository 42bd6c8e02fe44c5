// Runs methods of every shape that a profile must name, and leaves others of each shape unrun.
//
//     dotnet workload.dll [other | spin | wait | emit FILE]
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

namespace Work;

static class Program
{
    static void Main(string[] args)
    {
        Shapes.RunAll();
        Counted.Run();
        var made = new DynamicMethod("Made", typeof(void), []);
        made.GetILGenerator().Emit(OpCodes.Ret);
        made.CreateDelegate<Action>()();

        string mode = args.Length > 0 ? args[0] : "";
        if (mode == "other")
            Shapes.OnlyInOtherRun();
        if (mode == "spin")
            Spin();
        if (mode == "emit")
            Emitted.Run(args[1]);
        if (mode == "wait")
        {
            Console.WriteLine("waiting");
            Thread.Sleep(Timeout.Infinite);
        }
    }

    static void Spin()
    {
        for (int i = 0; i < 300; i++)
            Hot(i);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Hot(double value)
    {
        for (int i = 0; i < 200_000; i++)
            value = value / 1.5 + i;
        return value;
    }
}
