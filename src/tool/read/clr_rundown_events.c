/* The events of Microsoft-Windows-DotNETRuntimeRundown, up to .NET 10. */
#include "tool/read/clr_layouts.h"
#include "tool/read/known_events.h"

const struct tp_known_event tp_clr_rundown_events[] = {
    {10, "GC/SettingsRundown",
     "u64 HardLimit LOHThreshold PhysicalMemoryConfig Gen0MinBudgetConfig Gen0MaxBudgetConfig u32 "
     "HighMemPercentConfig BitSettings " INSTANCE},
    {141, "Method/DCStart", METHOD METHOD_TAIL},
    {142, "Method/DCStop", METHOD METHOD_TAIL},
    {143, "Method/DCStartVerbose", METHOD METHOD_NAMES METHOD_TAIL},
    {144, "Method/DCStopVerbose", METHOD METHOD_NAMES METHOD_TAIL},
    {145, "Method/DCStartComplete", INSTANCE_V1},
    {146, "Method/DCStopComplete", INSTANCE_V1},
    {147, "Method/DCStartInit", INSTANCE_V1},
    {148, "Method/DCStopInit", INSTANCE_V1},
    {149, "Method/ILToNativeMapDCStart", IL_MAP},
    {150, "Method/ILToNativeMapDCStop", IL_MAP},
    {151, "Loader/DomainModuleDCStart", DOMAIN_MODULE},
    {152, "Loader/DomainModuleDCStop", DOMAIN_MODULE},
    {153, "Loader/ModuleDCStart", MODULE},
    {154, "Loader/ModuleDCStop", MODULE},
    {155, "Loader/AssemblyDCStart", ASSEMBLY},
    {156, "Loader/AssemblyDCStop", ASSEMBLY},
    {157, "Loader/AppDomainDCStart", APP_DOMAIN},
    {158, "Loader/AppDomainDCStop", APP_DOMAIN},
    {159, "Loader/ThreadDCStop", THREAD},
    {160, "Loader/ModuleRangeDCStart", MODULE_RANGE},
    {161, "Loader/ModuleRangeDCStop", MODULE_RANGE},
    {187, "Runtime/Start", RUNTIME},
    {188, "CodeSymbolsRundown/Start", CODE_SYMBOLS},
    {280, "TieredCompilationRundown/SettingsDCStart", INSTANCE "u32 Flags"},
    {300, "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", INSTANCE "str Name i64 Timestamp"},
    {0},
};
