# shellcheck shell=sh
# The environment of every build, test and benchmark.

TRACEPIPE_CACHE=${TRACEPIPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracepipe}
PATH=$PATH:$TRACEPIPE_CACHE/dotnet-tools
if ! command -v dotnet >/dev/null && [ -x "$TRACEPIPE_CACHE/dotnet-sdk/lib/dotnet/dotnet" ]; then
    export DOTNET_ROOT="$TRACEPIPE_CACHE/dotnet-sdk/lib/dotnet"
    PATH=$PATH:$DOTNET_ROOT
fi
export TRACEPIPE_CACHE PATH

# No telemetry, no update checks, and no build servers that outlive the command.
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true
export DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_CLI_USE_MSBUILD_SERVER=0
export MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false NuGetAudit=false
# Left set, this would send libdw and perf to the network for symbols.
unset DEBUGINFOD_URLS
