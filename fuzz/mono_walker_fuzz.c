/* The input is a page's linear memory, which also changes while it is walked. */
#include "tool/record/page/mono_walker.h"

enum {
    WALKS = 3,
    CHANGES = 4
};

/* The start of the input. */
typedef struct fuzzed_header {
    uint32_t stack_top;
    uint32_t known_method;
    uint16_t calls[2][2]; /* opcode and length; the first is direct */
    struct {
        uint16_t read; /* the number of the read before which a byte changes */
        uint16_t address;
    } changes[CHANGES];
} fuzzed_header;

typedef struct fuzzed_memory {
    fuzzed_header header;
    uint8_t *bytes;
    size_t size;
    uint32_t reads;
} fuzzed_memory;

static bool read_memory(void *self, uint32_t address, void *into, size_t size)
{
    fuzzed_memory *memory = self;
    memory->reads++;
    for (size_t i = 0; i < CHANGES; i++)
        if (memory->header.changes[i].read == memory->reads)
            memory->bytes[memory->header.changes[i].address % memory->size] += sizeof(uint32_t);
    if (address > memory->size || size > memory->size - address)
        return false;
    memcpy(into, memory->bytes + address, size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzzed_memory memory = {.size = size};
    if (size < sizeof memory.header)
        return 0;
    memcpy(&memory.header, data, sizeof memory.header);
    memory.bytes = memcpy(tp_alloc(size, 1), data, size);
    const fuzzed_header *header = &memory.header;
    tp_mono_facts facts = {.memory_bytes = (uint32_t)size,
                           .stack_top = header->stack_top,
                           .known_method = header->known_method,
                           .calls = {{header->calls[0][0], header->calls[0][1], true},
                                     {header->calls[1][0], header->calls[1][1], false}},
                           .call_count = 2};
    tp_mono_walker *walker = tp_mono_walker_new((tp_mono_memory){read_memory, &memory}, &facts);
    for (int walk = 0; walker && walk < WALKS; walk++) {
        tp_mono_stack stack = tp_mono_walk(walker);
        bool has_frames = stack.state == TP_MONO_RUNNING || stack.state == TP_MONO_PREPARING;
        if (has_frames != (stack.depth > 0) || stack.depth > TP_MONO_MAX_DEPTH)
            abort();
        for (uint32_t i = 0; i < stack.depth; i++)
            if (strlen(stack.methods[i]->name) > size)
                abort();
    }
    tp_mono_walker_free(walker);
    free(memory.bytes);
    return 0;
}
