/* .NET describes prologues with the unwind codes of Windows, on Linux too. Epilogues have no codes:
 * they have a fixed form, and are known by their instructions. */
#include "tool/record/sampler/unwind/managed_rules.h"

enum {
    UNWIND_VERSION = 1,
    UNWIND_VERSION_MASK = 7,
    UNWIND_HEADER_BYTES = 4,
    MAX_UNWIND_BYTES = UNWIND_HEADER_BYTES + 2 * UINT8_MAX,
    FRAME_OFFSET_UNIT = 16,
    METHOD_ALIGNMENT = 16,
    RBP = 5, /* as instructions number it */
};

typedef enum {
    PUSH_REGISTER = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME_POINTER = 3,
    SAVE_REGISTER = 4,
    SAVE_REGISTER_FAR = 5,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR = 9,
    SET_FRAME_POINTER_LARGE = 11, /* .NET's own */
} unwind_operation;

enum {
    OP_REX = 0x40,
    OP_REX_MASK = 0xF0,
    OP_REX_W = 0x08,
    OP_REX_B = 0x41,
    OP_POP = 0x58,
    OP_POP_MASK = 0xF8,
    OP_RETURN = 0xC3,
    OP_CALL = 0xE8,
    OP_JUMP = 0xE9,
    OP_INDIRECT = 0xFF,
    MODRM_OPERATION_MASK = 0x38,
    MODRM_JUMP = 0x20,
    MODRM_JUMP_BY_RIP = 0x25,
    CALL_BYTES = 5,
    MAX_EPILOGUE_BYTES = 32,
};

static const tp_unwind_rule bare_frame = {
    .kind = TP_RULE_STEP,
    .cfa_base = TP_X64_SP,
    .cfa_offset = TP_WORD_BYTES,
    .return_address = {TP_SAVED_AT_CFA, 0, -TP_WORD_BYTES},
};

/* What undoing a prologue has found so far, in bytes above the base register. */
typedef struct {
    uint16_t base;
    int64_t size;
    bool saves_rbp;
    int64_t rbp_offset;
} prologue;

/* Reads the operands of a code, and returns what the prologue was before that step. */
static prologue undo(prologue state, uint8_t code, uint8_t frame_offset, tp_cursor *codes)
{
    uint8_t operand = code >> 4;
    unwind_operation operation = code & 0xF;
    switch (operation) {
    case PUSH_REGISTER:
        if (operand == RBP)
            state = (prologue){state.base, state.size, true, state.size};
        state.size += TP_WORD_BYTES;
        break;
    case ALLOCATE_LARGE:
        state.size +=
            operand ? tp_cursor_u32(codes) : tp_cursor_u16(codes) * (uint32_t)TP_WORD_BYTES;
        break;
    case ALLOCATE_SMALL:
        state.size += (int64_t)(operand + 1) * TP_WORD_BYTES;
        break;
    case SET_FRAME_POINTER:
    case SET_FRAME_POINTER_LARGE:
        state.base = TP_X64_FP;
        state.size =
            -(int64_t)(operation == SET_FRAME_POINTER ? frame_offset : tp_cursor_u32(codes)) *
            FRAME_OFFSET_UNIT;
        break;
    case SAVE_REGISTER: /* never rbp, which is pushed */
    case SAVE_VECTOR:
        tp_cursor_skip(codes, sizeof(uint16_t));
        break;
    case SAVE_REGISTER_FAR:
    case SAVE_VECTOR_FAR:
        tp_cursor_skip(codes, sizeof(uint32_t));
        break;
    default:
        tp_cursor_fail(codes);
    }
    return state;
}

static tp_unwind_rule rule_from_codes(tp_cursor info, uint64_t offset)
{
    bool is_known = (tp_cursor_u8(&info) & UNWIND_VERSION_MASK) == UNWIND_VERSION;
    tp_cursor_skip(&info, 1); /* the prologue's size */
    size_t slots = tp_cursor_u8(&info);
    uint8_t frame_offset = tp_cursor_u8(&info) >> 4;
    tp_cursor codes = tp_cursor_split(&info, slots * sizeof(uint16_t));

    tp_unwind_rule rule = bare_frame;
    prologue state = {.base = TP_X64_SP};
    while (tp_cursor_left(&codes) > 0) {
        uint8_t done_at = tp_cursor_u8(&codes);
        prologue before = undo(state, tp_cursor_u8(&codes), frame_offset, &codes);
        if (done_at <= offset)
            state = before;
        /* Steps that precede the first instruction describe an inherited frame. */
        if (done_at == 0)
            rule.flags |= TP_RULE_REPLACES_FRAME;
    }
    if (!is_known || info.failed || codes.failed || state.size < INT32_MIN / 2 ||
        state.size > INT32_MAX / 2)
        return (tp_unwind_rule){.kind = TP_RULE_UNKNOWN};
    rule.cfa_base = state.base;
    rule.cfa_offset += (int32_t)state.size;
    if (state.saves_rbp) {
        rule.frame_pointer =
            (tp_saved){TP_SAVED_AT_CFA, 0, (int32_t)(state.rbp_offset - rule.cfa_offset)};
        rule.flags |= TP_RULE_HAS_FRAME; /* the JIT has no other use for rbp */
    }
    return rule;
}

/* Whether the instruction at `offset` from the base returns, or is a tail call. */
static bool leaves_function(tp_cursor code, uint64_t offset, tp_function_row function)
{
    uint8_t op = tp_cursor_u8(&code);
    if (op == OP_JUMP) {
        uint64_t target = offset + CALL_BYTES + (uint64_t)(int64_t)tp_cursor_i32(&code);
        return target < function.start || target >= function.end;
    }
    if (op == OP_INDIRECT)
        return tp_cursor_u8(&code) == MODRM_JUMP_BY_RIP;
    /* A needless REX.W tells a tail call from the jump of a switch. */
    if ((op & OP_REX_MASK) == OP_REX && (op & OP_REX_W))
        return tp_cursor_u8(&code) == OP_INDIRECT &&
               (tp_cursor_u8(&code) & MODRM_OPERATION_MASK) == MODRM_JUMP;
    return op == OP_RETURN;
}

/* An epilogue frees its locals with one instruction, before which the body's rule holds. This
 * takes over from there: some pops, and then the way out. */
static bool find_epilogue(tp_cursor code, uint64_t offset, tp_function_row function,
                          tp_unwind_rule *rule)
{
    int32_t popped = 0;
    int32_t rbp_offset = -1;
    for (;; popped += TP_WORD_BYTES) {
        tp_cursor next = code;
        uint8_t op = tp_cursor_u8(&next);
        if (op == OP_POP + RBP)
            rbp_offset = popped;
        else if (((op == OP_REX_B ? tp_cursor_u8(&next) : op) & OP_POP_MASK) != OP_POP)
            break;
        code = next;
    }
    if (popped == 0 && !leaves_function(code, offset, function))
        return false;
    *rule = bare_frame;
    rule->cfa_offset += popped;
    if (rbp_offset >= 0)
        rule->frame_pointer = (tp_saved){TP_SAVED_AT_CFA, 0, rbp_offset - rule->cfa_offset};
    return true;
}

static const tp_function_row *row_at(const tp_function_table *table, uint64_t offset)
{
    size_t next = 0;
    for (size_t high = table->count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (table->rows[middle].start <= offset)
            next = middle + 1;
        else
            high = middle;
    }
    return next > 0 && offset < table->rows[next - 1].end ? &table->rows[next - 1] : NULL;
}

/* In an image, methods are aligned and funclets are not. One that happens to be is missed here. */
static bool is_funclet(const tp_function_table *table, const tp_function_row *row)
{
    return table->is_one_method ? row != table->rows : row->start % METHOD_ALIGNMENT != 0;
}

/* A finally block is the only code that its method calls directly and that follows it closely. */
static bool calls_funclet(const tp_function_table *table, const tp_function_row *caller,
                          uint64_t return_offset)
{
    if (caller + 1 == table->rows + table->count || caller[1].start != caller->end)
        return false;
    uint8_t bytes[CALL_BYTES];
    tp_cursor call = tp_cursor_over(
        bytes, table->code.read(table->code.self, table->base + return_offset - CALL_BYTES, bytes,
                                sizeof bytes));
    if (tp_cursor_u8(&call) != OP_CALL)
        return false;
    uint64_t target = return_offset + (uint64_t)(int64_t)tp_cursor_i32(&call);
    const tp_function_row *callee = row_at(table, target);
    if (!callee || callee <= caller || callee->start != target)
        return false;
    while (callee > caller && callee->start == callee[-1].end)
        callee--;
    return callee == caller;
}

tp_unwind_rule tp_x64_managed_rule(const tp_function_table *table, uint64_t address, bool is_leaf)
{
    uint64_t offset = address - table->base;
    const tp_function_row *row = row_at(table, offset);
    if (!row)
        return (tp_unwind_rule){.kind = TP_RULE_STUB};
    tp_byte_source source = table->code;
    tp_unwind_rule rule;
    uint8_t bytes[MAX_UNWIND_BYTES];
    if (is_leaf && find_epilogue(tp_cursor_over(bytes, source.read(source.self, address, bytes,
                                                                   MAX_EPILOGUE_BYTES)),
                                 offset, *row, &rule))
        return rule;
    size_t size = source.read(source.self, table->base + row->unwind_info, bytes, sizeof bytes);
    rule = rule_from_codes(tp_cursor_over(bytes, size), offset - row->start);
    if (is_funclet(table, row))
        rule.flags = TP_RULE_FUNCLET;
    if (!is_leaf && calls_funclet(table, row, offset + 1))
        rule.flags |= TP_RULE_CALLS_FUNCLET;
    return rule;
}
