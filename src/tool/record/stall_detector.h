/* Decides when to take every thread's stack. No event tells of Thread.Sleep or a native call, nor
 * before .NET 9 of any blocking wait, so only a stack finds their lines. Taking one suspends the
 * runtime, so it is done only when the pool starves or a thread stays long in one request. */
#pragma once

#include "common/map.h"
#include "tool/model/request_events.h"

/* A zeroed one is ready. Times are those of tp_now_ns. */
typedef struct tp_stall_detector {
    tp_map entered_ns; /* by thread, for those in a request */
    int64_t newest_ns; /* of the events that told of those */
    int64_t taken_ns;  /* when stacks were last taken */
    int64_t repaid_ns; /* when the budget will be whole again */
    uint64_t frames;   /* that the runtime walked then, which the caller counts */
    bool had_long_stay;
    bool is_starved;
    bool adds_for_blocking; /* the reason for the pool's next thread */
    bool has_wait_events;
} tp_stall_detector;

void tp_stall_detector_free(tp_stall_detector *detector);

void tp_stall_detector_add(tp_stall_detector *detector, tp_request_event kind,
                           const tp_event *event, int64_t time_ns);
/* After lost events, since a thread may have left its request in them. */
void tp_stall_detector_forget(tp_stall_detector *detector);

/* Whether to take the stacks now. After a yes it counts them as taken. */
bool tp_stall_detector_take(tp_stall_detector *detector, int64_t now_ns);
