/* What tracepipe's samplers, in the tool and in the library, add to a trace.
 *
 * A sample is the sample provider's event, with its stack leaf first: the leaf is the sampled
 * address and the rest are return addresses. After the u32 kind it may carry a u64 weight in
 * nanoseconds, which replaces the period. The stock tools weigh a sample by the time to the
 * thread's next one, so a thread that stops running gets an EXTERNAL sample with no stack: an idle
 * marker, which counts as nothing here.
 *
 * Native functions are named as managed ones are, by the rundown provider's method and module
 * events, written at any time while the code is mapped. The events below carry the rest. They
 * describe their own fields; strings are NUL-terminated UTF-16. Fields may only be appended. */
#pragma once

#define TP_OWN_PROVIDER "Tracepipe"

enum {
    /* Before the first sample. u32 Clock (tp_own_clock), u64 PeriodNs, u32 MaxFrames (a stack this
     * deep was cut; 0 if stacks carry TP_OWN_FRAME_* instead), str Sampler ("os", "signal" or
     * "hooks"). Without it the samples are the runtime's. */
    TP_OWN_SAMPLER_INFO = 1,
    /* u64 Thread, str Name. */
    TP_OWN_THREAD_NAME = 2,
    /* u64 Thread, u64 CpuNs: the thread's total so far. Written at intervals beside the runtime's
     * samples, and may be left out while it does not change, except just before it does. */
    TP_OWN_THREAD_CPU_TIME = 3,
    /* An executable mapping. u64 ModuleId (as in its method events), u64 Start, u64 Size,
     * u64 LoadBias (address minus ELF virtual address), u32 Kind (tp_own_module_kind), str Path,
     * str BuildId (hexadecimal, or empty). It replaces whatever was mapped there before. */
    TP_OWN_NATIVE_MODULE = 4,
    /* u64 Count: samples that were taken but dropped. */
    TP_OWN_SAMPLES_LOST = 5,
    /* Lines of registered code. u64 Start (of its method), str File, then an array of u32 Offsets
     * and an array of u32 Lines, each with a u16 count. Long tables take several events. */
    TP_OWN_LINE_TABLE = 6,
    /* u64 Thread, u32 State (tp_own_thread_state): what the thread does from now on. */
    TP_OWN_CONTEXT_SWITCH = 7,
    /* u64 IntervalNs, u64 CpuNs, u64 WaitNs: for how long the process's threads ran in the interval
     * that ends here, and for how long they were ready but had no processor. */
    TP_OWN_CPU_WAIT = 30,
    /* The first and the last instant that a chunk of `watch` covers. They have no fields. */
    TP_OWN_CHUNK_BEGINS = 31,
    TP_OWN_CHUNK_ENDS = 32,
    /* u64 Keywords, u32 Level: what the user asked of the runtime's provider; zeros for nothing. */
    TP_OWN_RUNTIME_KEYWORDS = 33,
    /* The process exited here, or the OS sampler stopped. It has no fields. */
    TP_OWN_SAMPLING_ENDS = 34,
    /* str Key, str Text: a caveat that the recorder knows, for every report to print. */
    TP_OWN_NOTE = 40,
};

/* The thread of our events: on a real one, `dotnet-trace report` would take each for a sample. */
#define TP_OWN_NO_THREAD 0xFFFFFFFFU

/* Frames that say what is wrong with a stack. No code lies at these addresses, and method events
 * name them. All but MISSING come last, as the outermost frame. */
#define TP_OWN_FRAME_CUT 0x7FFFFFFFFFFF0008ULL       /* it was too deep */
#define TP_OWN_FRAME_BROKEN 0x7FFFFFFFFFFF0018ULL    /* the walk failed here */
#define TP_OWN_FRAME_MISSING 0x7FFFFFFFFFFF0028ULL   /* in place of a caller that is unknown */
#define TP_OWN_FRAME_INFERRED 0x7FFFFFFFFFFF0038ULL  /* its outer frames are another sample's */
#define TP_OWN_FRAME_UNCHECKED 0x7FFFFFFFFFFF0048ULL /* it passed code without unwind data */
#define TP_CUT_STACK_NAME "[cut stack]"

typedef enum tp_own_thread_state {
    TP_OWN_THREAD_RUNNING = 0,
    TP_OWN_THREAD_BLOCKED = 1,
    TP_OWN_THREAD_PREEMPTED = 2,
} tp_own_thread_state;

/* The kinds of a sample that a filter took out of a trace. It keeps its place, without a stack,
 * since the one before it weighs the time up to it, and it has a part in its thread's CPU time. */
enum {
    TP_SAMPLE_LEFT_OUT = 0x100,
    TP_SAMPLE_LEFT_OUT_BLOCKED = 0x101,
};

typedef enum tp_own_clock {
    TP_OWN_CLOCK_CPU = 1,
    TP_OWN_CLOCK_WALL = 2
} tp_own_clock;

typedef enum tp_own_module_kind {
    TP_OWN_MODULE_ELF = 1,
    TP_OWN_MODULE_KERNEL = 2,
    /* Holds managed code, so a frame without a name there counts as an unnamed managed frame. */
    TP_OWN_MODULE_MANAGED = 3,
    /* Of a web page, whose addresses each stand for a whole function. */
    TP_OWN_MODULE_PAGE_SCRIPT = 4, /* JavaScript or WebAssembly */
    TP_OWN_MODULE_PAGE_ASSEMBLY = 5,
} tp_own_module_kind;
