#include "tool/record/sampler/ready_to_run.h"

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

static tp_cursor exception_table(const tp_assembly *assembly)
{
    enum {
        PE_HEADER_POINTER = 0x3C,
        EXCEPTION_DIRECTORY = 160, /* from the PE header of a 64-bit image */
    };
    tp_cursor pointer = tp_cursor_slice(assembly->image, PE_HEADER_POINTER, sizeof(uint32_t));
    tp_cursor directory = assembly->image;
    tp_cursor_skip(&directory, (uint64_t)tp_cursor_u32(&pointer) + EXCEPTION_DIRECTORY);
    tp_cursor table = tp_assembly_at(assembly, tp_cursor_u32(&directory));
    return tp_cursor_split(&table, tp_cursor_u32(&directory));
}

static uint32_t row_word(tp_cursor table, size_t row, size_t word)
{
    tp_cursor bytes =
        tp_cursor_slice(table, row * ROW_BYTES + word * sizeof(uint32_t), sizeof(uint32_t));
    return tp_cursor_u32(&bytes);
}

static uint64_t row_offset(const tp_assembly *assembly, tp_cursor table, size_t row)
{
    tp_cursor code = tp_assembly_at(assembly, row_word(table, row, 0));
    return code.failed ? UINT64_MAX : (uint64_t)(code.at - assembly->image.at);
}

tp_ready_to_run_part tp_ready_to_run_find(const tp_assembly *assembly, uint64_t offset,
                                          tp_file_range *range)
{
    tp_cursor table = exception_table(assembly);
    size_t rows = tp_cursor_left(&table) / ROW_BYTES;
    if (rows == 0)
        return TP_READY_TO_RUN_UNKNOWN;
    size_t next = 0;
    for (size_t high = rows; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (row_offset(assembly, table, middle) <= offset)
            next = middle + 1;
        else
            high = middle;
    }
    if (next == 0)
        return TP_READY_TO_RUN_STUB;
    if (!ROW_HAS_END && next == rows)
        return TP_READY_TO_RUN_UNKNOWN;
    uint32_t start = row_word(table, next - 1, 0);
    uint32_t end = ROW_HAS_END ? row_word(table, next - 1, 1) : row_word(table, next, 0);
    range->row = (uint32_t)(next - 1);
    range->start = row_offset(assembly, table, next - 1);
    range->end = range->start + (end - start);
    if (offset >= range->end)
        return TP_READY_TO_RUN_STUB;
    /* Methods are aligned and handlers are not. One that happens to be passes for a function. */
    return start % METHOD_ALIGNMENT ? TP_READY_TO_RUN_HANDLER : TP_READY_TO_RUN_FUNCTION;
}
