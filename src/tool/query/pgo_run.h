/* Which methods ran in one trace, with their types and the JIT's counts, by the runtime's ids. */
#pragma once

#include "tool/model/profile.h"

typedef struct tp_type_ids {
    uint32_t count;
    const uint64_t *ids;
} tp_type_ids;

typedef struct tp_run_type {
    uint64_t module_id;
    uint32_t token;
    uint8_t element;       /* a tp_element; trust it only for arrays and pointers */
    uint8_t rank;          /* of an array */
    tp_type_ids arguments; /* or the element of an array or pointer */
} tp_run_type;

typedef struct tp_run_method {
    uint32_t pid;
    uint32_t token;     /* no row, for code that was made at run time */
    uint64_t module_id; /* 0 if unknown */
    uint64_t type_id;   /* 0 without a MethodDetails event */
    tp_type_ids arguments;
    bool is_generic; /* it or its type; only told of a method without details */

    bool ran;             /* or it is only mentioned */
    int64_t first_ns;     /* INT64_MIN if it first ran before the recording */
    const char *name;     /* as in its metadata; NULL if unknown */
    const char *fullname; /* "Namespace.Type.Name(int32)", as in a profile; or NULL */

    tp_buffer counts; /* for tp_pgo_from_event */
    uint32_t next_chunk;
    double weight; /* samples in its own code */
} tp_run_method;

/* Start from a zeroed one. Its sink needs the events in time order. */
typedef struct tp_pgo_run {
    TP_VEC(tp_run_method) methods; /* in order of first mention */
    tp_map calls;                  /* caller's index << 32 | callee's, to a number of samples */
    bool has_details;
    bool is_mono;
    const char *os; /* NULL if unknown */
    const char *architecture;

    tp_map method_indexes; /* plus 1 */
    tp_map types;
    tp_map emitted_modules;
    bool names_coreclr;
    tp_intern_table texts;
    tp_arena arena;
    tp_buffer scratch;
} tp_pgo_run;

tp_sink tp_pgo_run_sink(tp_pgo_run *run);
void tp_pgo_run_free(tp_pgo_run *run);

/* NULL if the trace does not describe it. */
const tp_run_type *tp_pgo_run_type(const tp_pgo_run *run, uint32_t pid, uint64_t id);
const tp_run_method *tp_pgo_run_method(const tp_pgo_run *run, uint32_t pid, uint64_t id);
/* Whether the program built the module in memory, so that no file holds it. */
bool tp_pgo_run_is_emitted(const tp_pgo_run *run, uint32_t pid, uint64_t module_id);

/* Sets the weights and calls from the trace's samples. Each counts for its innermost managed
 * method, and for the call to that. Instances of one generic method, which a profile does not tell
 * apart, share their weight evenly and get no calls. */
void tp_pgo_run_weigh(tp_pgo_run *run, const tp_profile *samples);
