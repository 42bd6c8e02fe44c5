/* Changes to the stacks of a finished profile. None of them changes its weight. Stacks that no
 * sample rests on any longer stay in the tables. */
#pragma once

#include "tool/model/profile.h"

/* Drops the innermost frames whose function starts with one of `prefixes` (ended by NULL), unless
 * that would leave nothing. */
void tp_profile_trim_leaves(tp_profile *profile, const char *const *prefixes);

/* Cuts each stack down to a site: its innermost frame, and if that is .NET's own, below the nearest
 * caller that is not. */
void tp_profile_keep_sites(tp_profile *profile);

/* Makes each allocated or thrown type the innermost frame of its samples. Their functions come last
 * in the table; returns the index of the first. */
uint32_t tp_profile_append_labels(tp_profile *profile);

/* Merges stacks that differ only in lines, overloads or inlining. */
void tp_profile_drop_lines(tp_profile *profile);

/* Leaves the stacks as if they had been named without lines. */
void tp_profile_drop_inlined(tp_profile *profile);

/* For each stack of `from`, the same functions as a stack of `to`, which may be the same profile.
 * The caller frees the array. */
uint32_t *tp_profile_copy_paths(tp_profile *to, const tp_profile *from);

/* For each stack, the weight of the samples at or below it. The caller frees the array. */
double *tp_profile_stack_totals(const tp_profile *profile);

/* Replaces the lightest calls with one frame, "[rare calls]", until about `most_stacks` are in use.
 * Samples keep their innermost frame, so self weights stay exact. Returns the weight affected. */
double tp_profile_prune(tp_profile *profile, size_t most_stacks);

typedef TP_VEC(uint32_t) tp_stack_path;

/* Sets `path` to the stacks from the outermost frame down to `stack`. */
void tp_profile_path(const tp_profile *profile, uint32_t stack, tp_stack_path *path);

/* For each frame, the first with its function and lines: a method may be inlined in one stack and
 * called in another. The caller frees the result. */
uint32_t *tp_profile_frames_by_line(const tp_profile *profile);
