/* The unwind rules of native code, from an ELF file's .eh_frame. */
#pragma once

#include "common/cursor.h"
#include "tool/record/sampler/unwind/rule.h"

typedef struct tp_dwarf_rules tp_dwarf_rules;

/* Copies what it needs of the file. NULL if that has no rules. */
tp_dwarf_rules *tp_dwarf_rules_read(int fd);
/* Borrows an image in memory. */
tp_dwarf_rules *tp_dwarf_rules_borrow(tp_cursor image);
void tp_dwarf_rules_free(tp_dwarf_rules *rules);

/* At a virtual address of the file. */
tp_unwind_rule tp_dwarf_rule_at(tp_dwarf_rules *rules, tp_machine machine, uint64_t address);
