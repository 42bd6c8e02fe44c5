/* A .mibc is an assembly whose IL is never run: it lists methods, and what is known about each.
 *
 *   MibcConfig           (ldstr KEY, ldstr VALUE, pop, pop)..., ret
 *   AssemblyDictionary   (ldstr "ASSEMBLY;...", ldtoken GROUP, pop)...
 *   each GROUP           (ldtoken METHOD, (ldstr TAG, operands)..., pop)...
 */
#pragma once

#define TP_MIBC_CONFIG "MibcConfig"
#define TP_MIBC_DICTIONARY "AssemblyDictionary"

#define TP_MIBC_WEIGHT "ExclusiveWeight"          /* a number */
#define TP_MIBC_CALLS "WeightedCallData"          /* a count; that many methods and weights */
#define TP_MIBC_COUNTS "InstrumentationDataStart" /* the numbers of tool/model/pgo.h */
#define TP_MIBC_COUNTS_END "InstrumentationDataEnd"

enum {
    TP_IL_LDC_I4_M1 = 0x15,
    TP_IL_LDC_I4_0 = 0x16,
    TP_IL_LDC_I4_8 = 0x1E,
    TP_IL_LDC_I4_S = 0x1F,
    TP_IL_LDC_I4 = 0x20,
    TP_IL_LDC_I8 = 0x21,
    TP_IL_LDC_R4 = 0x22,
    TP_IL_LDC_R8 = 0x23,
    TP_IL_POP = 0x26,
    TP_IL_RET = 0x2A,
    TP_IL_LDSTR = 0x72,
    TP_IL_LDTOKEN = 0xD0,
};

/* The header of a method body. */
enum {
    TP_IL_FORMAT_MASK = 0x3,
    TP_IL_TINY = 0x2,
    TP_IL_TINY_SIZE_SHIFT = 2,
    TP_IL_FAT = 0x3,
    TP_IL_FAT_SIZE_OFFSET = 4,
    TP_IL_FAT_HEADER_BYTES = 12,
};
