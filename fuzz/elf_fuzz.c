#include "common/elf.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_elf elf;
    if (!tp_elf_open(&elf, data, size))
        return 0;
    uint64_t address;
    (void)tp_elf_load_bias(&elf, 0, size, &address);
    (void)tp_elf_section(&elf, ".gnu_debuglink", &address);

    char build_id[TP_ELF_BUILD_ID_TEXT_BYTES];
    tp_elf_build_id(&elf, build_id);
    if (strlen(build_id) % 2 != 0)
        abort();

    tp_elf_symbols symbols = tp_elf_symbol_table(&elf);
    for (tp_elf_symbol symbol; tp_elf_next_function(&symbols, &symbol);)
        if ((const uint8_t *)symbol.name + strlen(symbol.name) >= data + size)
            abort();
    return 0;
}
