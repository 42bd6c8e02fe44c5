#include "tool/record/sampler/unwind/dwarf_rules.h"

#include "tool/base/memory.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct tp_dwarf_rules {
    Elf *elf;
    Dwarf_CFI *cfi;
};

static tp_dwarf_rules *rules_of(Elf *elf)
{
    Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
    if (!cfi) {
        elf_end(elf);
        return NULL;
    }
    tp_dwarf_rules *rules = tp_alloc(1, sizeof *rules);
    *rules = (tp_dwarf_rules){elf, cfi};
    return rules;
}

tp_dwarf_rules *tp_dwarf_rules_read(int fd)
{
    elf_version(EV_CURRENT);
    /* Not mapped, as the file may be truncated while we record. */
    tp_dwarf_rules *rules = rules_of(elf_begin(fd, ELF_C_READ, NULL));
    if (rules)
        elf_cntl(rules->elf, ELF_C_FDDONE);
    return rules;
}

tp_dwarf_rules *tp_dwarf_rules_borrow(tp_cursor image)
{
    elf_version(EV_CURRENT);
    return rules_of(elf_memory((char *)(uintptr_t)image.at, tp_cursor_left(&image)));
}

void tp_dwarf_rules_free(tp_dwarf_rules *rules)
{
    if (!rules)
        return;
    dwarf_cfi_end(rules->cfi);
    elf_end(rules->elf);
    free(rules);
}

/* Whether `op` is a register plus an offset. */
static bool read_register(const Dwarf_Op *op, uint16_t *base, int32_t *offset)
{
    bool is_long = op->atom == DW_OP_bregx;
    if (!is_long && (op->atom < DW_OP_breg0 || op->atom > DW_OP_breg31))
        return false;
    Dwarf_Word number = is_long ? op->number : (Dwarf_Word)(op->atom - DW_OP_breg0);
    *base = (uint16_t)number;
    *offset = (int32_t)(is_long ? op->number2 : op->number);
    return number < TP_REGISTER_COUNT;
}

/* Reads "register, literal, multiply, add", as OpenSSL's big numbers have it. */
static bool read_scaled_index(const Dwarf_Op *ops, tp_unwind_rule *rule)
{
    int32_t offset;
    if (!read_register(&ops[0], &rule->cfa_index, &offset) || offset != 0 ||
        ops[1].atom < DW_OP_lit0 || ops[1].atom > DW_OP_lit31 || ops[2].atom != DW_OP_mul ||
        ops[3].atom != DW_OP_plus)
        return false;
    rule->cfa_scale = (uint16_t)(ops[1].atom - DW_OP_lit0);
    return true;
}

static bool read_cfa(const Dwarf_Op *ops, size_t count, tp_unwind_rule *rule)
{
    const size_t index_ops = 4;
    if (count == 0 || !read_register(&ops[0], &rule->cfa_base, &rule->cfa_offset))
        return false;
    size_t next = 1;
    if (count > index_ops && read_scaled_index(&ops[next], rule))
        next += index_ops;
    if (next < count && ops[next].atom == DW_OP_deref) {
        rule->flags |= TP_RULE_CFA_IS_LOADED;
        next++;
    }
    if (next < count && ops[next].atom == DW_OP_plus_uconst)
        rule->cfa_addend = (int32_t)ops[next++].number;
    return next == count;
}

typedef enum {
    REGISTER_FOUND,
    REGISTER_UNDEFINED,
    REGISTER_UNREADABLE,
} register_state;

static register_state read_saved(Dwarf_Frame *frame, int number, tp_saved *saved)
{
    Dwarf_Op scratch[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, scratch, &ops, &count) != 0)
        return REGISTER_UNREADABLE;
    if (count == 0)
        return ops ? REGISTER_UNDEFINED : REGISTER_FOUND;
    const Dwarf_Op *last = &ops[count - 1];
    if (count > 2)
        return REGISTER_UNREADABLE;
    if (last->atom == DW_OP_call_frame_cfa)
        *saved = (tp_saved){TP_SAVED_AT_CFA, 0, 0};
    else if (last->atom == DW_OP_plus_uconst)
        *saved = (tp_saved){TP_SAVED_AT_CFA, 0, (int32_t)last->number};
    else if (last->atom == DW_OP_regx && last->number < TP_REGISTER_COUNT)
        *saved = (tp_saved){TP_SAVED_IN_REGISTER, (uint16_t)last->number, 0};
    else if (read_register(last, &saved->base, &saved->offset))
        saved->kind = TP_SAVED_AT_REGISTER;
    else
        return REGISTER_UNREADABLE;
    return REGISTER_FOUND;
}

static tp_unwind_rule rule_of(Dwarf_Frame *frame, tp_machine machine)
{
    bool is_signal;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    tp_unwind_rule rule = {.kind = TP_RULE_STEP, .flags = is_signal ? TP_RULE_SIGNAL_FRAME : 0};
    register_state state = read_saved(frame, return_register, &rule.return_address);
    if (state == REGISTER_UNDEFINED)
        return (tp_unwind_rule){.kind = TP_RULE_ROOT};
    Dwarf_Op *ops;
    size_t count;
    if (state == REGISTER_UNREADABLE || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        read_saved(frame, machine.fp, &rule.frame_pointer) == REGISTER_UNREADABLE)
        return (tp_unwind_rule){.kind = TP_RULE_UNKNOWN};
    /* What is left in practice is the linker's expression for the PLT. */
    if (!read_cfa(ops, count, &rule))
        return (tp_unwind_rule){.kind = TP_RULE_STUB};
    if (!machine.is_arm64)
        (void)read_saved(frame, TP_X64_RBX, &rule.rbx);
    if (rule.return_address.kind == TP_SAVED_NOWHERE)
        rule.return_address = (tp_saved){TP_SAVED_IN_REGISTER, TP_ARM64_LR, 0};
    /* On arm64 the rules go by the stack pointer even where there is a frame record. */
    if (machine.is_arm64 ? rule.frame_pointer.kind == TP_SAVED_AT_CFA : rule.cfa_base == machine.fp)
        rule.flags |= TP_RULE_HAS_FRAME;
    return rule;
}

tp_unwind_rule tp_dwarf_rule_at(tp_dwarf_rules *rules, tp_machine machine, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!rules || dwarf_cfi_addrframe(rules->cfi, address, &frame) != 0)
        return (tp_unwind_rule){.kind = TP_RULE_UNKNOWN};
    tp_unwind_rule rule = rule_of(frame, machine);
    free(frame);
    return rule;
}
