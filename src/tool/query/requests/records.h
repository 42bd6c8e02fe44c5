/* The events about requests, decoded into small records and put in time order. A trace has them in
 * the order in which their sessions delivered them, and sorting the events whole costs five times
 * as much. */
#pragma once

#include "tool/model/request_events.h"
#include "tool/query/requests/activity.h"
#include "tool/query/requests/sites.h"

enum {
    TP_RECORD_LOSS = TP_REQUEST_EVENTS, /* events of the thread were dropped */
    /* A file without sequence points promises no order. Beyond these the older half is played. */
    TP_MOST_RECORDS_HELD = 1024 * 1024,
    TP_MOST_DETAIL_BYTES = 64 << 20,
};

/* The order of the texts of TP_EVENT_DIAGNOSTIC. Its `small` has a bit for each that is there. */
enum {
    TP_DIAGNOSTIC_TRACEPARENT,
    TP_DIAGNOSTIC_VALUES,
    TP_DIAGNOSTIC_TEMPLATE,
    TP_DIAGNOSTIC_METHOD,
    TP_DIAGNOSTIC_TEXTS,
};

typedef struct tp_record_detail {
    uint64_t numbers[2];
    uint32_t stack;
    uint32_t text_bytes;
    char texts[]; /* each with its terminator */
} tp_record_detail;

typedef struct tp_event_record {
    int64_t time_ns;
    tp_activity_path activity;
    uint32_t thread;
    uint32_t detail; /* an offset + 1, or 0 */
    uint8_t kind;    /* a tp_request_event, or TP_RECORD_LOSS */
    bool has_stack;
    uint16_t small; /* a state, a reason or flags */
} tp_event_record;

/* One process's records. A zeroed one is empty. */
typedef struct tp_record_queue {
    TP_VEC(tp_event_record) records;
    tp_buffer details; /* of `records`, end to end: a block for each would miss the cache */
    TP_VEC(tp_event_record) taken;
    tp_buffer taken_details;
    tp_buffer texts; /* of the event that is being added */
} tp_record_queue;

void tp_record_queue_free(tp_record_queue *queue);

/* Whether records must be taken before any more are added. */
static inline bool tp_record_queue_is_full(const tp_record_queue *queue)
{
    return queue->records.count >= TP_MOST_RECORDS_HELD ||
           queue->details.size >= TP_MOST_DETAIL_BYTES;
}

/* `stack` is the id of the event's stack, or 0. A payload that breaks off adds nothing. */
void tp_record_queue_add(tp_record_queue *queue, tp_request_event kind, const tp_event *event,
                         uint32_t stack);

/* Replaces `taken` with the records up to a time, sorted. Those of one time keep their order. */
void tp_record_queue_take(tp_record_queue *queue, int64_t until_ns);
/* About the median of the times, of which there must be some. */
int64_t tp_record_queue_middle_ns(const tp_record_queue *queue);

/* Of a record in `taken`. Never NULL. */
const tp_record_detail *tp_record_detail_of(const tp_record_queue *queue,
                                            const tp_event_record *record);
/* "" if it has no such text. */
const char *tp_record_text(const tp_record_detail *detail, size_t index);
