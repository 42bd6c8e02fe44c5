using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Workload;

/// <summary>A fixed amount of work in three methods, taken in short turns so that they share any load.</summary>
static class Steady
{
    const int Steps = 100_000;

    /// <param name="percent">How much more work <see cref="Price"/> does.</param>
    public static void Run(int percent)
    {
        double sum = 0;
        for (int turn = 0; turn < 3000; turn++)
            sum += Parse(Steps + turn % 97 * 100) + Price(Steps + Steps * percent / 100) + Print(Steps);
        Console.WriteLine(sum);
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    static double Parse(int steps) => Churn(steps);

    [MethodImpl(NoInlining | AggressiveOptimization)]
    static double Price(int steps) => Churn(steps);

    [MethodImpl(NoInlining | AggressiveOptimization)]
    static double Print(int steps) => Churn(steps);

    [MethodImpl(AggressiveInlining)]
    static double Churn(int steps)
    {
        double value = 1;
        for (int i = 0; i < steps; i++)
            value = value * 0.999 + i;
        return value;
    }
}
