// The independent judge: reads traces with Microsoft's TraceEvent and prints what it saw as JSON.
// Each class in Judge.Commands with a `public static void Run(string[] args)` is a subcommand.
using System.Reflection;

var commands = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.Namespace == "Judge.Commands" && type.GetMethod("Run") != null)
    .ToDictionary(type => type.Name.ToLowerInvariant(), type => type.GetMethod("Run")!);

if (args.Length == 0 || !commands.TryGetValue(args[0], out var run))
{
    Console.Error.WriteLine($"usage: judge {string.Join('|', commands.Keys.Order())} ARGUMENT...");
    return 3;
}
run.CreateDelegate<Action<string[]>>()(args[1..]);
return 0;
