/* Plays arbitrary events through the request tracker, and masks arbitrary SQL. */
#include "tool/model/sql_mask.h"
#include "tool/query/requests/route.h"
#include "tool/query/requests/tracker.h"

enum {
    KINDS = TP_REQUEST_EVENTS,
    THREADS = 4,
    LOSS = 0xFF,
};

static void check_request(void *self, const tp_ended_request *ended)
{
    (void)self;
    const tp_request *request = ended->request;
    int64_t left_ns = request->duration_ns;
    for (size_t kind = 0; kind < TP_TIME_KINDS; kind++)
        left_ns -= request->time_ns[kind];
    if (left_ns != 0)
        abort();
    for (size_t i = 0; i < ended->step_count; i++) {
        const tp_step *step = &ended->steps[i];
        if (step->duration_ns < 0 || step->start_ns < request->start_ns ||
            step->start_ns + step->duration_ns > request->start_ns + request->duration_ns)
            abort();
    }
}

static void ignore_work(void *self, const tp_thread_work *work)
{
    (void)self;
    (void)work;
}

/* An event is its kind, thread, step in time, two bytes of activity, and a payload with its size.
 */
static void play_event(tp_sink sink, const tp_schema *schemas, tp_cursor *input, int64_t *time_ns)
{
    uint8_t kind = tp_cursor_u8(input);
    uint8_t thread = tp_cursor_u8(input);
    *time_ns += (int8_t)tp_cursor_u8(input) * (int64_t)TP_NS_PER_MS;
    uint8_t activity[TP_GUID_BYTES] = {0};
    tp_cursor_copy(input, activity, 2);
    tp_cursor payload = tp_cursor_split(input, tp_cursor_u8(input));
    uint64_t address = thread;
    if (kind == LOSS)
        sink.loss(sink.self, thread % THREADS, 1, *time_ns);
    else
        sink.event(sink.self, &(tp_event){.schema = &schemas[kind % KINDS],
                                          .time_ns = *time_ns,
                                          .thread = thread % THREADS,
                                          .pointer_bytes = sizeof address,
                                          .stack = &(tp_stack){&address, 1, 0, address + 1},
                                          .activity_id = activity,
                                          .payload = payload.at,
                                          .payload_bytes = (uint32_t)tp_cursor_left(&payload)});
}

static void track(const uint8_t *data, size_t size)
{
    tp_request_tracker *tracker = tp_request_tracker_new(
        (tp_request_listener){.request = check_request, .work = size % 4 ? NULL : ignore_work});
    tracker->keeps_samples = true;
    tp_schema schemas[KINDS];
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        schemas[kind] = (tp_schema){.index = kind};
        TP_PUSH(tracker->kinds, (uint8_t)kind);
    }
    int64_t time_ns = 0;
    for (tp_cursor input = tp_cursor_over(data, size); tp_cursor_left(&input) > 0;)
        play_event(tp_request_tracker_sink(tracker), schemas, &input, &time_ns);
    tp_request_tracker_finish(tracker);
    tp_request_tracker_free(tracker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    track(data, size);
    char *text = tp_alloc(size + 2, 1);
    if (size > 0)
        memcpy(text, data, size);
    tp_buffer out = {0};
    tp_sql_mask(&out, text);
    if (out.size > strlen(text))
        abort();
    tp_route_name(&out, &(tp_route_facts){"GET", text, "", text + strlen(text) + 1, 0});
    tp_route_merge(&out, text, text + strlen(text) + 1);
    tp_buffer_free(&out);
    free(text);
    return 0;
}
