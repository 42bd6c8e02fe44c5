// Steps whose stacks and whose work in the runtime are known. Usage: known SECONDS STEP...
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

static unsafe class Known
{
    static object kept;
    static Node[] heap;
    static readonly object gate = new();
    static Type nested = typeof(int);
    static int turns;

    record Node(object Next);
    class Box<T> { }

    static void Main(string[] args)
    {
        // The static fields take a tenth of a step to make, which would count as the first step's.
        RuntimeHelpers.RunClassConstructor(typeof(Known).TypeHandle);
        Console.WriteLine("ready");
        foreach (string name in args[1..])
        {
            var step = (Action)Delegate.CreateDelegate(typeof(Action), typeof(Known), name);
            TimeSpan end = Process.GetCurrentProcess().TotalProcessorTime + TimeSpan.FromSeconds(double.Parse(args[0]));
            while (Process.GetCurrentProcess().TotalProcessorTime < end)
                for (long began = Stopwatch.GetTimestamp(); Stopwatch.GetElapsedTime(began).TotalMilliseconds < 20;)
                    step();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Allocate() => (kept = new byte[20_000]) is null ? 0 : 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Outer() => Allocate() + 1;

    static void Allocating()
    {
        for (int i = 0; i < 200; i++)
            turns += Outer();
    }

    static void Collecting()
    {
        heap ??= Array.ConvertAll(new Node[100_000], _ => new Node(new object()));
        GC.Collect();
    }

    static void Compiling() =>
        turns += Expression.Lambda<Func<int>>(Expression.Add(Expression.Constant(turns), Expression.Constant(1))).Compile()();

    static void Throwing()
    {
        try { throw new InvalidOperationException(); }
        catch (InvalidOperationException) { turns++; }
    }

    static void Loading()
    {
        Type[] leaves = typeof(int).Assembly.GetExportedTypes();
        for (int i = 0; i < 500; i++, turns++)
        {
            Type leaf = leaves[turns % leaves.Length];
            if (turns % leaves.Length == 0)
                nested = typeof(Box<>).MakeGenericType(nested);
            if (leaf.IsClass && !leaf.IsGenericType)
                kept = typeof(Dictionary<,>).MakeGenericType(nested, leaf);
        }
    }

    static void Locking()
    {
        for (int i = 0; i < 10_000; i++)
            lock (gate)
                turns++;
    }

    static void Pinning()
    {
        for (int i = 0; i < 10_000; i++)
            GCHandle.Alloc(gate).Free();
    }

    static readonly object[] references = new object[1000];

    static void Copying()
    {
        for (int i = 0; i < 1000; i++)
            Array.Copy(references, 1, references, 0, references.Length - 1);
    }

    [DllImport("libz.so.1")]
    static extern int compress(byte* to, ref long toBytes, byte* from, long fromBytes);

    static readonly byte[] text = System.Security.Cryptography.RandomNumberGenerator.GetBytes(20_000);
    static readonly byte[] packed = new byte[30_000];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Deflate()
    {
        long size = packed.Length;
        fixed (byte* from = text, to = packed)
            turns += compress(to, ref size, from, text.Length);
    }

    static readonly System.Security.Cryptography.RSA key = System.Security.Cryptography.RSA.Create(1024);

    // Neither zlib nor OpenSSL keeps frame pointers.
    static void Calling()
    {
        Deflate();
        for (int i = 0; i < 20; i++)
            kept = System.Security.Cryptography.SHA256.HashData(text);
        for (int i = 0; i < 10; i++)
            kept = System.Security.Cryptography.SHA512.HashData(text);
        kept = key.SignData(text, System.Security.Cryptography.HashAlgorithmName.SHA256, System.Security.Cryptography.RSASignaturePadding.Pkcs1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Spin(int rounds)
    {
        for (int i = 0; i < rounds; i++)
            turns = turns * 31 + i;
        return turns;
    }

    // Each frame takes half a kilobyte, so 300 are beyond both the copy and the kernel's chain.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Descend(int depth, int roundsOnTheWay)
    {
        Span<int> room = stackalloc int[128];
        room[depth % 128] = Spin(depth == 0 ? 3_000_000 : roundsOnTheWay);
        return (depth == 0 ? 0 : Descend(depth - 1, roundsOnTheWay)) + room[0];
    }

    static void Descending() => turns += Descend(300, 60_000);

    static void Plunging() => turns += Descend(700, 0);
}
