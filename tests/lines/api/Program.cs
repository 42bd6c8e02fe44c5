// Minimal API handlers, which the JIT inlines into the code generated for them, and an async method.
// It calls its own endpoints, with no socket.
//
//     api ROUNDS
using System.Runtime.CompilerServices;

var price = RequestDelegateFactory.Create((HttpContext context) =>
{
    Prices.Last = Prices.Compute(Prices.Last); // calls Compute
}).RequestDelegate;
var tax = RequestDelegateFactory.Create(Prices.Tax).RequestDelegate;
var discount = RequestDelegateFactory.Create(Prices.Discount).RequestDelegate;

Console.WriteLine("Working");
for (long round = long.Parse(args[0]); round > 0; round--)
{
    await price(new DefaultHttpContext());
    await tax(new DefaultHttpContext());
    await discount(new DefaultHttpContext());
    await Prices.Ship();
    await Parcel.Pack();
}

static class Prices
{
    public static ulong Last = 1;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Spin(ulong x)
    {
        for (int i = 0; i < 5000; i++) x = (x ^ (x >> 29)) * 0xBF58476D1CE4E5B9;
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)] public static ulong Compute(ulong x) => Spin(x);
    [MethodImpl(MethodImplOptions.NoInlining)] static ulong Rate(ulong x) => Spin(x);
    [MethodImpl(MethodImplOptions.NoInlining)] static ulong Weigh(ulong x) => Spin(x);
    [MethodImpl(MethodImplOptions.NoInlining)] public static ulong Wrap(ulong x) => Spin(x);

    public static void Tax() => Last = Rate(Last); // calls Rate

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Discount() => Last = Spin(Last);

    public static async Task Ship()
    {
        await Task.Yield();
        Last = Weigh(Last); // calls Weigh
    }
}

// A state machine as the compiler writes one, but sure to be inlined into its box.
struct Parcel : IAsyncStateMachine
{
    AsyncTaskMethodBuilder builder;

    public static Task Pack()
    {
        var machine = new Parcel { builder = AsyncTaskMethodBuilder.Create() };
        var pause = Task.Yield().GetAwaiter();
        machine.builder.AwaitUnsafeOnCompleted(ref pause, ref machine);
        return machine.builder.Task;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void MoveNext()
    {
        Prices.Last = Prices.Wrap(Prices.Last); // calls Wrap
        builder.SetResult();
    }

    public void SetStateMachine(IAsyncStateMachine machine) { }
}
