/* What to tell the owner of a .NET WebAssembly app that cannot be traced as it was built. */
#pragma once

#define TP_ADVICE_INSTRUMENTATION \
    "      <WasmPerformanceInstrumentation>all</WasmPerformanceInstrumentation>\n"

#define TP_ADVICE_DIAGNOSTICS                                                                \
    "    <PropertyGroup>\n"                                                                  \
    "      <EnableDiagnostics>true</EnableDiagnostics>\n" TP_ADVICE_INSTRUMENTATION          \
    "      <EventSourceSupport>true</EventSourceSupport>\n"                                  \
    "      <MetricsSupport>true</MetricsSupport>\n"                                          \
    "    </PropertyGroup>\n"                                                                 \
    "Publishing then needs .NET 10 and `dotnet workload install wasm-tools`, or "            \
    "`tracepipe-publish-with-diagnostics PROJECT`. For a profile alone, `tracepipe collect " \
    "--page` needs none of this."

#define TP_ADVICE_NO_DIAGNOSTICS                                                         \
    "this .NET app was built without diagnostics. Add these to its project and publish " \
    "again:\n" TP_ADVICE_DIAGNOSTICS

#define TP_ADVICE_NO_INSTRUMENTATION                                                             \
    "this .NET app was built without sampling instrumentation, so it gives no CPU samples. Add " \
    "this to its project and publish again:\n"                                                   \
    "    <PropertyGroup>\n" TP_ADVICE_INSTRUMENTATION "    </PropertyGroup>"

#define TP_ADVICE_OTHER_PORT                                                                      \
    "this .NET app sets DOTNET_DiagnosticPorts to another address. Remove that setting, or give " \
    "its HOST:PORT to --listen."

#define TP_ADVICE_ISOLATION                                                                        \
    "If the page slows to a crawl, .NET's sampler has been misled by the browser's coarse clock. " \
    "Use --serve, or have your server send `Cross-Origin-Opener-Policy: same-origin` and "         \
    "`Cross-Origin-Embedder-Policy: require-corp`."
