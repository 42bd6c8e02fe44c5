using System.Diagnostics;
using Microsoft.AspNetCore.Components;
using Microsoft.AspNetCore.Components.Rendering;
using Microsoft.JSInterop;

namespace Phases;

/// <summary>Runs each phase a few times, prints what its own clock gave each, and calls `finished`.</summary>
public class App : ComponentBase
{
    [Inject] public IJSRuntime Js { get; set; } = null!;

    protected override void BuildRenderTree(RenderTreeBuilder builder) => builder.AddContent(0, "Working");

    protected override async Task OnAfterRenderAsync(bool firstRender)
    {
        var js = (IJSInProcessRuntime)Js;
        (string Name, Action Run)[] phases =
        [
            ("Loop", Work.Loop), ("Recursion", Work.Recursion), ("Json", Work.Json), ("Copy", Work.Copy),
            ("Script", () => Work.Script(js)),
        ];
        var totals = new double[phases.Length];
        int rounds = js.Invoke<int>("rounds");
        Work.Tenths = js.Invoke<int>("tenths");
        for (int round = 0; round < rounds; round++)
        {
            for (int i = 0; i < phases.Length; i++)
            {
                await js.InvokeVoidAsync("pause", totals);
                long start = Stopwatch.GetTimestamp();
                phases[i].Run();
                totals[i] += Stopwatch.GetElapsedTime(start).TotalMilliseconds;
            }
        }
        for (int i = 0; i < phases.Length; i++)
            Console.WriteLine($"phase {phases[i].Name} {(long)totals[i]} ms");
        Work.Litter();
        Console.WriteLine($"collections {GC.CollectionCount(0) + GC.CollectionCount(1)}");
        js.InvokeVoid("finished");
    }
}
