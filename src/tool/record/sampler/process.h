/* What the sampler knows of one process, and how a sample of it becomes an event. */
#pragma once

#include "tool/record/sampler/cpu_waits.h"
#include "tool/record/sampler/perf_records.h"
#include "tool/record/sampler/runtime_frames.h"
#include "tool/record/sampler/unwind/inference.h"
#include "tool/record/sampler/unwind_rules.h"

/* What is read once for all processes, also those of several samplers. */
typedef struct tp_sampled_files {
    size_t users;
    int64_t made_ns;
    tp_native_symbols symbols;
    tp_kernel_symbols kernel;
    tp_unwind_files unwind;
    tp_runtime_files runtimes;
} tp_sampled_files;

/* Takes a share of `other`, which may be NULL, or makes new ones. */
tp_sampled_files *tp_sampled_files_acquire(tp_sampled_files *other);
void tp_sampled_files_release(tp_sampled_files *files);

typedef struct tp_sampled_thread {
    uint32_t inner_id; /* 0 until its first sample */
    uint64_t origin;   /* + 1; likewise */
    bool name_written;
    bool sends_events;
    char name[TP_THREAD_NAME_BYTES];
    int64_t throttled_at_ns; /* or 0 */
    tp_known_stack known_stack;
} tp_sampled_thread;

typedef enum tp_process_state {
    TP_PROCESS_UNSAMPLED,
    TP_PROCESS_RECORDING,
    TP_PROCESS_IGNORED
} tp_process_state;

typedef struct tp_sampled_process {
    uint32_t pid;
    tp_process_state state;
    bool exited;
    bool is_watched;
    int64_t throttled_ns;   /* not yet counted as lost samples */
    tp_map threads;         /* by id */
    tp_map event_addresses; /* in the stacks of the runtime's events, which need names too */
    tp_map entry_calls;
    uint64_t runtime_memory_inode;
    tp_sampled_files *files;
    tp_own_stream stream;
    tp_cpu_waits cpu_waits;
    uint64_t stacks_at_drain; /* of the stream, to tell whether the process is idle */
    tp_address_space space;
    tp_unwind_rules rules;
    tp_runtime_frames labeller;
} tp_sampled_process;

/* `from_start`: it is watched from before its runtime started. */
tp_sampled_process *tp_sampled_process_new(tp_sampled_files *files, uint32_t pid, bool from_start);
void tp_sampled_process_free(tp_sampled_process *process);

void tp_sampled_process_map(tp_sampled_process *process, const tp_mapping *mapping, bool is_code);
/* Forgets its code and its threads. Whichever called exec goes on under the process's id. */
void tp_sampled_process_exec(tp_sampled_process *process);
/* From /proc. */
void tp_sampled_process_read_mappings(tp_sampled_process *process);

/* False if the sample has no stack, and so is left out. */
bool tp_sampled_process_write_sample(tp_sampled_process *process, tp_sampled_thread *thread,
                                     tp_cursor fields);
/* See tp_managed_names_write. */
void tp_sampled_process_write_names(tp_sampled_process *process, int64_t heard_until_ns);

tp_sampled_thread *tp_sampled_thread_need(tp_sampled_process *process, uint32_t id);
/* The thread of a record, with its name written; NULL if the record is a duplicate. */
tp_sampled_thread *tp_sampled_thread_of(tp_sampled_process *process, const tp_perf_record *record);
void tp_sampled_thread_name(tp_sampled_process *process, uint32_t id, const char *name);
/* False if it was not known. */
bool tp_sampled_thread_remove(tp_sampled_process *process, uint32_t id);
/* Or gone. */
bool tp_sampled_thread_is_exiting(uint32_t pid, uint32_t id);
