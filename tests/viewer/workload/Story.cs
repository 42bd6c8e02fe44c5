using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Workload;

/// <summary>One of everything that the viewer shows, one after another.</summary>
public static class Story
{
    const string Markup = "</script><script>document['title']='run'</script><img src=x onerror=alert(1)>; \"x\"";

    // On a busy machine the spins then stretch as the rest of the story does, and keep their share.
    const int LeastRoundsPerMillisecond = 5;

    // Reading the clock is a safe point, which would draw the runtime's samples.
    const int RoundsPerReading = 100;

    static readonly object gate = new();
    static byte[] kept = [];

    public static void Tell()
    {
        Early();
        var helper = new Thread(Aside) { Name = "<b>helper</b>" };
        helper.Start();
        helper.Join();
        CallThroughMarkup();
        Allocate();
        for (int i = 0; i < 30; i++)
            Survive(() => Refuse(i < 20 ? Markup : $"order {i}"));
        for (int i = 0; i < 5; i++)
            Survive(() => int.Parse("five"));
        Contend();
        Late();
    }

    [MethodImpl(NoInlining | NoOptimization)]
    static void Early() => Spin(400);

    [MethodImpl(NoInlining | NoOptimization)]
    static void Aside() => Spin(200);

    [MethodImpl(NoInlining | NoOptimization)]
    static void Late() => Spin(400);

    [MethodImpl(NoInlining | NoOptimization)]
    public static void Spin(int milliseconds)
    {
        long end = Environment.TickCount64 + milliseconds;
        // <img src=x onerror=alert(2)>
        for (int rounds = LeastRoundsPerMillisecond * milliseconds; rounds > 0 || rounds % RoundsPerReading != 0 || Environment.TickCount64 < end; rounds--)
            for (int i = 0; i < 100_000; i++) { }
    }

    static void CallThroughMarkup()
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Made"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Made").DefineType("Made", TypeAttributes.Public);
        var method = type.DefineMethod(Markup, MethodAttributes.Public | MethodAttributes.Static);
        method.SetImplementationFlags(MethodImplAttributes.NoInlining | MethodImplAttributes.NoOptimization);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Ldc_I4, 200);
        code.Emit(OpCodes.Call, typeof(Story).GetMethod(nameof(Spin))!);
        code.Emit(OpCodes.Ret);
        type.CreateType().GetMethod(Markup)!.CreateDelegate<Action>()();
    }

    [MethodImpl(NoInlining | NoOptimization)]
    static void Allocate()
    {
        for (int i = 0; i < 4096; i++)
            kept = new byte[16 * 1024];
        GC.Collect();
    }

    [MethodImpl(NoInlining)]
    static void Refuse(string message) => throw new InvalidOperationException(message);

    static void Survive(Action action)
    {
        try
        {
            action();
        }
        catch (SystemException)
        {
        }
    }

    static void Contend()
    {
        var waiter = KeepOthersWaiting();
        Monitor.Exit(gate);
        waiter.Join();
    }

    /// <summary>Takes the lock, and returns still holding it, once a thread has waited 300 ms for it.</summary>
    public static Thread KeepOthersWaiting()
    {
        Monitor.Enter(gate);
        long before = Monitor.LockContentionCount;
        var waiter = new Thread(WaitForGate) { IsBackground = true };
        waiter.Start();
        while (Monitor.LockContentionCount == before || !waiter.ThreadState.HasFlag(ThreadState.WaitSleepJoin))
            Thread.Sleep(1);
        Thread.Sleep(300);
        return waiter;
    }

    [MethodImpl(NoInlining | NoOptimization)]
    static void WaitForGate()
    {
        lock (gate)
            kept = [];
    }
}
