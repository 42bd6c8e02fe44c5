/* How to get from a frame to its caller, at one address. Native and managed code, on either
 * processor, are all brought to this form. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Registers have their DWARF numbers. */
enum {
    TP_X64_RBX = 3,
    TP_X64_FP = 6,
    TP_X64_SP = 7,
    TP_X64_PC = 16,
    TP_ARM64_FP = 29,
    TP_ARM64_LR = 30,
    TP_ARM64_SP = 31,
    TP_ARM64_PC = 32,
    TP_REGISTER_COUNT = 33,
    TP_WORD_BYTES = 8,
};

typedef struct tp_machine {
    uint8_t fp;
    uint8_t sp;
    uint8_t pc;
    bool is_arm64;
} tp_machine;

#define TP_MACHINE_X64 ((tp_machine){TP_X64_FP, TP_X64_SP, TP_X64_PC, false})
#define TP_MACHINE_ARM64 ((tp_machine){TP_ARM64_FP, TP_ARM64_SP, TP_ARM64_PC, true})
#ifdef __aarch64__
#define TP_MACHINE_OWN TP_MACHINE_ARM64
#else
#define TP_MACHINE_OWN TP_MACHINE_X64
#endif

typedef enum tp_rule_kind {
    TP_RULE_NOT_CODE,
    TP_RULE_UNKNOWN, /* code without unwind data, where a frame pointer is the best guess */
    TP_RULE_STUB,    /* it has pushed at most a few words, and calls nothing */
    TP_RULE_STEP,    /* the rest of the rule applies */
    TP_RULE_ROOT,
} tp_rule_kind;

typedef enum tp_saved_kind {
    TP_SAVED_NOWHERE, /* the register still holds it */
    TP_SAVED_AT_CFA,
    TP_SAVED_AT_REGISTER,
    TP_SAVED_IN_REGISTER,
} tp_saved_kind;

/* Where the caller's value of a register is. */
typedef struct tp_saved {
    uint16_t kind; /* tp_saved_kind */
    uint16_t base; /* a register */
    int32_t offset;
} tp_saved;

typedef enum tp_rule_flag {
    /* The frame pointer points at this frame's record, so the kernel's chain has its caller. */
    TP_RULE_HAS_FRAME = 1 << 0,
    /* A catch or finally block, which runs on the frame pointer of its method. */
    TP_RULE_FUNCLET = 1 << 1,
    TP_RULE_CALLS_FUNCLET = 1 << 2,
    /* On-stack replacement: the frame extends that of the method's first body. */
    TP_RULE_REPLACES_FRAME = 1 << 3,
    /* The caller was interrupted, and made no call. */
    TP_RULE_SIGNAL_FRAME = 1 << 4,
    TP_RULE_CFA_IS_LOADED = 1 << 5,
    /* The frame's size is unknown, so the CFA is not the caller's stack pointer. */
    TP_RULE_LOSES_SP = 1 << 6,
} tp_rule_flag;

/* The CFA (canonical frame address) is the caller's stack pointer. It is base + offset + index *
 * scale or, with TP_RULE_CFA_IS_LOADED, the word at that address + addend. There is no padding, so
 * rules compare as bytes. */
typedef struct tp_unwind_rule {
    uint8_t kind; /* tp_rule_kind */
    uint8_t flags;
    uint16_t cfa_base;
    uint16_t cfa_index;
    uint16_t cfa_scale;
    int32_t cfa_offset;
    int32_t cfa_addend;
    tp_saved return_address;
    tp_saved frame_pointer;
    tp_saved rbx; /* by which the dynamic loader finds its frame */
} tp_unwind_rule;

/* For a frame pointer that points at the caller's, with the return address after it. */
static inline tp_unwind_rule tp_frame_pointer_rule(tp_machine machine)
{
    return (tp_unwind_rule){
        .kind = TP_RULE_STEP,
        .flags = TP_RULE_HAS_FRAME | (machine.is_arm64 ? TP_RULE_LOSES_SP : 0),
        .cfa_base = machine.fp,
        .cfa_offset = 2 * TP_WORD_BYTES,
        .return_address = {TP_SAVED_AT_CFA, 0, -TP_WORD_BYTES},
        .frame_pointer = {TP_SAVED_AT_CFA, 0, -2 * TP_WORD_BYTES},
    };
}
