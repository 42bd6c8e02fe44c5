// Code whose lines are wrong by the PDB or the map even before the JIT optimises it.
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

static class Unoptimised
{
    static readonly Lock gate = new();
    static int count;

    static void First()
    {
        lock (gate) // First locks
        {
            count++; // First works
        }
    }

    static void Later()
    {
        count--;
        lock (gate) // Later locks
            count++; // Later works
    }

    static void OnOneLine()
    {
        count--;
        lock (gate) count++; // OnOneLine locks
    }

    static void ByName()
    {
        using var scope = gate.EnterScope(); // ByName locks
        count++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static List<int> Build(int size) => new(size);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static List<int> Forward(int size) => Build(size); // calls Build

    // The compiler keeps `list` on the stack, so the map has one row for the first three lines.
    static int Merged()
    {
        var list = Forward(4); // calls Forward
        int sum = count * 3;
        foreach (int item in list)
            sum += item;
        return sum;
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static void Main()
    {
        foreach (var step in new System.Action[] { First, Later, OnOneLine, ByName, () => Merged() })
            for (int i = 0; i < 3_000_000; i++)
                step();
    }
}
