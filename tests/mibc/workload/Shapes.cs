namespace Work;

struct Point { public int X; }
struct Unused { public long X; }
enum Colour { Red }

class Box<T>
{
    T item = default;

    public T Get() => item;
    public void NeverOnBox() => item = default;
    public U Convert<U>(U other) => other;

    public class Lid<V>
    {
        public static void Open(T first, V second) { }
    }
}

static class Outer
{
    public static class Middle
    {
        public static class Inner
        {
            public static void Deep() { }
            public static void NeverDeep() { }
        }
    }
}

class Shapes
{
    public static void Plain() { }
    public static void Never() { }
    public static void OnlyInOtherRun() { }
    public static void Größe() { }

    public static void Overload(int value) { }
    public static void Overload(string neverRun) { }
    public static void Overload(List<Point> points, Dictionary<string, int[]>.Enumerator rest) { }

    public static unsafe void Signature(ref int a, int* b, int[,] c, delegate*<Point, void> d, Colour e) { }

    // These two have custom modifiers in their signatures.
    public virtual void Modified(in Point point) { }
    public int Property { get; init; }

    public static T Same<T>(T value) => value;
    public static void Two<A, B>() { }

    public static unsafe void RunAll()
    {
        int number = 0;
        Plain();
        Größe();
        Overload(1);
        Overload(null, default);
        Signature(ref number, null, null, null, Colour.Red);
        new Shapes { Property = 1 }.Modified(default);
        Outer.Middle.Inner.Deep();

        new Box<Point>().Get();
        new Box<string>().Get();
        new Box<int[]>().Get();
        new Box<Point>().Convert("text");
        new Box<object>().Convert(new Point());
        Box<Point>.Lid<Colour>.Open(default, default);

        Same(new Point());
        Same(Colour.Red);
        Same("text");
        Same(1.5);
        Same(new Pair<Point, string>());
        Two<Point, object>();
        Same(DateTime.MinValue);
    }

    public static void NeverGeneric()
    {
        Same(new Unused());
        new Box<Unused>().Get();
    }
}

struct Pair<A, B>
{
    public A First { get; set; }
    public B Second { get; set; }
}
