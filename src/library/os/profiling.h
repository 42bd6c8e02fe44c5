/* The rest of the seam: sampling threads, naming native code, and describing code to perf. */
#pragma once

#include "library/os/os.h"

/* The sampler. Only the service calls these, and without the lock if they report. */

typedef struct tp_sample_sink {
    /* On the sampled thread, perhaps in a signal handler. `cpu_ns` is what the sample stands for.
     */
    void (*running)(uint64_t cpu_ns, const uint64_t *frames, size_t count);
    /* A thread that is not running: with its stack for a snapshot, else with none. */
    void (*waiting)(uint64_t thread, const uint64_t *frames, size_t count);
    void (*named)(uint64_t thread, const char *name);
} tp_sample_sink;

/* How the trace describes the sampler: "signal" or "hooks", and its nominal period. */
const char *tp_os_sampler_name(void);
uint64_t tp_os_sampler_period_ns(void);

/* `signal_number` 0 is the default. */
int tp_os_sampler_start(const tp_sample_sink *sink, int signal_number);
void tp_os_sampler_stop(void);
/* Returns when to be called again. */
uint64_t tp_os_sampler_poll(uint64_t now_ns);
/* Asks for the name and one stack of every thread, running or not. */
void tp_os_sampler_snapshot(void);
bool tp_os_sampler_snapshot_done(void);
/* Reports each running thread as waiting, which closes its last sample. */
void tp_os_sampler_rest(void);
/* In the child of a fork. */
void tp_os_sampler_forget(void);

/* Native code. These need the lock; results last until the next refresh or release. */

typedef struct tp_native_module {
    uint64_t id; /* from 1, and not reused before a release */
    uint64_t start;
    uint64_t size;
    uint64_t load_bias;
    const char *path;
    const char *build_id; /* hexadecimal, or empty */
} tp_native_module;

typedef struct tp_loaded_function {
    uint64_t start;
    uint64_t size;
    const char *name; /* until the next lookup */
} tp_loaded_function;

/* Takes note of loaded and unloaded modules. The result changes whenever they do. */
uint64_t tp_os_modules_refresh(void);
void tp_os_modules_release(void);
const tp_native_module *tp_os_find_module(uint64_t address);
bool tp_os_find_function(const tp_native_module *module, uint64_t address,
                         tp_loaded_function *function);

/* Creates a file that other users cannot have planted. With `mapping`, also maps it as code, which
 * is how perf learns of a jitdump. Returns a channel. */
int tp_os_create_perf_file(const char *path, void **mapping);
/* From any thread. False unless all of it was written. */
bool tp_os_append_to_perf_file(int channel, const void *bytes, size_t size);
void tp_os_unmap_perf_file(void *mapping);
