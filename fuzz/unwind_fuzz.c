/* The input is at once a file, a process's memory and a stack. */
#include "tool/record/sampler/runtime_work/functions.h"
#include "tool/record/sampler/unwind/jit_code.h"
#include "tool/record/sampler/unwind/pe_code.h"
#include "tool/record/sampler/unwind/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Only the low bits of an address count, so that pointers often lead somewhere. */
static size_t read_input(void *self, uint64_t address, void *out, size_t size)
{
    tp_cursor bytes = *(const tp_cursor *)self;
    tp_cursor_skip(&bytes, (uint16_t)address);
    size = TP_MIN(size, tp_cursor_left(&bytes));
    tp_cursor_copy(&bytes, out, size);
    return size;
}

static tp_unwind_rule find_rule(void *self, uint64_t address, bool is_leaf)
{
    tp_pe_code *image = self;
    address = (uint16_t)address;
    if (address % 3 == 0)
        return tp_pe_rule_at(image, address, is_leaf);
    return address % 3 == 1 ? tp_jit_rule_at(image->file, 0, address, is_leaf)
                            : tp_arm64_managed_rule(image->file, address, is_leaf);
}

static void read_as_runtime(tp_cursor input)
{
    tp_elf elf;
    if (!tp_elf_open(&elf, input.at, tp_cursor_left(&input)))
        return;
    tp_runtime_functions functions = {.code = {&input, read_input}};
    tp_runtime_tables_read(&functions.tables, &elf);
    for (size_t i = 0; i < TP_MIN(functions.tables.starts.count, (size_t)16); i++)
        (void)tp_runtime_function_find(&functions, functions.tables.starts.items[i], true);
    tp_runtime_functions_free(&functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_cursor input = tp_cursor_over(data, size);
    read_as_runtime(input);

    tp_pe_code image;
    tp_pe_code_open(&image, (tp_byte_source){&input, read_input}, size / 2);
    tp_user_sample sample = {.machine = size % 2 ? TP_MACHINE_ARM64 : TP_MACHINE_X64,
                             .stack = input};
    sample.registers[sample.machine.pc] = size / 2;
    static tp_walk walk;
    tp_walk_stack(&sample, (tp_rule_source){&image, find_rule}, &walk);
    if (walk.depth == 0 || walk.copied_depth > walk.depth)
        abort();
    tp_pe_code_free(&image);
    return 0;
}
