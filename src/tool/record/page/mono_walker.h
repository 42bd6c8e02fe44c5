/* Walks the frames of Mono's interpreter in the linear memory of a .NET WebAssembly runtime, while
 * that runs. The memory may hold anything, and may change between any two reads. */
#pragma once

#include "tool/base/memory.h"

enum {
    TP_MONO_MAX_CALLS = 32,
    TP_MONO_MAX_DEPTH = 1024,
};

typedef struct tp_mono_memory {
    bool (*read)(void *self, uint32_t address, void *into, size_t size);
    void *self;
} tp_mono_memory;

/* An instruction that runs another interpreted method. */
typedef struct tp_mono_call {
    uint16_t opcode;
    uint16_t length; /* in 16-bit words */
    bool is_direct;
} tp_mono_call;

/* What the runtime itself has said, through its exports. */
typedef struct tp_mono_facts {
    uint32_t memory_bytes;
    uint32_t stack_top;    /* of the C stack, while nothing runs */
    uint32_t known_method; /* the MonoMethod of System.Object.ToString */
    tp_mono_call calls[TP_MONO_MAX_CALLS];
    size_t call_count;
} tp_mono_facts;

/* It never changes, and lasts as long as the walker. */
typedef struct tp_mono_method {
    const char *assembly;
    const char *type;
    const char *name;
} tp_mono_method;

typedef enum tp_mono_state {
    TP_MONO_IDLE, /* no C# is on the stack */
    TP_MONO_RUNNING,
    TP_MONO_PREPARING,  /* the innermost method is being translated for the interpreter */
    TP_MONO_UNREADABLE, /* C# runs, but its frames do not check out */
    TP_MONO_GONE,
} tp_mono_state;

typedef struct tp_mono_stack {
    tp_mono_state state;
    uint32_t depth;
    /* Outermost first. They last as long as the walker, and equal stacks are equal pointers. */
    const tp_mono_method *const *methods;
} tp_mono_stack;

typedef struct tp_mono_walker tp_mono_walker;

/* NULL unless the memory is laid out as the walker expects: it must read the known method's name
 * rightly, and find exactly one interpreter. */
tp_mono_walker *tp_mono_walker_new(tp_mono_memory memory, const tp_mono_facts *facts);
void tp_mono_walker_free(tp_mono_walker *walker);

tp_mono_stack tp_mono_walk(tp_mono_walker *walker);
