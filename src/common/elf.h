/* Reads function symbols from a little-endian 64-bit ELF image in memory, without allocating.
 * Damaged parts read as absent. Every pointer that it gives points into the image. */
#pragma once

#include "common/cursor.h"

enum {
    TP_ELF_MAX_BUILD_ID_BYTES = 64,
    TP_ELF_BUILD_ID_TEXT_BYTES = 2 * TP_ELF_MAX_BUILD_ID_BYTES + 1,
};

typedef struct tp_elf {
    tp_cursor image;
    tp_cursor segments;
    tp_cursor sections;
    tp_cursor section_names;
} tp_elf;

/* A loaded part of the file. */
typedef struct tp_elf_segment {
    uint64_t address; /* virtual, as symbols have it */
    uint64_t file_offset;
    uint64_t file_bytes;
    bool executable;
} tp_elf_segment;

typedef struct tp_elf_symbol {
    const char *name; /* mangled */
    uint64_t address;
    uint64_t size; /* 0 for some functions written in assembly */
    bool global;
} tp_elf_symbol;

typedef struct tp_elf_symbols {
    tp_cursor entries;
    tp_cursor names;
    bool complete; /* it is .symtab, where .dynsym has only what is exported */
} tp_elf_symbols;

/* False if the image is not such an ELF file. */
bool tp_elf_open(tp_elf *elf, const void *bytes, size_t size);

/* For an executable mapping of the file from `file_offset` at `start`: what the loader added to
 * every virtual address. */
bool tp_elf_load_bias(const tp_elf *elf, uint64_t start, uint64_t file_offset, uint64_t *bias);

/* The full symbol table if there is one, else the dynamic one; else an empty one. */
tp_elf_symbols tp_elf_symbol_table(const tp_elf *elf);
/* Iterates over the functions that the image defines, in no order. */
bool tp_elf_next_function(tp_elf_symbols *symbols, tp_elf_symbol *symbol);
/* The same over its other symbols. */
bool tp_elf_next_data(tp_elf_symbols *symbols, tp_elf_symbol *symbol);

/* The contents of a section, empty if there is none, and its virtual address (if not NULL). */
tp_cursor tp_elf_section(const tp_elf *elf, const char *name, uint64_t *address);

/* The GNU build id in hexadecimal, or "". */
void tp_elf_build_id(const tp_elf *elf, char text[TP_ELF_BUILD_ID_TEXT_BYTES]);
