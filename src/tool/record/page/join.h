/* Makes one thread's samples from two samplers that keep their own time.
 *
 * To V8 all of C# is one function, the interpreter. So our samples count while C# is on the stack,
 * and V8's while the interpreter is not, and neither biases the other. */
#pragma once

#include "tool/read/v8_profile.h"
#include "tool/record/page/mono_aot_names.h"
#include "tool/record/page/mono_sampler.h"
#include "tool/record/page/runtime_symbols.h"

/* V8's address for agent.js. */
#define TP_AGENT_URL "tracepipe-agent.js"

typedef struct tp_join {
    tp_page_trace *trace;
    uint32_t thread;
    int64_t written_ns; /* the end of what has been written */
    tp_runtime_symbols symbols;
    tp_mono_aot_names compiled;
    tp_mono_samples managed; /* not yet written, after the last one that has been */
    tp_map method_frames;
} tp_join;

/* Writes the samples of both up to the end of `profile`. */
void tp_join_write(tp_join *join, tp_v8_profile *profile);

/* Whether most of the C# stacks that wait did not check out, as with a layout that has changed. */
bool tp_join_is_mostly_unreadable(const tp_join *join);

/* Forgets the C# samples, before their sampler is freed. */
void tp_join_drop_managed(tp_join *join);
