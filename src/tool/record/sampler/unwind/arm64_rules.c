#include "tool/record/sampler/unwind/managed_rules.h"

enum {
    /* More than the longest prologue before its frame pointer is set. */
    LOOK_AHEAD = 32,
};

/* An instruction is of a kind if its bits under the mask have the value. */
typedef struct {
    uint32_t mask;
    uint32_t value;
} instruction_kind;

static const instruction_kind sets_frame_pointer = {0xFF8003FF, 0x910003FD}; /* add x29, sp, #n */
static const instruction_kind loads_frame = {0xFE407FFF, 0xA8407BFD};       /* ldp x29, x30, [sp] */
static const instruction_kind returns = {0xFFFFFC1F, 0xD65F0000};           /* ret */
static const instruction_kind jumps_to_register = {0xFFFFFC1F, 0xD61F0000}; /* br */
static const instruction_kind calls_register = {0xFFFFFC1F, 0xD63F0000};    /* blr */
static const instruction_kind jumps_or_calls = {0x7C000000, 0x14000000};    /* b, bl */
static const instruction_kind adds_registers = {0xFF200000, 0x8B000000};    /* add x, x, x */
static const instruction_kind breaks = {0xFFE0001F, 0xD4200000};            /* brk */

static bool is(uint32_t instruction, instruction_kind kind)
{
    return (instruction & kind.mask) == kind.value;
}

/* Whether the frame pointer is still the caller's, or is so again, as in a prologue, at the end of
 * an epilogue and in a stub. `code` begins one instruction early. */
static bool lacks_frame(tp_cursor code)
{
    for (uint32_t previous = tp_cursor_u32(&code); tp_cursor_left(&code) > 0;) {
        uint32_t next = tp_cursor_u32(&code);
        if (is(next, sets_frame_pointer) || is(next, returns))
            return true;
        if (is(next, jumps_to_register))
            return !is(previous, adds_registers); /* as a switch does */
        if (is(next, loads_frame) || is(next, calls_register) || is(next, jumps_or_calls) ||
            is(next, breaks))
            return false;
        previous = next;
    }
    return false;
}

tp_unwind_rule tp_arm64_managed_rule(tp_byte_source code, uint64_t address, bool is_leaf)
{
    if (!is_leaf)
        return tp_frame_pointer_rule(TP_MACHINE_ARM64);
    uint32_t instructions[1 + LOOK_AHEAD] = {0};
    (void)code.read(code.self, address - sizeof *instructions, instructions, sizeof *instructions);
    size_t size =
        code.read(code.self, address, instructions + 1, LOOK_AHEAD * sizeof *instructions);
    if (size == 0)
        return (tp_unwind_rule){.kind = TP_RULE_UNKNOWN};
    if (!lacks_frame(tp_cursor_over(instructions, sizeof *instructions + size)))
        return tp_frame_pointer_rule(TP_MACHINE_ARM64);
    return (tp_unwind_rule){.kind = TP_RULE_STEP,
                            .flags = TP_RULE_LOSES_SP,
                            .cfa_base = TP_ARM64_SP,
                            .return_address = {TP_SAVED_IN_REGISTER, TP_ARM64_LR, 0}};
}
