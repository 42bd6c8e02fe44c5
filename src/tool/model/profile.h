/* Weighted, named stacks: the shape of CPU samples, allocations, exceptions and waits alike.
 * Tables refer to each other by index. Strings are interned, never NULL, and owned by the profile.
 */
#pragma once

#include "tool/base/intern.h"
#include "tool/model/filter.h"
#include "tool/model/labels.h"

typedef enum tp_function_kind {
    TP_FUNCTION_MANAGED,
    TP_FUNCTION_NATIVE,
    TP_FUNCTION_KERNEL,
} tp_function_kind;

/* All tiers and overloads of a method are one function. */
typedef struct tp_function {
    const char *name;   /* namespace, type and method; "[unknown]" or "[MODULE]" if unnamed */
    const char *module; /* without folder or .dll */
    /* What the runtime or the linker calls it, where `name` is the author's: one name a line. */
    const char *symbols;
    tp_function_kind kind;
    bool unnamed;
    bool mine; /* in the user's own code */
} tp_function;

typedef struct tp_frame {
    uint32_t function;
    uint32_t line;         /* 0 if unknown */
    uint32_t last_line;    /* 0, unless the code could belong to any line up to this one */
    const char *file;      /* "" if unknown */
    const char *arguments; /* "(int32,class System.String)", or "" */
    bool inlined;          /* into its parent */
} tp_frame;

/* A node of the call tree. A parent precedes its children. */
typedef struct tp_stack_node {
    uint32_t parent;
    uint32_t frame;
} tp_stack_node;

/* The root of the call tree, which has no frame. No sample rests on it: an event without a stack
 * gets the function "[no stack]". */
enum {
    TP_ROOT_STACK = 0
};

typedef struct tp_thread {
    uint64_t id;
    uint32_t pid;
    const char *name; /* "" if unknown */
    uint32_t process; /* an index in the query's processes */
} tp_thread;

/* As a slice of time: keep every event as a sample of its own. Memory then grows with the trace. */
enum {
    TP_EVERY_EVENT = 1
};

/* One or more events that agree in all but time and weight. */
typedef struct tp_sample {
    uint32_t stack;
    uint32_t thread;
    tp_label_set labels; /* in the profile's table */
    tp_state state;
    int64_t time_ns; /* of the first */
    uint64_t count;
    double weight; /* in all, in the profile's unit */
} tp_sample;

typedef enum tp_unit {
    TP_UNIT_NANOSECONDS,
    TP_UNIT_BYTES,
    TP_UNIT_COUNT
} tp_unit;

/* How running was told from waiting. */
typedef enum tp_state_basis {
    TP_STATES_NONE,      /* not samples of time */
    TP_STATES_SAMPLED,   /* a CPU sampler: only running threads were sampled */
    TP_STATES_MEASURED,  /* the runtime's sampler, with each thread's CPU time */
    TP_STATES_ESTIMATED, /* the runtime's sampler alone: known blocking calls count as waiting */
} tp_state_basis;

/* .NET in the browser samples by counting calls, not by a timer, so its profiles have the unit
 * TP_UNIT_COUNT: shares of the time spent running, but no seconds. */
#define TP_BROWSER_SAMPLER "browser"
/* libtracepipe in the browser. A page has no CPU clock, so the time that passes while hooked code
 * is on the stack stands in for one. */
#define TP_HOOKS_SAMPLER "hooks"

/* A profile's type in pprof. Pyroscope and Grafana know a profile by these words. */
typedef struct tp_pprof_type {
    const char *count;  /* the name of the number of events */
    const char *weight; /* the name of their weight */
    const char *period; /* with `period_unit`; NULL if they are the weight's */
    const char *period_unit;
} tp_pprof_type;

/* What it means if a profile is empty. */
typedef enum tp_coverage {
    TP_COVERAGE_UNKNOWN, /* the trace does not say what was asked for */
    TP_NOT_RECORDED,
    TP_NO_RUNTIME,     /* no .NET runtime answered */
    TP_RUNTIME_CANNOT, /* this kind of runtime has no such events */
    TP_RECORDED,       /* so none happened */
} tp_coverage;

/* The key of the note on a trace that the first release recorded. */
#define TP_FRAME_POINTERS_NOTE "frame_pointers"

typedef struct tp_profile {
    tp_unit unit;
    bool cpu_clock; /* weights are CPU time, not wall time */
    tp_state_basis state_basis;
    const char *sampler; /* "runtime", TP_BROWSER_SAMPLER, one of own_events.h, or "" */
    int64_t period_ns;
    const char *basis; /* a constant word for how weights were estimated, or NULL */
    tp_coverage coverage;

    TP_VEC(tp_function) functions;
    TP_VEC(tp_frame) frames;
    TP_VEC(tp_stack_node) stacks;
    TP_VEC(tp_thread) threads;
    TP_VEC(tp_sample) samples; /* with times kept, each thread's are in time order */
    tp_intern_table strings;
    tp_label_table labels;

    uint64_t count; /* of events in `samples` */
    double weight;
    double other_state_weight; /* left out only by the state filter */
    double managed_frames;     /* in all samples together */
    double named_share;        /* of the managed frames; of all frames if none is managed */
    bool has_managed;
    uint64_t cut_count;        /* events whose stack lost its outer frames */
    uint32_t max_frames;       /* the depth at which that happens */
    uint64_t broken_count;     /* events that lost callers for another reason than depth */
    uint64_t inferred_count;   /* events whose outer frames were taken from another sample */
    uint64_t unchecked_count;  /* events whose stack passes through code without unwind data */
    uint64_t gapped_count;     /* events whose stack lacks the caller of a loop that was replaced */
    uint64_t lost_count;       /* samples that the sampler dropped */
    uint64_t overflow_count;   /* events filed under "[too many stacks]" */
    uint64_t unfinished_count; /* waits that had not ended when the recording did */
    tp_notes notes;            /* what these counts do not say; see query/trust.h */

    tp_intern_table function_ids;
    tp_intern_table frame_ids;
    tp_map stack_ids;
} tp_profile;

tp_profile *tp_profile_new(tp_unit unit);
void tp_profile_free(tp_profile *profile);

/* Each returns the index of an equal entry, added if it is new. Strings are copied. */
uint32_t tp_profile_add_function(tp_profile *profile, tp_function function);
uint32_t tp_profile_add_frame(tp_profile *profile, tp_frame frame);
uint32_t tp_profile_add_stack(tp_profile *profile, uint32_t parent, uint32_t frame);

/* Whether `fits` holds for the function's name, or for one of its symbols. */
bool tp_function_fits(const tp_function *function, const char *typed,
                      bool (*fits)(const char *name, const char *typed));

static inline const tp_frame *tp_profile_frame(const tp_profile *profile, uint32_t stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

static inline const tp_function *tp_profile_function(const tp_profile *profile, uint32_t stack)
{
    return &profile->functions.items[tp_profile_frame(profile, stack)->function];
}

/* "" if the sample has no such label. */
static inline const char *tp_profile_label(const tp_profile *profile, const tp_sample *sample,
                                           const char *key)
{
    const char *value = tp_labels_get(&profile->labels, sample->labels, key);
    return value ? value : "";
}

/* Whether elapsed time stands in for the CPU clock. */
bool tp_profile_is_elapsed(const tp_profile *profile);

/* For people: "CPU time", "wall time" or "elapsed time in hooked code". */
const char *tp_profile_time_name(const tp_profile *profile);

/* For scripts: "cpu" or "wall". */
static inline const char *tp_profile_clock(const tp_profile *profile)
{
    return profile->cpu_clock ? "cpu" : "wall";
}
