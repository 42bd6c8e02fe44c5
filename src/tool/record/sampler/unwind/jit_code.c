/* The word before a method points at its header (RealCodeHeader in the runtime's codeman.h), which
 * ends in the method's function table. So the search goes back until a word does that. */
#include "tool/record/sampler/unwind/jit_code.h"

#include "tool/base/memory.h"

enum {
    METHOD_ALIGNMENT = 16,
    MAX_METHOD_BYTES = 1 << 20,
    MAX_FUNCLETS = 1024,
    SEARCH_BYTES = 2048,
    /* The runtime's heaps are closer than this, and few words of code look as if they were. */
    HEAP_DISTANCE_BITS = 43,
};

typedef struct {
    uint64_t debug_info;
    uint64_t exception_info;
    uint64_t gc_info;
    uint64_t method;
    uint32_t row_count;
    tp_function_row rows[1 + MAX_FUNCLETS];
} code_header;

static bool rows_are_of_one_method(const code_header *header)
{
    uint32_t end = header->rows[0].start;
    for (const tp_function_row *row = header->rows; row < header->rows + header->row_count; row++) {
        if (row->start < end || row->end <= row->start || row->unwind_info < row->end ||
            row->unwind_info - header->rows[0].start > 2 * MAX_METHOD_BYTES)
            return false;
        end = row->end;
    }
    return true;
}

static bool may_point_at_header(uint64_t word, uint64_t code)
{
    uint64_t distance = word > code ? word - code : code - word;
    return distance >> HEAP_DISTANCE_BITS == 0 && word % sizeof(uint32_t) == 0;
}

static bool read_header(tp_byte_source memory, uint64_t address, code_header *header)
{
    const size_t short_bytes = offsetof(code_header, rows) + sizeof(tp_function_row);
    if (memory.read(memory.self, address, header, short_bytes) != short_bytes ||
        header->row_count == 0 || header->row_count > TP_COUNT_OF(header->rows))
        return false;
    size_t more_bytes = (header->row_count - 1) * sizeof(tp_function_row);
    return (more_bytes == 0 || memory.read(memory.self, address + short_bytes, header->rows + 1,
                                           more_bytes) == more_bytes) &&
           rows_are_of_one_method(header);
}

tp_unwind_rule tp_jit_rule_at(tp_byte_source memory, uint64_t heap_start, uint64_t address,
                              bool is_leaf)
{
    uint64_t end = address - address % METHOD_ALIGNMENT;
    while (end > heap_start && address - end < MAX_METHOD_BYTES) {
        uint64_t words[SEARCH_BYTES / TP_WORD_BYTES];
        size_t size = (size_t)TP_MIN(end - heap_start, (uint64_t)sizeof words);
        if (memory.read(memory.self, end - size, words, size) != size)
            return (tp_unwind_rule){.kind = TP_RULE_UNKNOWN};
        for (size_t at = size; at >= METHOD_ALIGNMENT; at -= METHOD_ALIGNMENT) {
            code_header header;
            uint64_t word = words[at / TP_WORD_BYTES - 1];
            if (!may_point_at_header(word, address) || !read_header(memory, word, &header))
                continue;
            tp_function_table table = {.code = memory,
                                       .base = end - size + at - header.rows[0].start,
                                       .rows = header.rows,
                                       .count = header.row_count,
                                       .is_one_method = true};
            return tp_x64_managed_rule(&table, address, is_leaf);
        }
        end -= size;
    }
    return (tp_unwind_rule){.kind = TP_RULE_STUB};
}
