/* How far to trust an answer: the notes on a recording and on a profile of it. */
#pragma once

#include "tool/model/profile.h"
#include "tool/symbols/lines.h"

/* Each adds to `notes`: what its counts imply, and then the notes that it carries. */
void tp_trace_notes(const tp_trace *trace, tp_notes *notes);
void tp_profile_notes(const tp_profile *profile, tp_notes *notes);

/* Both lists; `profile` is NULL for an answer without stacks. Release with tp_notes_free. */
tp_notes tp_trust_notes(const tp_trace *trace, const tp_profile *profile);

/* Adds to the profile's own notes why some of its weight has no line, or the wrong one. */
void tp_profile_note_lines(tp_profile *profile, tp_lines *lines);
