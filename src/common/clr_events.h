/* Names and ids of the .NET events that carry samples and name code. Both products write them, so
 * that the stock tools can read our profiles. */
#pragma once

#define TP_RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define TP_RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"
#define TP_PRIVATE_PROVIDER "Microsoft-Windows-DotNETRuntimePrivate"
#define TP_SAMPLE_PROVIDER "Microsoft-DotNETCore-SampleProfiler"
#define TP_METRICS_PROVIDER "System.Diagnostics.Metrics"
#define TP_EVENTPIPE_PROVIDER "Microsoft-DotNETCore-EventPipe"

enum {
    TP_SAMPLE_EVENT = 0,       /* of the sample provider; its payload is a tp_sample_kind */
    TP_PROCESS_INFO_EVENT = 1, /* of the EventPipe provider: command line, OS, architecture */

    TP_RUNTIME_METHOD_LOAD = 143,
    TP_RUNTIME_METHOD_UNLOAD = 144,
    TP_RUNTIME_MODULE_LOAD = 152,
    TP_RUNTIME_MODULE_UNLOAD = 153,
    TP_RUNTIME_R2R_ENTRY = 159,

    TP_RUNDOWN_METHOD_AT_START = 143,
    TP_RUNDOWN_METHOD = 144,
    TP_RUNDOWN_ENDS = 146,
    TP_RUNDOWN_BEGINS = 148,
    TP_RUNDOWN_MODULE_AT_START = 153,
    TP_RUNDOWN_MODULE = 154,
};

typedef enum tp_sample_kind {
    TP_SAMPLE_EXTERNAL = 1,
    TP_SAMPLE_MANAGED = 2
} tp_sample_kind;

/* The flags of a method event. */
enum {
    TP_METHOD_DYNAMIC = 0x1,
    TP_METHOD_GENERIC = 0x2,
    TP_METHOD_SHARED_GENERIC = 0x4,
    TP_METHOD_JITTED = 0x8,
    TP_METHOD_HELPER = 0x10,
    TP_METHOD_TIER_SHIFT = 7,
    TP_METHOD_TIER_MASK = 0x7,
    TP_METHOD_TIER_OSR = 5, /* took over from a slower body in mid-loop */
};

/* The runtime drops the outermost frames of a deeper stack. */
enum {
    TP_RUNTIME_MAX_FRAMES = 100
};
