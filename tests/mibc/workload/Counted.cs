namespace Work;

interface IShape { int Sides(); }
class Square : IShape { public int Sides() => 4; }
class Circle : IShape { public int Sides() => 0; }

// Its calls are few enough for the JIT's counters to be exact.
static class Counted
{
    static int Branch(int i)
    {
        if (i % 4 == 0)
            return 1;
        return 2;
    }

    static int CallShape(IShape shape) => shape.Sides();
    static int CallDelegate(Func<int> sides) => sides();
    static string Describe(object thing) => thing.ToString();

    public static void Run()
    {
        Func<int> sides = new Square().Sides;
        for (int i = 0; i < 20; i++)
        {
            Branch(i);
            CallShape(i % 4 == 0 ? new Circle() : new Square());
            CallDelegate(sides);
        }
        Describe(new Point[1]);
        Describe(new Point[1, 1]);
        Describe(new Box<Point>[1][]);
        Describe(new Box<string>());
    }
}
