/* What a recording lacks of its requests and waits, as notes. */
#pragma once

#include "tool/base/notes.h"
#include "tool/query/requests/report.h"

#define TP_QUEUEING_SENTENCE                                                                     \
    "A request waits in the pool's queue before its start, so its client waits longer than its " \
    "time shows."

/* Requests that were lost, cut off or not followed, and time that could not be split. */
void tp_coverage_note_requests(const tp_request_coverage *coverage, tp_notes *notes);
/* Waits and awaits that have no line. `is_about_blocking` says that the answer has such waits, or
 * should have. */
void tp_coverage_note_waits(const tp_request_report *report, bool is_about_blocking,
                            tp_notes *notes);
/* That the requests' times leave out a starved pool's queue, if it was starved. */
void tp_coverage_note_queueing(const tp_request_tracker *tracker, tp_notes *notes);
/* That a session rested, if it did. */
void tp_coverage_note_rest(const tp_request_coverage *coverage, tp_own_session session,
                           tp_notes *notes);
