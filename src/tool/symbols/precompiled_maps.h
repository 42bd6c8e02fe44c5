/* The maps from native offsets to IL offsets that a ReadyToRun image holds for its methods. */
#pragma once

#include "tool/symbols/il_maps.h"
#include "tool/symbols/precompiled.h"

typedef struct tp_precompiled_maps tp_precompiled_maps;

/* Lists the methods that `module` defines and whose code is in `file`: its own assembly, or a
 * composite image. It borrows both. */
tp_precompiled_maps *tp_precompiled_maps_new(const tp_assembly *file, const tp_metadata *module,
                                             const tp_assembly_source *source);
void tp_precompiled_maps_free(tp_precompiled_maps *maps);

typedef struct tp_precompiled_match {
    uint32_t token;
    uint32_t offset; /* of the code in its method; above 0 for a catch or finally block */
} tp_precompiled_match;

/* Finds traced code by its name and size, and fills the zeroed `body`. False if no function fits,
 * as when the assembly was compiled anew. */
bool tp_precompiled_maps_find(const tp_precompiled_maps *maps, const tp_code *code,
                              tp_precompiled_match *match, tp_il_body *body);

/* Adds the rows of a method's debug information, in the format of that major version. */
bool tp_precompiled_bounds_read(tp_cursor info, uint16_t version, tp_il_body *body);
