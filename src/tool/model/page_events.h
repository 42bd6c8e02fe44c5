/* The events of TP_OWN_PROVIDER that a recording of a web page adds. See common/own_events.h. */
#pragma once

/* In SamplerInfo: V8's profiler, perhaps joined with our reading of C# stacks. It gives the wall
 * time during which a page is not idle. */
#define TP_PAGE_SAMPLER "page"

enum {
    /* Once for each load of a .NET page. u64 DownloadBytes, then a u64 of nanoseconds for each
     * tp_startup_phase. Together they last from the request for the page to the event. */
    TP_OWN_PAGE_STARTUP = 41,
};

typedef enum tp_startup_phase {
    TP_STARTUP_DOWNLOAD,
    TP_STARTUP_COMPILE,
    TP_STARTUP_ASSEMBLIES,
    TP_STARTUP_RUNTIME,
    TP_STARTUP_FIRST_RENDER,
    TP_STARTUP_PHASES
} tp_startup_phase;

/* The keys of notes. */
#define TP_NOTE_NO_MANAGED_STACKS "no_managed_stacks"
#define TP_NOTE_NO_WASM_NAMES "no_wasm_names"
#define TP_NOTE_DEBUG_BUILD "debug_build"
#define TP_NOTE_NO_SCRIPT_PROFILE "no_script_profile"
