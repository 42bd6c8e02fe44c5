// Programs whose profiles are known beforehand.
// Usage: workload story | workload deadlock | workload steady PERCENT
namespace Workload;

static class Program
{
    static void Main(string[] args)
    {
        if (args[0] == "story")
            Story.Tell();
        else if (args[0] == "deadlock")
            Story.KeepOthersWaiting();
        else
            Steady.Run(int.Parse(args[1]));
    }
}
