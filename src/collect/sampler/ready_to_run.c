#include "collect/sampler/ready_to_run.h"

/* A row of the exception table: the start, on x86-64 the end, and the unwind data. The assembly is
 * for the machine that we run on. */
#ifdef __x86_64__
enum {
    ROW_HAS_END = true,
    ROW_BYTES = 12,
    METHOD_ALIGNMENT = 16,
};
#else
enum {
    ROW_HAS_END = false,
    ROW_BYTES = 8,
    METHOD_ALIGNMENT = 4,
};
#endif

static uint32_t row_word(const tp_assembly *assembly, size_t row, size_t word)
{
    tp_cursor bytes = tp_cursor_slice(assembly->runtime_functions,
                                      row * ROW_BYTES + word * sizeof(uint32_t), sizeof(uint32_t));
    return tp_cursor_u32(&bytes);
}

static uint64_t row_offset(const tp_assembly *assembly, size_t row)
{
    tp_cursor code = tp_assembly_at(assembly, row_word(assembly, row, 0));
    return code.failed ? UINT64_MAX : (uint64_t)(code.at - assembly->image.at);
}

tp_ready_to_run_part tp_ready_to_run_find(const tp_assembly *assembly, uint64_t offset,
                                          tp_file_range *range)
{
    size_t rows = tp_cursor_left(&assembly->runtime_functions) / ROW_BYTES;
    if (rows == 0)
        return TP_READY_TO_RUN_UNKNOWN;
    size_t next = 0;
    for (size_t high = rows; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (row_offset(assembly, middle) <= offset)
            next = middle + 1;
        else
            high = middle;
    }
    if (next == 0)
        return TP_READY_TO_RUN_STUB;
    if (!ROW_HAS_END && next == rows)
        return TP_READY_TO_RUN_UNKNOWN;
    uint32_t start = row_word(assembly, next - 1, 0);
    uint32_t end = ROW_HAS_END ? row_word(assembly, next - 1, 1) : row_word(assembly, next, 0);
    range->start = row_offset(assembly, next - 1);
    range->end = range->start + (end - start);
    if (offset >= range->end)
        return TP_READY_TO_RUN_STUB;
    /* Methods are aligned and handlers are not. One that happens to be passes for a function. */
    return start % METHOD_ALIGNMENT ? TP_READY_TO_RUN_HANDLER : TP_READY_TO_RUN_FUNCTION;
}
