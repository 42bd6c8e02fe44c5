// Eight instances of one generic class, which run in the order of their names.
using System.Runtime.CompilerServices;

struct A { }
struct B { }
struct C { }
struct D { }
struct E { }
struct F { }
struct G { }
struct H { }

static class Spinner<T> where T : struct
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Spin(long state)
    {
        for (int i = 0; i < 30_000_000; i++)
            state = state * 6364136223846793005 + i;
        return state;
    }
}

static class Generics
{
    static int Main()
    {
        long state = Spinner<A>.Spin(1) + Spinner<B>.Spin(2) + Spinner<C>.Spin(3) + Spinner<D>.Spin(4) +
                     Spinner<E>.Spin(5) + Spinner<F>.Spin(6) + Spinner<G>.Spin(7) + Spinner<H>.Spin(8);
        return state == 0 ? 1 : 0;
    }
}
