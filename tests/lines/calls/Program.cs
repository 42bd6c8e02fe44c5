// Code for which the JIT's map alone gives a wrong line. The tests find lines by their comments.
//
//     calls ROUNDS
using System.Runtime.CompilerServices;

namespace Calls;

sealed class Parcel(int weight)
{
    public int Weight = weight;
}

sealed class Label
{
    public long A, B, C, D, E, F, G, H;
}

interface IShape
{
    ulong Area(ulong seed);
}

sealed class Square : IShape
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public ulong Area(ulong seed) => Work.Spin(seed, 1500) + 1;
}

static class Work
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const ulong Factor = 0xBF58476D1CE4E5B9;
    static readonly object gate = new();
    static readonly IShape shape = new Square();
    public static object? Kept;

    [MethodImpl(Apart)]
    public static ulong Spin(ulong x, int steps)
    {
        for (int i = 0; i < steps; i++) x = (x ^ (x >> 29)) * Factor; // spin
        return x;
    }

    [MethodImpl(Apart)] static ulong First(ulong x) => Spin(x, 1500) + 1;
    [MethodImpl(Apart)] static ulong Second(ulong x) => Spin(x, 1500) + 2;
    [MethodImpl(Apart)] static ulong Third(ulong x) => Spin(x, 1500) + 3;
    [MethodImpl(Apart)] static ulong Fourth(ulong x) => Spin(x, 1500) + 4;
    [MethodImpl(Apart)] static ulong Fifth(ulong x) => Spin(x, 1500) + 5;
    [MethodImpl(Apart)] static ulong Twice(ulong x) => Spin(x, 1500) + 6;

    // The JIT maps a call that is pending at a branch to the statement before it.
    [MethodImpl(Apart)]
    public static ulong Pending(ulong x)
    {
        Kept = gate;
        x = First(x) + (ulong)((x & 1) == 0 ? Kept.GetHashCode() : 5); // calls First
        return x + 1;
    }

    // It merges statements whose results are used once.
    [MethodImpl(Apart)]
    public static ulong Merged(ulong x)
    {
        ulong a = Second(x); // calls Second
        ulong b = Third(a); // calls Third
        ulong c = shape.Area(b); // calls Area
        return c + 1;
    }

    [MethodImpl(Apart)]
    public static ulong Alike(ulong x)
    {
        ulong a = Twice(x); // calls Twice
        ulong b = Twice(a); // calls Twice again
        return b + 1;
    }

    [MethodImpl(Apart)]
    public static ulong Arithmetic(ulong x)
    {
        for (int i = 0; i < 500; i++)
        {
            ulong a = (x ^ (x >> 29)) * Factor; // first third
            ulong b = (a >> 7) * Factor; // second third
            x = (b >> 3) * Factor + 1; // last third
        }
        return x;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Wrapper(ulong x)
    {
        x ^= 5;
        return Fourth(x) + 1; // calls Fourth
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Vanishes(ulong x) => x * 3 + 1;

    [MethodImpl(Apart)]
    public static ulong Inlines(ulong x)
    {
        x = Vanishes(x); // calls Vanishes
        return Wrapper(x) + 1; // calls Wrapper
    }

    [MethodImpl(Apart)]
    public static void Allocates(int count)
    {
        for (int i = 0; i < count; i++)
        {
            var parcel = new Parcel(i); // allocates Parcel
            var bytes = new byte[100 + (i & 1)]; // allocates Byte[]
            var label = new Label(); // allocates Label
            Keep(parcel, bytes, label);
        }
    }

    [MethodImpl(Apart)]
    static void Keep(object a, object b, object c) => Kept = a == b ? c : a;

    [MethodImpl(Apart)]
    public static ulong Locks(ulong x)
    {
        x += 3;
        lock (gate) // locks
        {
            x = Spin(x, 10);
        }
        return x;
    }

    public static void HoldLock()
    {
        for (; ; Thread.Sleep(20))
            lock (gate)
                Thread.Sleep(2);
    }

    public static async Task<ulong> Resumes(ulong x)
    {
        for (int i = 0; i < 4; i++)
        {
            await new Pause();
            x = Fifth(x); // calls Fifth
        }
        return x;
    }

    [MethodImpl(Apart)]
    public static ulong Nests(ulong x)
    {
        [MethodImpl(Apart)] ulong Local(ulong y) => Spin(y, 1500) + x; // local function
        Func<ulong, ulong> lambda = [MethodImpl(Apart)] (y) => Spin(y, 1500) + 7; // lambda
        return lambda(Local(x)) + 1;
    }
}

// An await that the main thread resumes, so that no thread pool takes part.
readonly struct Pause : INotifyCompletion
{
    public static Action? Next;
    public Pause GetAwaiter() => this;
    public bool IsCompleted => false;
    public void GetResult() { }
    public void OnCompleted(Action continuation) => Next = continuation;
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong Round(ulong x)
    {
        x = Work.Pending(x);
        x = Work.Merged(x);
        x = Work.Alike(x);
        x = Work.Arithmetic(x);
        x = Work.Inlines(x);
        x = Work.Locks(x);
        x = Work.Nests(x);
        Work.Allocates(20);
        var task = Work.Resumes(x);
        while (!task.IsCompleted)
            Pause.Next!();
        return task.Result;
    }

    static void Main(string[] args)
    {
        new Thread(Work.HoldLock) { IsBackground = true }.Start();
        Console.WriteLine("Working");
        ulong x = 1;
        for (long round = long.Parse(args[0]); round > 0; round--)
            x = Round(x); // calls Round
        Console.WriteLine(x);
    }
}
