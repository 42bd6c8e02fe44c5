/* Modes whose few events are checked value by value. */
#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "subject.h"

TP_EVENT_FULL(test, numbers, 10, 3, 11, 0, TP_LEVEL_WARNING, 0x8000000000000001, TP_BOOL(yes),
              TP_I8(i8), TP_U8(u8), TP_I16(i16), TP_U16(u16), TP_I32(i32), TP_U32(u32), TP_I64(i64),
              TP_U64(u64), TP_F64(f64));
TP_EVENT(test, mixed, 11, TP_LEVEL_INFO, 0, TP_STR(text), TP_STR(missing), TP_STRN(part),
         TP_F32(f32), TP_GUID(guid), TP_OBJECT(outer, TP_I32(x), TP_OBJECT(inner, TP_STR(x))),
         TP_POINTER(pointer));
TP_EVENT(test, arrays, 12, TP_LEVEL_INFO, 0, TP_ARRAY(I16, shorts), TP_ARRAY(STR, words),
         TP_ARRAY(BOOL, flags), TP_ARRAY(F64, none));

static void write_array_of_objects(void)
{
    static tp_event_type event;
    static const tp_field_spec fields[] = {{"points", TP_FIELD_ARRAY | TP_FIELD_OBJECT},
                                           {"name", TP_FIELD_STR},
                                           {"x", TP_FIELD_I32},
                                           {0},
                                           {"last", TP_FIELD_U8},
                                           {0}};
    const tp_event_options options = {
        .size = sizeof options, .name = "shape", .id = 13, .fields = fields};
    REQUIRE(tp_event_define(&event, TP_PROVIDER_HANDLE(test), &options) == 0);
    const tp_arg points[] = {tp_arg_str("a"), tp_arg_i64(1), tp_arg_str("b"), tp_arg_i64(-2)};
    tp_event_write(&event, (tp_arg[]){tp_arg_data(points, 2), tp_arg_u64(9)}, 2, NULL);
}

static void write_spans(void)
{
    tp_span outer;
    tp_span inner;
    TP_BEGIN(&outer, test, job, "outer");
    TP_BEGIN(&inner, test, job, "inner");
    TP_WRITE(test, pair, 0, 1);
    TP_END(&inner, test, job);
    TP_END(&outer, test, job);
    TP_WRITE(test, pair, 0, 2);
}

void run_fields(const long *numbers)
{
    (void)numbers;
    const tp_activity guid = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}};
    errno = EDOM;
    TP_WRITE(test, numbers, true, -8, 200, -16, 60000, INT32_MIN, UINT32_MAX, INT64_MIN, UINT64_MAX,
             0.25);
    REQUIRE(errno == EDOM);
    TP_WRITE(test, mixed, "Zoë 😀 \xFF", NULL, "abcdef", 3, 1.5F, &guid, 7, "deep", (void *)0x1234);
    const int16_t shorts[] = {1, -2, 3};
    const char *const words[] = {"one", "", "three"};
    const bool flags[] = {true, false};
    TP_WRITE(test, arrays, shorts, 3, words, 3, flags, 2, NULL, 0);
    write_array_of_objects();
    write_spans();
    tp_type_load_end(tp_type_load_begin(), "Shop.Cart", 0x77);
}

TP_EVENT(test, paid, 1, TP_LEVEL_INFO, 0, TP_F64(amount));
TP_EVENT(test, after_span, 3, TP_LEVEL_INFO, 0, TP_I32(count));
TP_EVENT_FULL(test, newer, 1, 1, 0, 0, TP_LEVEL_INFO, 0, TP_STR(text));
TP_PROVIDER(twin, "Test");
TP_EVENT(twin, pair, 1, TP_LEVEL_INFO, 0x1, TP_I32(writer), TP_I32(number));
TP_PROVIDER(shouting, "TEST");
TP_EVENT(shouting, loud, 1, TP_LEVEL_INFO, 0, TP_U8(volume));

/* Events that share ids. Only the twin's is the same event as the first with its id. */
void run_duplicates(const long *numbers)
{
    (void)numbers;
    for (int round = 0; round < 2; round++) {
        tp_span span;
        TP_WRITE(test, pair, 1, 2);
        TP_WRITE(test, paid, 9.5);
        TP_WRITE(test, newer, "text");
        TP_WRITE(twin, pair, 3, 4);
        TP_WRITE(shouting, loud, 11);
        TP_BEGIN(&span, test, job, "title");
        TP_END(&span, test, job);
        TP_WRITE(test, after_span, 5);
    }
}

static void add_counter(tp_counter **counter, uint64_t kind, const char *name, const char *tags)
{
    const tp_counter_options options = {
        .size = sizeof options, .kind = kind, .name = name, .tags = tags, .unit = "ms"};
    REQUIRE(tp_counter_new(counter, TP_PROVIDER_HANDLE(test), &options) == 0);
}

static tp_counter *latency;
static tp_counter *requests;
static atomic_long polls;

/* Polled between any two readings of the others, so that each interval holds the same. */
static double fill_interval(void *context)
{
    (void)context;
    for (int value = 1; value <= 100; value++)
        tp_counter_record(latency, value);
    tp_counter_add(requests, 250);
    polls++;
    return -0.000125;
}

/* counters POLLS: ends once it has been polled that often. */
void run_counters(const long *numbers)
{
    tp_counter *gauge = NULL;
    add_counter(&latency, TP_COUNTER_HISTOGRAM, "latency", NULL);
    add_counter(&requests, TP_COUNTER_RATE, "requests", NULL);
    add_counter(&gauge, TP_COUNTER_GAUGE, "huge", "zone=west");
    tp_counter_set(gauge, 1.5e21);
    const tp_counter_options polled = {
        .size = sizeof polled, .name = "tiny", .poll = fill_interval};
    REQUIRE(tp_counter_new(&gauge, TP_PROVIDER_HANDLE(test), &polled) == 0);
    await_end_of_input();
    while (polls < numbers[0])
        usleep(10000);
}
