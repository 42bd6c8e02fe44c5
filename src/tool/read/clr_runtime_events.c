/* The events of Microsoft-Windows-DotNETRuntime, up to .NET 10. */
#include "tool/read/clr_layouts.h"
#include "tool/read/known_events.h"

const struct tp_known_event tp_clr_runtime_events[] = {
    {1, "GC/Start", "u32 Count Depth Reason Type " INSTANCE "v2 u64 ClientSequenceNumber"},
    {2, "GC/Stop", "u32 Count Depth " INSTANCE},
    {3, "GC/RestartEEStop", INSTANCE_V1},
    {4, "GC/HeapStats",
     "u64 GenerationSize0 TotalPromotedSize0 GenerationSize1 TotalPromotedSize1 GenerationSize2 "
     "TotalPromotedSize2 GenerationSize3 TotalPromotedSize3 FinalizationPromotedSize "
     "FinalizationPromotedCount u32 PinnedObjectCount SinkBlockCount GCHandleCount " INSTANCE_V1
     "v2 u64 GenerationSize4 TotalPromotedSize4"},
    {5, "GC/CreateSegment", "u64 Address Size u32 Type " INSTANCE_V1},
    {6, "GC/FreeSegment", "u64 Address " INSTANCE_V1},
    {7, "GC/RestartEEStart", INSTANCE_V1},
    {8, "GC/SuspendEEStop", INSTANCE_V1},
    {9, "GC/SuspendEEStart", "u32 Reason Count " INSTANCE},
    {10, "GC/AllocationTick",
     "u32 AllocationAmount AllocationKind " INSTANCE_V1
     "v2 u64 AllocationAmount64 ptr TypeID str TypeName u32 HeapIndex v3 ptr Address v4 u64 "
     "ObjectSize"},
    {11, "GC/CreateConcurrentThread", INSTANCE_V1},
    {12, "GC/TerminateConcurrentThread", INSTANCE_V1},
    {13, "GC/FinalizersStop", "u32 Count " INSTANCE_V1},
    {14, "GC/FinalizersStart", INSTANCE_V1},
    {15, "Type/BulkType",
     "u32 Count " INSTANCE
     "{ u64 TypeID ModuleID u32 TypeNameID Flags u8 CorElementType str Name u32 TypeParameterCount "
     "u64 TypeParameters[TypeParameterCount] } Values[Count]"},
    {16, "GC/BulkRootEdge",
     BULK "{ ptr RootedNodeAddress u8 GCRootKind u32 GCRootFlag ptr GCRootID } Values[Count]"},
    {17, "GC/BulkRootConditionalWeakTableElementEdge",
     BULK "{ ptr GCKeyNodeID GCValueNodeID GCRootID } Values[Count]"},
    {18, "GC/BulkNode", BULK "{ ptr Address u64 Size TypeID EdgeCount } Values[Count]"},
    {19, "GC/BulkEdge", BULK "{ ptr Value u32 ReferencingFieldID } Values[Count]"},
    {20, "GC/SampledObjectAllocation", SAMPLED_OBJECT},
    {21, "GC/BulkSurvivingObjectRanges", BULK "{ ptr RangeBase u64 RangeLength } Values[Count]"},
    {22, "GC/BulkMovedObjectRanges",
     BULK "{ ptr OldRangeBase NewRangeBase u64 RangeLength } Values[Count]"},
    {23, "GC/GenerationRange",
     "u8 Generation ptr RangeStart u64 RangeUsedLength RangeReservedLength " INSTANCE},
    {25, "GC/MarkStackRoots", "u32 HeapNum " INSTANCE},
    {26, "GC/MarkFinalizeQueueRoots", "u32 HeapNum " INSTANCE},
    {27, "GC/MarkHandles", "u32 HeapNum " INSTANCE},
    {28, "GC/MarkCards", "u32 HeapNum " INSTANCE},
    {29, "GC/FinalizeObject", "ptr TypeID ObjectID " INSTANCE},
    {30, "GC/SetGCHandle", SET_HANDLE},
    {31, "GC/DestoryGCHandle", "ptr HandleID " INSTANCE},
    {32, "GC/SampledObjectAllocation", SAMPLED_OBJECT},
    {33, "GC/PinObjectAtGCTime", "ptr HandleID ObjectID u64 ObjectSize str TypeName " INSTANCE},
    {35, "GC/Triggered", "u32 Reason " INSTANCE},
    {36, "GC/BulkRootCCW",
     "u32 Count " INSTANCE
     "{ u64 GCRootID ObjectID TypeID IUnknown u32 RefCount PeggedRefCount Flags } Values[Count]"},
    {37, "GC/BulkRCW",
     "u32 Count " INSTANCE
     "{ u64 ObjectID TypeID IUnknown VTable u32 RefCount Flags } Values[Count]"},
    {38, "GC/BulkRootStaticVar",
     "u32 Count u64 AppDomainID " INSTANCE
     "{ u64 GCRootID ObjectID TypeID u32 Flags str FieldName } Values[Count]"},
    {39, "GC/DynamicTraceEvent", "str Name u32 DataSize u8 Data[DataSize] " INSTANCE},
    {44, "IOThreadCreation/Start", IO_THREADS},
    {45, "IOThreadCreation/Stop", IO_THREADS},
    {46, "IOThreadRetirement/Start", IO_THREADS},
    {47, "IOThreadRetirement/Stop", IO_THREADS},
    {50, "ThreadPoolWorkerThread/Start", WORKERS},
    {51, "ThreadPoolWorkerThread/Stop", WORKERS},
    {52, "ThreadPoolWorkerThreadRetirement/Start", WORKERS},
    {53, "ThreadPoolWorkerThreadRetirement/Stop", WORKERS},
    {54, "ThreadPoolWorkerThreadAdjustment/Sample", "f64 Throughput " INSTANCE},
    {55, "ThreadPoolWorkerThreadAdjustment/Adjustment",
     "f64 AverageThroughput u32 NewWorkerThreadCount Reason " INSTANCE},
    {56, "ThreadPoolWorkerThreadAdjustment/Stats",
     "f64 Duration Throughput ThreadWave ThroughputWave ThroughputErrorEstimate "
     "AverageThroughputErrorEstimate ThroughputRatio Confidence NewControlSetting u16 "
     "NewThreadWaveMagnitude ClrInstanceID"},
    {57, "ThreadPoolWorkerThread/Wait", WORKERS},
    {58, "YieldProcessorMeasurement", INSTANCE "f64 NsPerYield EstablishedNsPerYield"},
    {59, "ThreadPoolMinMaxThreads",
     "u16 MinWorkerThreads MaxWorkerThreads MinIOCompletionThreads MaxIOCompletionThreads "
     "ClrInstanceID"},
    {60, "ThreadPoolWorkingThreadCount/Start", "u32 Count " INSTANCE},
    {61, "ThreadPool/Enqueue", "ptr WorkID " INSTANCE},
    {62, "ThreadPool/Dequeue", "ptr WorkID " INSTANCE},
    {63, "ThreadPool/IOEnqueue", "ptr NativeOverlapped Overlapped bool MultiDequeues " INSTANCE},
    {64, "ThreadPool/IODequeue", "ptr NativeOverlapped Overlapped " INSTANCE},
    {65, "ThreadPool/IOPack", "ptr NativeOverlapped Overlapped " INSTANCE},
    {70, "Thread/Creating", "ptr ID " INSTANCE},
    {71, "Thread/Running", "ptr ID " INSTANCE},
    {72, "Method/MethodDetails",
     "u64 MethodID TypeID u32 MethodToken TypeParameterCount u64 LoaderModuleID "
     "TypeParameters[TypeParameterCount]"},
    {73, "TypeLoad/Start", "u32 TypeLoadStartID " INSTANCE},
    {74, "TypeLoad/Stop",
     "u32 TypeLoadStartID u16 ClrInstanceID LoadLevel u64 TypeID str TypeName"},
    {80, "Exception/Start",
     "v1 str ExceptionType ExceptionMessage ptr ExceptionEIP u32 ExceptionHRESULT u16 "
     "ExceptionFlags ClrInstanceID"},
    {81, "Contention/Start",
     "v1 u8 ContentionFlags " INSTANCE "v2 ptr LockID AssociatedObjectID u64 LockOwnerThreadID"},
    {83, "AppDomainResourceManagement/MemAllocated", "u64 AppDomainID Allocated " INSTANCE},
    {84, "AppDomainResourceManagement/MemSurvived",
     "u64 AppDomainID Survived ProcessSurvived " INSTANCE},
    {85, "AppDomainResourceManagement/ThreadCreated", THREAD},
    {86, "AppDomainResourceManagement/ThreadTerminated",
     "u64 ManagedThreadID AppDomainID " INSTANCE},
    {87, "AppDomainResourceManagement/DomainEnter", "u64 ManagedThreadID AppDomainID " INSTANCE},
    {88, "ILStub/StubGenerated",
     INSTANCE
     "u64 ModuleID StubMethodID u32 StubFlags ManagedInteropMethodToken str "
     "ManagedInteropMethodNamespace ManagedInteropMethodName ManagedInteropMethodSignature "
     "NativeMethodSignature StubMethodSignature StubMethodILCode"},
    {89, "ILStub/StubCacheHit",
     INSTANCE
     "u64 ModuleID StubMethodID u32 ManagedInteropMethodToken str ManagedInteropMethodNamespace "
     "ManagedInteropMethodName ManagedInteropMethodSignature"},
    {90, "Contention/LockCreated", "ptr LockID AssociatedObjectID " INSTANCE},
    {91, "Contention/Stop", "u8 ContentionFlags " INSTANCE "v1 f64 DurationNs"},
    {141, "Method/Load", METHOD METHOD_TAIL},
    {142, "Method/Unload", METHOD METHOD_TAIL},
    {143, "Method/LoadVerbose", METHOD METHOD_NAMES METHOD_TAIL},
    {144, "Method/UnloadVerbose", METHOD METHOD_NAMES METHOD_TAIL},
    {145, "Method/JittingStarted",
     "u64 MethodID ModuleID u32 MethodToken MethodILSize " METHOD_NAMES INSTANCE_V1},
    {146, "Method/MemoryAllocatedForJitCode",
     "u64 MethodID ModuleID JitHotCodeRequestSize JitRODataRequestSize AllocatedSizeForJitCode u32 "
     "JitAllocFlag " INSTANCE},
    {151, "Loader/DomainModuleLoad", DOMAIN_MODULE},
    {152, "Loader/ModuleLoad", MODULE},
    {153, "Loader/ModuleUnload", MODULE},
    {154, "Loader/AssemblyLoad", ASSEMBLY},
    {155, "Loader/AssemblyUnload", ASSEMBLY},
    {156, "Loader/AppDomainLoad", APP_DOMAIN},
    {157, "Loader/AppDomainUnload", APP_DOMAIN},
    {158, "Loader/ModuleRangeLoad", MODULE_RANGE},
    {159, "Method/R2RGetEntryPoint", "u64 MethodID " METHOD_NAMES "u64 EntryPoint " INSTANCE},
    {160, "Method/R2RGetEntryPointStart", "u64 MethodID " INSTANCE},
    {185, "Method/InliningSucceeded", INLINING INSTANCE},
    {186, "Method/InliningFailedAnsi", INLINING "bool FailAlways ansi FailReason " INSTANCE},
    {187, "Runtime/Start", RUNTIME},
    {188, "Method/TailCallSucceeded", TAIL_CALL "u32 TailCallType " INSTANCE},
    {189, "Method/TailCallFailed", TAIL_CALL "ansi FailReason " INSTANCE},
    {190, "Method/ILToNativeMap", IL_MAP},
    {191, "Method/TailCallFailed", TAIL_CALL "str FailReason " INSTANCE},
    {192, "Method/InliningFailed", INLINING "bool FailAlways str FailReason " INSTANCE},
    {200, "GC/IncreaseMemoryPressure", "u64 BytesAllocated " INSTANCE},
    {201, "GC/DecreaseMemoryPressure", "u64 BytesFreed " INSTANCE},
    {202, "GC/MarkWithType", "u32 HeapNum " INSTANCE "u32 Type u64 Bytes"},
    {203, "GC/Join", "u32 Heap JoinTime JoinType " INSTANCE "u32 JoinID"},
    {204, "GC/PerHeapHistory",
     INSTANCE
     "ptr FreeListAllocated FreeListRejected EndOfSegAllocated CondemnedAllocated PinnedAllocated "
     "PinnedAllocatedAdvance u32 RunningFreeListEfficiency CondemnReasons0 CondemnReasons1 "
     "CompactMechanisms ExpandMechanisms HeapIndex ptr ExtraGen0Commit u32 Count { ptr SizeBefore "
     "FreeListBefore FreeObjBefore SizeAfter FreeListAfter FreeObjAfter In PinnedSurv "
     "NonePinnedSurv NewAllocation } Values[Count]"},
    {205, "GC/GlobalHeapHistory",
     "u64 FinalYoungestDesired i32 NumHeaps u32 CondemnedGeneration Gen0ReductionCount Reason "
     "GlobalMechanisms " INSTANCE "u32 PauseMode MemoryPressure v3 u32 CondemnReasons0 "
     "CondemnReasons1 v4 u32 Count Values[Count]"},
    {206, "GC/GenAwareBegin", "u32 Count " INSTANCE},
    {207, "GC/GenAwareEnd", "u32 Count " INSTANCE},
    /* These two send the collector's structs as they lie in memory, with padding that the manifest
     * leaves out. */
    {208, "GC/LOHCompact",
     "u16 ClrInstanceID Count { u32 TimePlan TimeCompact TimeRelocate ptrgap Gap ptr TotalRefs "
     "ZeroRefs } Values[Count]"},
    {209, "GC/FitBucketInfo",
     "u16 ClrInstanceID BucketKind u64 TotalSize u16 Count { u16 Index gap16 Gap u32 Count ptr "
     "Size } Values[Count]"},
    {240, "DebugIPCEvent/Start", ""},
    {241, "DebugIPCEvent/Stop", ""},
    {242, "DebugExceptionProcessing/Start", ""},
    {243, "DebugExceptionProcessing/Stop", ""},
    {250, "ExceptionCatch/Start", HANDLER},
    {251, "ExceptionCatch/Stop", ""},
    {252, "ExceptionFinally/Start", HANDLER},
    {253, "ExceptionFinally/Stop", ""},
    {254, "ExceptionFilter/Start", HANDLER},
    {255, "ExceptionFilter/Stop", ""},
    {256, "Exception/Stop", ""},
    {260, "CodeSymbols/Start", CODE_SYMBOLS},
    {270, "EventSourceEvent", "i32 EventID str EventName EventSourceName Payload"},
    {280, "TieredCompilation/Settings", INSTANCE "u32 Flags"},
    {281, "TieredCompilation/Pause", INSTANCE},
    {282, "TieredCompilation/Resume", INSTANCE "u32 NewMethodCount"},
    {283, "TieredCompilation/BackgroundJitStart", INSTANCE "u32 PendingMethodCount"},
    {284, "TieredCompilation/BackgroundJitStop",
     INSTANCE "u32 PendingMethodCount JittedMethodCount"},
    {290, "AssemblyLoader/Start", ASSEMBLY_REQUEST},
    {291, "AssemblyLoader/Stop",
     ASSEMBLY_REQUEST "bool Success str ResultAssemblyName ResultAssemblyPath bool Cached"},
    {292, "AssemblyLoader/ResolutionAttempted",
     INSTANCE "str AssemblyName u16 Stage str AssemblyLoadContext u16 Result str "
              "ResultAssemblyName ResultAssemblyPath ErrorMessage"},
    {293, "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked",
     INSTANCE
     "str AssemblyName HandlerName AssemblyLoadContext ResultAssemblyName ResultAssemblyPath"},
    {294, "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked",
     INSTANCE "str AssemblyName HandlerName ResultAssemblyName ResultAssemblyPath"},
    {295, "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked",
     INSTANCE "str AssemblyName bool IsTrackedLoad str RequestingAssemblyPath "
              "ComputedRequestedAssemblyPath"},
    {296, "AssemblyLoader/KnownPathProbed", INSTANCE "str FilePath u16 Source i32 Result"},
    {297, "JitInstrumentationData/InstrumentationData",
     INSTANCE "u32 MethodFlags DataSize u64 MethodID u8 Data[DataSize]"},
    {298, "JitInstrumentationDataVerbose/InstrumentationData",
     INSTANCE "u32 MethodFlags DataSize u64 MethodID ModuleID u32 MethodToken " METHOD_NAMES
              "u8 Data[DataSize]"},
    {299, "Profiler/Message", INSTANCE "str Message"},
    {300, "ExecutionCheckpoint/ExecutionCheckpoint", INSTANCE "str Name i64 Timestamp"},
    {301, "WaitHandleWait/Start", "u8 WaitSource ptr AssociatedObjectID " INSTANCE},
    {302, "WaitHandleWait/Stop", INSTANCE},
    {303, "AllocationSampling",
     "u32 AllocationKind " INSTANCE
     "ptr TypeID str TypeName ptr Address u64 ObjectSize SampledByteOffset"},
    {0},
};
