#include "tool/record/profiles.h"

#include "common/clr_events.h"

#define SQL_COMMAND_FIELDS                                                         \
    "Command.Connection.ServerVersion;Command.CommandTimeout;Command.CommandType;" \
    "Command.Connection.ConnectionString;Command.Connection.Database;"             \
    "Command.Connection.DataSource;Command.Connection.PacketSize\r\n"
#define SQL_CLIENT "SqlClientDiagnosticListener/System.Data.SqlClient."
#define ENTITY_FRAMEWORK \
    "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command."

const tp_collect_profile tp_collect_profiles[] = {
    {"default", "CPU samples, source lines, garbage collections, exceptions and lock contention",
     TP_RUNTIME_PROVIDER ":0xC001:4", TP_SAMPLING_AUTO},
    {"dotnet-common", "collections, loading, JIT, exceptions and threading, at low cost",
     TP_RUNTIME_PROVIDER ":0x100003801D:4", TP_SAMPLING_NONE},
    {"dotnet-sampled-thread-time", "the runtime's samples of every thread, running or not",
     TP_SAMPLE_PROVIDER ":0xF00000000000:4", TP_SAMPLING_NONE},
    {"cpu-sampling", "CPU samples alone", "", TP_SAMPLING_AUTO},
    {"thread-time", "the runtime's samples of every thread, with each thread's CPU time", "",
     TP_SAMPLING_RUNTIME},
    {"gc-verbose", "collections, and a sample of allocations with their stacks",
     TP_RUNTIME_PROVIDER ":0x8003:5", TP_SAMPLING_NONE},
    {"gc-collect", "collections alone, at very low cost",
     TP_RUNTIME_PROVIDER ":0x1:4," TP_PRIVATE_PROVIDER ":0x1:4", TP_SAMPLING_NONE},
    {"database", "ADO.NET and Entity Framework commands",
     "System.Threading.Tasks.TplEventSource:0x80:4,"
     "Microsoft-Diagnostics-DiagnosticSource:0x3:5:FilterAndPayloadSpecs=\"" SQL_CLIENT
     "WriteCommandBefore@Activity1Start:-Command;Command.CommandText;ConnectionId;"
     "Operation;" SQL_COMMAND_FIELDS SQL_CLIENT
     "WriteCommandAfter@Activity1Stop:\r\n" ENTITY_FRAMEWORK
     "CommandExecuting@Activity2Start:-Command.CommandText;Command;ConnectionId;IsAsync;"
     "Command.Connection.ClientConnectionId;" SQL_COMMAND_FIELDS ENTITY_FRAMEWORK
     "CommandExecuted@Activity2Stop:\"",
     TP_SAMPLING_NONE},
    {"pgo", "the methods that run, their types and the JIT's counts, for `mibc create`",
     TP_RUNTIME_PROVIDER ":0x16000080018:5", TP_SAMPLING_NONE},
    {0},
};

const tp_clr_keyword tp_clr_keywords[] = {
    {"gc", 0x1},
    {"gchandle", 0x2},
    {"fusion", 0x4},
    {"assemblyloader", 0x4},
    {"loader", 0x8},
    {"jit", 0x10},
    {"ngen", 0x20},
    {"startenumeration", 0x40},
    {"endenumeration", 0x80},
    {"security", 0x400},
    {"appdomainresourcemanagement", 0x800},
    {"jittracing", 0x1000},
    {"interop", 0x2000},
    {"contention", 0x4000},
    {"exception", 0x8000},
    {"threading", 0x10000},
    {"jittedmethodiltonativemap", 0x20000},
    {"overrideandsuppressngenevents", 0x40000},
    {"type", 0x80000},
    {"gcheapdump", 0x100000},
    {"gcsampledobjectallocationhigh", 0x200000},
    {"gcheapsurvivalandmovement", 0x400000},
    {"gcheapcollect", 0x800000},
    {"managedheapcollect", 0x800000},
    {"managedheadcollect", 0x800000}, /* as dotnet-trace spells it */
    {"gcheapandtypenames", 0x1000000},
    {"gcsampledobjectallocationlow", 0x2000000},
    {"perftrack", 0x20000000},
    {"stack", 0x40000000},
    {"threadtransfer", 0x80000000},
    {"debugger", 0x100000000},
    {"monitoring", 0x200000000},
    {"codesymbols", 0x400000000},
    {"eventsource", 0x800000000},
    {"compilation", 0x1000000000},
    {"compilationdiagnostic", 0x2000000000},
    {"methoddiagnostic", 0x4000000000},
    {"typediagnostic", 0x8000000000},
    {"jitinstrumentationdata", 0x10000000000},
    {"profiler", 0x20000000000},
    {"waithandle", 0x40000000000},
    {"allocationsampling", 0x80000000000},
    {0},
};
