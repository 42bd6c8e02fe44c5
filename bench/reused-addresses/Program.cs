// Makes a method, runs it and frees it, again and again, so that its address is used each time.
//
//     reused-addresses ROUNDS
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

for (int round = int.Parse(args[0]); round > 0; round--)
{
    RunNewMethod(round);
    GC.Collect();
    GC.WaitForPendingFinalizers();
}

[MethodImpl(MethodImplOptions.NoInlining)]
static void RunNewMethod(int number)
{
    var method = new DynamicMethod($"Made{number}", null, null);
    var il = method.GetILGenerator();
    il.Emit(OpCodes.Call, typeof(Work).GetMethod(nameof(Work.Spin))!);
    il.Emit(OpCodes.Pop);
    il.Emit(OpCodes.Ret);
    method.CreateDelegate<Action>()();
}

public static class Work
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong Spin()
    {
        ulong x = 1;
        for (int i = 0; i < 100_000; i++) x = (x ^ (x >> 29)) * 31 + 1;
        return x;
    }
}
