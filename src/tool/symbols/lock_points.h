/* The C# compiler writes no sequence point for a `lock` on a System.Threading.Lock, so by the PDB
 * a wait for that lock would belong to the statement before it. */
#pragma once

#include "tool/symbols/il_method.h"
#include "tool/symbols/pdb.h"

/* Gives each such statement of a method a point, with the lines between its neighbours'. */
void tp_lock_points_add(tp_sequence_points *points, const tp_il_method *il,
                        const tp_metadata *metadata);
