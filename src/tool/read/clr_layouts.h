/* Runs of fields that several of the runtime's events share, in the notation of known_events.h. */
#pragma once

#define METHOD "u64 MethodID ModuleID MethodStartAddress u32 MethodSize MethodToken MethodFlags "
#define METHOD_NAMES "str MethodNamespace MethodName MethodSignature "
#define METHOD_TAIL "v1 u16 ClrInstanceID v2 u64 ReJITID "
#define MODULE                                                                                    \
    "u64 ModuleID AssemblyID u32 ModuleFlags Reserved1 str ModuleILPath ModuleNativePath v1 u16 " \
    "ClrInstanceID v2 guid ManagedPdbSignature u32 ManagedPdbAge str ManagedPdbBuildPath guid "   \
    "NativePdbSignature u32 NativePdbAge str NativePdbBuildPath v3 str NativeBuildID "
#define DOMAIN_MODULE                                                                 \
    "u64 ModuleID AssemblyID AppDomainID u32 ModuleFlags Reserved1 str ModuleILPath " \
    "ModuleNativePath v1 u16 ClrInstanceID "
#define MODULE_RANGE "u16 ClrInstanceID u64 ModuleID u32 RangeBegin RangeSize u8 RangeType "
#define ASSEMBLY                                                                                 \
    "u64 AssemblyID AppDomainID BindingID u32 AssemblyFlags str FullyQualifiedAssemblyName u16 " \
    "ClrInstanceID "
#define APP_DOMAIN                                                                    \
    "u64 AppDomainID u32 AppDomainFlags str AppDomainName v1 u32 AppDomainIndex u16 " \
    "ClrInstanceID "
#define IL_MAP                                                                                     \
    "u64 MethodID ReJITID u8 MethodExtent u16 CountOfMapEntries u32 ILOffsets[CountOfMapEntries] " \
    "NativeOffsets[CountOfMapEntries] u16 ClrInstanceID v1 u64 ILVersionID "
#define THREAD \
    "u64 ManagedThreadID AppDomainID u32 Flags ManagedThreadIndex OSThreadID u16 ClrInstanceID "
#define RUNTIME                                                                                    \
    "u16 ClrInstanceID Sku BclMajorVersion BclMinorVersion BclBuildNumber BclQfeNumber "           \
    "VMMajorVersion VMMinorVersion VMBuildNumber VMQfeNumber u32 StartupFlags u8 StartupMode str " \
    "CommandLine guid ComObjectGuid str RuntimeDllPath "
#define CODE_SYMBOLS                                                                      \
    "u64 ModuleId u16 TotalChunks ChunkNumber u32 ChunkLength u8 Chunk[ChunkLength] u16 " \
    "ClrInstanceID "
#define SET_HANDLE "ptr HandleID ObjectID u32 Kind Generation u64 AppDomainID u16 ClrInstanceID "
#define INLINING                                                                                 \
    "str MethodBeingCompiledNamespace MethodBeingCompiledName MethodBeingCompiledNameSignature " \
    "InlinerNamespace InlinerName InlinerNameSignature InlineeNamespace InlineeName "            \
    "InlineeNameSignature "
#define TAIL_CALL                                                                                \
    "str MethodBeingCompiledNamespace MethodBeingCompiledName MethodBeingCompiledNameSignature " \
    "CallerNamespace CallerName CallerNameSignature CalleeNamespace CalleeName "                 \
    "CalleeNameSignature bool TailPrefix "
#define ASSEMBLY_REQUEST                                                                      \
    "u16 ClrInstanceID str AssemblyName AssemblyPath RequestingAssembly AssemblyLoadContext " \
    "RequestingAssemblyLoadContext "
#define BULK "u32 Index Count u16 ClrInstanceID "
#define WORKERS "u32 ActiveWorkerThreadCount RetiredWorkerThreadCount u16 ClrInstanceID "
#define IO_THREADS "u32 IOThreadCount RetiredIOThreads v1 u16 ClrInstanceID "
#define HANDLER "u64 EntryEIP MethodID str MethodName u16 ClrInstanceID "
#define SAMPLED_OBJECT                                                                \
    "ptr Address TypeID u32 ObjectCountForTypeSample u64 TotalSizeForTypeSample u16 " \
    "ClrInstanceID "
#define INSTANCE_V1 "v1 u16 ClrInstanceID "
#define INSTANCE "u16 ClrInstanceID "
