#include "tool/query/requests/records.h"

#include "common/utf.h"
#include "tool/base/radix_sort.h"

enum {
    MAX_TEXT_UNITS = 4000,
    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREPARATION = 6,
    PROBES = 255,
};

/* No recording is so long, and sums of times below it cannot overflow. */
static const int64_t max_time_ns = INT64_C(1) << 58;

/* A detail before it has its place in the queue. */
typedef struct decoded_detail {
    bool is_used;
    uint64_t numbers[2];
    tp_buffer *texts;
} decoded_detail;

void tp_record_queue_free(tp_record_queue *queue)
{
    TP_VEC_FREE(queue->records);
    TP_VEC_FREE(queue->taken);
    tp_buffer_free(&queue->details);
    tp_buffer_free(&queue->taken_details);
    tp_buffer_free(&queue->texts);
}

/* Returns the value for a record's `detail`. */
static uint32_t store_detail(tp_buffer *details, const tp_record_detail *head, const void *texts)
{
    size_t offset = details->size;
    size_t alignment = _Alignof(tp_record_detail);
    size_t size = (sizeof *head + head->text_bytes + alignment - 1) / alignment * alignment;
    if (!tp_buffer_reserve(details, size))
        tp_out_of_memory();
    tp_record_detail *stored = (void *)(details->bytes + offset);
    *stored = *head;
    if (head->text_bytes > 0)
        memcpy(stored->texts, texts, head->text_bytes);
    details->size += size;
    return (uint32_t)offset + 1;
}

static void put_text(decoded_detail *detail, tp_utf16 text)
{
    text.units = TP_MIN(text.units, (size_t)MAX_TEXT_UNITS);
    if (text.units > 0)
        tp_utf16_to_utf8(detail->texts, text);
    tp_buffer_u8(detail->texts, 0);
    if (detail->texts->failed)
        tp_out_of_memory();
}

static uint64_t parse_status(tp_utf16 text)
{
    uint64_t status = 0;
    for (size_t i = 0; i < text.units && i < sizeof "999" - 1; i++)
        status = status * 10 + (text.bytes[2 * i] & 0xF);
    return status;
}

static void decode_diagnostic(decoded_detail *detail, tp_event_record *record,
                              const tp_event *event)
{
    static const char *const KEYS[TP_DIAGNOSTIC_TEXTS] = {
        TP_ARGUMENT_TRACEPARENT, TP_ARGUMENT_ROUTE_VALUES, TP_ARGUMENT_ROUTE_TEMPLATE,
        TP_ARGUMENT_HTTP_METHOD};
    tp_utf16 texts[TP_DIAGNOSTIC_TEXTS] = {{0}};
    tp_diagnostic_arguments arguments = tp_diagnostic_arguments_of(event);
    while (tp_diagnostic_arguments_next(&arguments)) {
        if (tp_utf16_is(arguments.key, TP_ARGUMENT_STATUS))
            detail->numbers[0] = parse_status(arguments.value);
        for (size_t i = 0; i < TP_DIAGNOSTIC_TEXTS; i++) {
            if (tp_utf16_is(arguments.key, KEYS[i])) {
                texts[i] = arguments.value;
                record->small |= 1U << i;
            }
        }
    }
    for (size_t i = 0; i < TP_DIAGNOSTIC_TEXTS; i++)
        put_text(detail, texts[i]);
}

/* The stock tools' database profile has the text under the name of its property. */
static void decode_command(decoded_detail *detail, const tp_event *event)
{
    tp_diagnostic_arguments arguments = tp_diagnostic_arguments_of(event);
    while (tp_diagnostic_arguments_next(&arguments))
        if (tp_utf16_is(arguments.key, TP_ARGUMENT_SQL) ||
            tp_utf16_is(arguments.key, "CommandText"))
            put_text(detail, arguments.value);
}

static void decode_http_start(decoded_detail *detail, tp_cursor *payload)
{
    (void)tp_cursor_utf16z(payload); /* scheme */
    put_text(detail, tp_cursor_utf16z(payload));
    detail->numbers[0] = tp_cursor_u32(payload);
    put_text(detail, tp_cursor_utf16z(payload));
}

static void decode_await(decoded_detail *detail, tp_event_record *record, tp_cursor *payload)
{
    tp_cursor_skip(payload, 2 * sizeof(uint32_t)); /* the scheduler and task that run it */
    detail->numbers[0] = tp_cursor_u32(payload);
    if (record->kind == TP_EVENT_AWAIT_BEGIN) {
        record->small = (uint16_t)tp_cursor_u32(payload);
        detail->numbers[1] = tp_cursor_u32(payload);
    }
}

/* Since .NET 8. */
static uint64_t lock_owner(const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, sizeof(uint8_t) + sizeof(uint16_t) + 2 * event->pointer_bytes);
    return tp_cursor_u64(&payload);
}

static void decode_detail(decoded_detail *detail, tp_event_record *record, const tp_event *event,
                          tp_cursor *payload)
{
    switch (record->kind) {
    case TP_EVENT_REQUEST_START:
        put_text(detail, tp_cursor_utf16z(payload));
        put_text(detail, tp_cursor_utf16z(payload));
        break;
    case TP_EVENT_NPGSQL_START:
        put_text(detail, tp_cursor_utf16z(payload));
        break;
    case TP_EVENT_DIAGNOSTIC:
        decode_diagnostic(detail, record, event);
        break;
    case TP_EVENT_EF_START:
        decode_command(detail, event);
        break;
    case TP_EVENT_HTTP_START:
        decode_http_start(detail, payload);
        break;
    case TP_EVENT_AWAIT_BEGIN:
    case TP_EVENT_AWAIT_END:
        decode_await(detail, record, payload);
        break;
    case TP_EVENT_LOCK_START:
        detail->numbers[0] = lock_owner(event);
        break;
    case TP_EVENT_ENQUEUE:
    case TP_EVENT_DEQUEUE:
        detail->numbers[0] = tp_cursor_u64(payload);
        break;
    default: /* TP_EVENT_SESSION_STATE */
        detail->numbers[0] = tp_cursor_u32(payload);
        detail->numbers[1] = tp_cursor_u32(payload);
    }
}

static void decode(decoded_detail *detail, tp_event_record *record, const tp_event *event,
                   tp_cursor *payload)
{
    switch (record->kind) {
    case TP_EVENT_SET_ACTIVITY:
        record->activity = tp_activity_from(tp_cursor_take(payload, TP_GUID_BYTES));
        break;
    case TP_EVENT_CONTEXT_SWITCH:
        record->thread = (uint32_t)tp_cursor_u64(payload);
        record->small = (uint16_t)tp_cursor_u32(payload);
        break;
    case TP_EVENT_THREAD_STACK:
        record->thread = (uint32_t)tp_cursor_u64(payload);
        break;
    case TP_EVENT_SUSPEND: {
        uint32_t reason = tp_cursor_u32(payload);
        record->small = reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREPARATION;
        break;
    }
    case TP_EVENT_POOL_ADJUSTMENT:
        record->small = (uint16_t)tp_pool_adjustment_reason(payload);
        break;
    case TP_EVENT_WORKER_START:
    case TP_EVENT_WORKER_STOP:
        record->small = (uint16_t)tp_cursor_u32(payload);
        break;
    case TP_EVENT_REQUEST_START:
    case TP_EVENT_NPGSQL_START:
    case TP_EVENT_DIAGNOSTIC:
    case TP_EVENT_EF_START:
    case TP_EVENT_HTTP_START:
    case TP_EVENT_AWAIT_BEGIN:
    case TP_EVENT_AWAIT_END:
    case TP_EVENT_LOCK_START:
    case TP_EVENT_ENQUEUE:
    case TP_EVENT_DEQUEUE:
    case TP_EVENT_SESSION_STATE:
        detail->is_used = true;
        decode_detail(detail, record, event, payload);
        break;
    default:
        break;
    }
}

void tp_record_queue_add(tp_record_queue *queue, tp_request_event kind, const tp_event *event,
                         uint32_t stack)
{
    tp_event_record record = {.time_ns = TP_MAX(TP_MIN(event->time_ns, max_time_ns), -max_time_ns),
                              .activity = tp_activity_from(event->activity_id),
                              .thread = (uint32_t)event->thread,
                              .kind = (uint8_t)kind,
                              .has_stack = event->stack != NULL};
    tp_cursor payload = tp_event_payload(event);
    decoded_detail detail = {.is_used = stack != 0, .texts = &queue->texts};
    tp_buffer_clear(detail.texts);
    decode(&detail, &record, event, &payload);
    if (payload.failed)
        return;
    if (detail.is_used) {
        tp_record_detail head = {.numbers = {detail.numbers[0], detail.numbers[1]},
                                 .stack = stack,
                                 .text_bytes = (uint32_t)detail.texts->size};
        record.detail = store_detail(&queue->details, &head, detail.texts->bytes);
    }
    TP_PUSH(queue->records, record);
}

static uint64_t time_key(const void *record)
{
    return (uint64_t)(((const tp_event_record *)record)->time_ns + max_time_ns);
}

void tp_record_queue_take(tp_record_queue *queue, int64_t until_ns)
{
    tp_buffer spare = queue->taken_details;
    queue->taken_details = queue->details;
    queue->details = spare;
    tp_buffer_clear(&queue->details);
    queue->taken.count = 0;
    size_t count = queue->records.count;
    size_t kept = 0;
    TP_EACH (record, queue->records) {
        if (record->time_ns <= until_ns) {
            TP_PUSH(queue->taken, *record);
            continue;
        }
        const tp_record_detail *detail = tp_record_detail_of(queue, record);
        if (record->detail)
            record->detail = store_detail(&queue->details, detail, detail->texts);
        queue->records.items[kept++] = *record;
    }
    queue->records.count = kept;
    if (kept < count)
        tp_radix_sort(queue->taken.items, queue->records.items + kept, queue->taken.count,
                      sizeof(tp_event_record), time_key);
}

static int by_time(const void *left, const void *right)
{
    return TP_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

int64_t tp_record_queue_middle_ns(const tp_record_queue *queue)
{
    int64_t times_ns[PROBES];
    for (size_t i = 0; i < PROBES; i++)
        times_ns[i] = queue->records.items[i * queue->records.count / PROBES].time_ns;
    qsort(times_ns, PROBES, sizeof *times_ns, by_time);
    return times_ns[PROBES / 2];
}

const tp_record_detail *tp_record_detail_of(const tp_record_queue *queue,
                                            const tp_event_record *record)
{
    static const tp_record_detail none;
    return record->detail ? (const void *)(queue->taken_details.bytes + record->detail - 1) : &none;
}

const char *tp_record_text(const tp_record_detail *detail, size_t index)
{
    size_t offset = 0;
    for (; index > 0 && offset < detail->text_bytes; index--)
        offset += strlen(detail->texts + offset) + 1;
    return offset < detail->text_bytes ? detail->texts + offset : "";
}
