// Programs for which each report has a known answer. The first argument picks one.
namespace Reading;

static class Program
{
    static void Main(string[] args)
    {
        Action scene = args[0] switch
        {
            "payloads" => Payloads.Write,
            "meters" => Scenes.PublishMeters,
            "queue" => Scenes.FillQueue,
            "waiters" => () => Scenes.WaitIdly(works: false),
            "busy-and-waiters" => () => Scenes.WaitIdly(works: true),
            "warm" => Scenes.ServeWarm,
            "grow" => Scenes.Grow,
            "orders" => Scenes.HoldOrders,
            _ => Scenes.PrintFailure,
        };
        scene();
    }
}
