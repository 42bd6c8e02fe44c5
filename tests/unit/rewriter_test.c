#include "unit.h"

#include "common/nettrace_writer.h"
#include "tool/base/memory.h"
#include "tool/base/units.h"
#include "tool/read/reader.h"
#include "tool/write/nettrace.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PID = 42,
    SOURCES = 3,
    MAX_PAYLOAD_BYTES = 4000,
    MAX_DEPTH = 6,
    FIRST_LOSS_NS = 150 * TP_NS_PER_MS,
};

static const tp_schema SCHEMA = {.provider = "Test", .name = "Event", .id = 1};
static const tp_trace_header HEADER = {
    .pointer_bytes = 8, .pid = PID, .start_ticks = 1000, .ticks_per_second = TP_NS_PER_S};

/* What a stream held, as sums that do not depend on its order. */
typedef struct {
    uint64_t events;
    uint64_t digest;
    uint64_t lost;
    uint64_t watermarks;
    int64_t watermark_ns;
    tp_map times;      /* the latest of each capture thread */
    tp_map after_loss; /* the capture threads whose next event follows a loss */
    bool complete;
} contents;

static void add_event(contents *sum, const tp_event *event)
{
    uint64_t hash = tp_hash_mix(tp_hash_mix(0, (uint64_t)event->time_ns), event->thread);
    hash = tp_hash_mix(hash, event->payload_bytes);
    for (uint32_t i = 0; i < event->payload_bytes; i += 1 + i / 8)
        hash = tp_hash_mix(hash, event->payload[i]);
    for (uint32_t i = 0; event->stack && i < event->stack->depth; i++)
        hash = tp_hash_mix(hash, event->stack->addresses[i]);
    sum->digest += tp_hash_mix(hash, event->activity_id ? event->activity_id[0] : 0);
    sum->events++;
}

static void check_event(void *self, const tp_event *event)
{
    contents *read = self;
    uint64_t *latest = tp_map_at(&read->times, event->capture_thread);
    assert_true(event->time_ns >= read->watermark_ns && event->time_ns >= (int64_t)*latest);
    *latest = (uint64_t)event->time_ns;
    add_event(read, event);
    /* Readers pair a start with the next stop, so a loss must stay between the same two events. */
    if (tp_map_find(&read->after_loss, event->capture_thread))
        read->digest += tp_hash_mix(1, (uint64_t)event->time_ns);
    tp_map_remove(&read->after_loss, event->capture_thread);
}

static void note_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)count;
    (void)time_ns;
    tp_map_at(&((contents *)self)->after_loss, capture_thread);
}

static void note_watermark(void *self, int64_t time_ns)
{
    contents *read = self;
    read->watermark_ns = time_ns;
    read->watermarks++;
}

static contents read_back(const char *path)
{
    contents read = {0};
    tp_sink sink = {
        .self = &read, .event = check_event, .loss = note_loss, .watermark = note_watermark};
    tp_reader *reader = tp_reader_new(&(tp_reader_options){path, &sink, .sink_count = 1});
    tp_error error;
    assert_true(tp_reader_read_file(reader, path, &error));
    read.lost = tp_reader_trace(reader)->lost;
    read.complete = tp_reader_trace(reader)->complete;
    tp_reader_free(reader);
    tp_map_free(&read.times);
    tp_map_free(&read.after_loss);
    return read;
}

typedef struct {
    char path[sizeof "/tmp/tp-rewriter-XXXXXX"];
    tp_rewriter *rewriter;
    tp_sink sinks[SOURCES];
    int64_t times_ns[SOURCES];
    contents sent;
    uint64_t seed;
    uint64_t loss_odds; /* one event in this many follows a loss */
} recording;

static void begin(recording *run, uint32_t version)
{
    *run = (recording){.path = "/tmp/tp-rewriter-XXXXXX", .seed = version, .loss_odds = 100};
    close(mkstemp(run->path));
    tp_error error;
    run->rewriter =
        tp_rewriter_open(&(tp_rewriter_options){.path = run->path, .version = version}, &error);
    for (size_t i = 0; i < SOURCES; i++) {
        run->sinks[i] = tp_rewriter_add_source(run->rewriter);
        run->sinks[i].header(run->sinks[i].self, &HEADER);
    }
}

static void send_event(recording *run, size_t source)
{
    static uint8_t payload[MAX_PAYLOAD_BYTES];
    uint64_t *seed = &run->seed;
    uint64_t frames[MAX_DEPTH];
    tp_stack stack = {.addresses = frames, .depth = (uint32_t)random_below(seed, MAX_DEPTH)};
    for (size_t i = 0; i < MAX_DEPTH; i++)
        frames[i] = 1 + random_below(seed, 3);
    payload[random_below(seed, 16)] = (uint8_t)(1 + random_below(seed, 255));
    tp_event event = {
        .schema = &SCHEMA,
        .time_ns = run->times_ns[source] += (int64_t)random_below(seed, TP_NS_PER_MS),
        .thread = 1 + random_below(seed, 3),
        .capture_thread = 1 + random_below(seed, 2),
        .pid = PID,
        .stack = stack.depth > 0 ? &stack : NULL,
        .activity_id = payload[0] && random_below(seed, 4) == 0 ? payload : NULL,
        .payload = payload,
        .payload_bytes = (uint32_t)random_below(seed, random_below(seed, 2) ? 20 : sizeof payload),
    };
    if (run->sent.events % 64 >= 48) { /* a run of like events, for the encoder's short path */
        event.thread = event.capture_thread = 1;
        event.stack = NULL;
        event.activity_id = NULL;
        event.payload_bytes = (uint32_t)(run->sent.events / 64 % 24);
    }
    const tp_sink *sink = &run->sinks[source];
    /* A loss before a thread's first event is moved after it, for TraceEvent's sake. */
    if (event.time_ns > FIRST_LOSS_NS && random_below(seed, run->loss_odds) == 0) {
        sink->loss(sink->self, event.capture_thread, 7, event.time_ns);
        run->sent.lost += 7;
        run->sent.digest += tp_hash_mix(1, (uint64_t)event.time_ns);
    }
    sink->event(sink->self, &event);
    add_event(&run->sent, &event);
}

/* Each of the first `talkers` sources sends 50 ms in turn, and is always ahead of its watermark. */
static void send_rounds(recording *run, size_t talkers, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        int64_t until_ns = run->times_ns[0] + 50 * TP_NS_PER_MS;
        for (size_t source = 0; source < talkers; source++) {
            run->sinks[source].watermark(run->sinks[source].self, run->times_ns[source]);
            while (run->times_ns[source] < until_ns)
                send_event(run, source);
        }
    }
}

static contents finish(recording *run, bool complete, tp_rewriter_totals *totals)
{
    tp_error error;
    assert_true(tp_rewriter_close(run->rewriter, complete, totals, &error));
    contents read = read_back(run->path);
    unlink(run->path);
    assert_int_equal(read.complete, complete);
    assert_int_equal(read.events, run->sent.events);
    assert_int_equal(read.lost, run->sent.lost);
    return read;
}

static void merges_sources_even_when_one_is_silent(void **state)
{
    (void)state;
    for (uint32_t version = 4; version <= 6; version += 2) {
        recording run;
        begin(&run, version);
        send_rounds(&run, version == 4 ? SOURCES : SOURCES - 1, 160);
        tp_rewriter_totals totals;
        contents read = finish(&run, true, &totals);
        assert_int_equal(read.digest, run.sent.digest);
        assert_int_equal(totals.delayed, 0);
        assert_true(read.watermarks >= 3);
    }
}

/* The events of a source that is ahead are held back for a sequence point, and the other's not. */
static void keeps_a_loss_in_place_when_its_source_lags(void **state)
{
    (void)state;
    recording run;
    begin(&run, 4);
    run.loss_odds = 2;
    run.times_ns[0] = 100 * TP_NS_PER_MS;
    for (int i = 0; i < 10000; i++)
        for (size_t source = 0; source < SOURCES; source++) {
            run.sinks[source].watermark(run.sinks[source].self, run.times_ns[source]);
            send_event(&run, source);
        }
    contents read = finish(&run, true, NULL);
    assert_int_equal(read.digest, run.sent.digest);
}

static void delays_an_event_whose_place_is_closed(void **state)
{
    (void)state;
    recording run;
    begin(&run, 4);
    send_rounds(&run, 1, 170);
    send_event(&run, 1);
    tp_rewriter_totals totals;
    (void)finish(&run, false, &totals);
    assert_int_equal(totals.delayed, 1);
}

static void is_readable_after_each_flush(void **state)
{
    (void)state;
    recording run;
    begin(&run, 6);
    for (int i = 0; i < 4; i++) {
        tp_error error;
        send_rounds(&run, SOURCES, 1);
        assert_true(tp_rewriter_flush(run.rewriter, &error));
        contents read = read_back(run.path);
        assert_int_equal(read.digest, run.sent.digest);
        assert_false(read.complete);
    }
    (void)finish(&run, true, NULL);
}

static void keeps_what_fitted_when_a_write_fails(void **state)
{
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    recording run;
    begin(&run, 4);
    tp_error error;
    send_rounds(&run, SOURCES, 1);
    assert_true(tp_rewriter_flush(run.rewriter, &error));
    uint64_t fitted = run.sent.digest;

    (void)signal(SIGXFSZ, SIG_IGN);
    rlim_t limit = tp_rewriter_get_totals(run.rewriter).bytes + 1000;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, usual.rlim_max});
    send_rounds(&run, SOURCES, 1);
    bool flushed = tp_rewriter_flush(run.rewriter, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(flushed);
    assert_non_null(strstr(error.message, run.path));
    assert_false(tp_rewriter_close(run.rewriter, true, NULL, &error));

    contents read = read_back(run.path);
    unlink(run.path);
    assert_int_equal(read.digest, fitted);
    assert_false(read.complete);
}

static void the_encoder_refuses_what_it_cannot_write(void **state)
{
    (void)state;
    tp_buffer out = {0};
    tp_nettrace_writer *writer =
        tp_nettrace_writer_new(&(tp_nettrace_header){.version = 4, .pointer_size = 4}, &out);
    size_t header_bytes = out.size;
    tp_wire_field field = {.name = "n", .type = TP_TYPE_VARINT};
    tp_nettrace_metadata metadata = {.provider = "Test", .fields = &field, .field_count = 1};
    assert_int_equal(tp_nettrace_write_metadata(writer, &metadata), -ENOTSUP);
    tp_nettrace_event event = {.metadata_id = 1,
                               .payload_bytes = TP_NETTRACE_MAX_PAYLOAD_BYTES + 1};
    assert_int_equal(tp_nettrace_write_event(writer, &event), -E2BIG);
    assert_int_equal(tp_nettrace_writer_flush(writer), 0);

    field.type = TP_TYPE_I32;
    out.failed = true;
    assert_int_equal(tp_nettrace_write_metadata(writer, &metadata), -ENOMEM);
    out.failed = false;
    assert_int_equal(tp_nettrace_write_end(writer), -ENOMEM);
    assert_int_equal(out.size, header_bytes);
    tp_nettrace_writer_free(writer);
    tp_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_sources_even_when_one_is_silent),
        cmocka_unit_test(keeps_a_loss_in_place_when_its_source_lags),
        cmocka_unit_test(delays_an_event_whose_place_is_closed),
        cmocka_unit_test(is_readable_after_each_flush),
        cmocka_unit_test(keeps_what_fitted_when_a_write_fails),
        cmocka_unit_test(the_encoder_refuses_what_it_cannot_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
