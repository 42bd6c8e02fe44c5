/* Gives lines to the stack traces that .NET prints where it has no PDB. With the switch
 * Switch.System.Diagnostics.StackTrace.ShowILOffsets, their frames end in
 * "in Shop.dll:token 0x6000002+0x1a". */
#pragma once

#include "tool/base/error.h"
#include "tool/base/memory.h"

/* That ending, as it stands in a line of text. */
typedef struct tp_logged_frame {
    const char *start; /* of the assembly's name */
    const char *end;
    size_t name_length; /* without .dll */
    uint32_t token;
    uint32_t il_offset;
} tp_logged_frame;

/* Finds the first one in `text`. */
bool tp_logged_frame_find(const char *text, tp_logged_frame *frame);

typedef struct tp_symbolicator tp_symbolicator;

tp_symbolicator *tp_symbolicator_new(void);
void tp_symbolicator_free(tp_symbolicator *symbolicator);

/* Looks for PDBs, and assemblies with embedded ones, in `folder` and below it. Of several builds of
 * one assembly, that of the first folder is used. */
void tp_symbolicator_search(tp_symbolicator *symbolicator, const char *folder);

/* Appends `text`, with "FILE:line N" for each ending that has a PDB. */
void tp_symbolicator_rewrite(tp_symbolicator *symbolicator, const char *text, tp_buffer *out);

typedef struct tp_symbolication {
    uint64_t frames;
    uint64_t resolved;
    TP_VEC(char *) problems; /* sentences, at most one for each assembly */
} tp_symbolication;

/* Of all that was rewritten. It lasts as long as the symbolicator. */
const tp_symbolication *tp_symbolicator_result(const tp_symbolicator *symbolicator);
