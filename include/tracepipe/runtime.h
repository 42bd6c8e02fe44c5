/*
 * For language runtimes: name generated or interpreted code, supply its stacks, and announce
 * collections and type loads. Native code is named without any of this. The rules in tracepipe.h
 * apply.
 */
#pragma once

#include <tracepipe/api.h>

TP_BEGIN_API_

/* Code */

/* Registers a unit of code, such as a script or an assembly, and gives its id. */
TP_API int tp_module_register(const char *path, uint64_t *module);
/* Removes a module and its methods. */
TP_API int tp_module_unregister(uint64_t module);

/* Code from `offset` up to the next row's comes from `line`. */
typedef struct tp_source_line {
    uint32_t offset;
    uint32_t line;
} tp_source_line;

typedef struct tp_method_options {
    size_t size;
    const char *name;
    const char *scope; /* the namespace or type that holds it */
    /* Machine code, readable until unregistered; NULL for interpreted code. */
    const void *code;
    size_t code_bytes; /* for interpreted code, how many offsets it has */
    const char *file;
    const tp_source_line *lines; /* in order of offset */
    size_t line_count;
    uint64_t module; /* from tp_module_register() */
} tp_method_options;

/*
 * Names a range of code, and gives its first address. Interpreted code is given a range of its own
 * that holds no memory. A frame in the method is that address plus an offset; as with return
 * addresses, every frame but the innermost lies one past the offset that it stands for.
 * Fails with -EEXIST if a method starts at `code`, or -ENOENT for an unknown module.
 */
TP_API int tp_method_register(const tp_method_options *options, uint64_t *address);
TP_API int tp_method_unregister(uint64_t address);

enum {
    TP_PERF_MAP = 1 << 0,    /* /tmp/perf-PID.map */
    TP_PERF_JITDUMP = 1 << 1 /* /tmp/jit-PID.dump, with code and lines, for `perf inject --jit` */
};

/*
 * Chooses the files that describe registered machine code, past and future, to Linux perf; 0 closes
 * them. Fails with -ESRCH before tp_init(), or with the error of creating a file.
 */
TP_API int tp_perf_set_outputs(uint32_t outputs);

/* Stacks */

typedef struct tp_thread_options {
    size_t size;
    /*
     * Fills `frames`, innermost first, and returns their count; 0 means the native stack. Runs on
     * this thread for each event with a stack and, unless `request_sample` is set, in the sampler's
     * signal handler, where it must be async-signal-safe. It must not call the library.
     */
    size_t (*walk_stack)(void *context, uint64_t *frames, size_t capacity);
    /*
     * For a stack that can be read only at safe points. Runs on this thread in the sampler's signal
     * handler, in place of a sample, and arranges for tp_sample_write() at the next safe point.
     */
    void (*request_sample)(void *context);
    void *context;
} tp_thread_options;

/* Sets how the calling thread's stack is read. NULL restores the native stack. */
TP_API int tp_thread_configure(const tp_thread_options *options);

/* Writes a CPU sample of the calling thread, innermost frame first. Takes no lock. */
TP_API void tp_sample_write(const uint64_t *frames, size_t frame_count);

/* Announcements, written as the events of .NET. Each pair is called by one thread. */

enum {
    TP_GC_ALLOCATION = 0,
    TP_GC_INDUCED = 1,
    TP_GC_LOW_MEMORY = 2
};

/* A collection that pauses the program. `generation` is 0 to 2, `reason` is TP_GC_... */
TP_API void tp_gc_begin(uint32_t generation, uint32_t reason);
/* `heap_bytes` is the size of the heap afterwards. */
TP_API void tp_gc_end(uint64_t heap_bytes);

/* Returns the value to pass to tp_type_load_end(). */
TP_API uint32_t tp_type_load_begin(void);
TP_API void tp_type_load_end(uint32_t load, const char *name, uint64_t type_id);

TP_END_API_
