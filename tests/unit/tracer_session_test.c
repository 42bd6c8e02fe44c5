#include "tracer_support.h"

TP_PROVIDER(shop, "Test-Shop");
TP_EVENT(shop, warning, 1, TP_LEVEL_WARNING, 0x1, TP_I32(value));
TP_EVENT(shop, info, 2, TP_LEVEL_INFO, 0x2);
TP_EVENT(shop, verbose, 3, TP_LEVEL_VERBOSE, 0, TP_STRN(text));

/* Each event is written a different power of ten times, so a count tells which were kept. */
static void write_each_event(void)
{
    TP_WRITE(shop, warning, 7);
    for (int count = 0; count < 10; count++)
        TP_WRITE(shop, info);
    for (int count = 0; count < 100; count++)
        TP_WRITE(shop, verbose, "text", 4);
}

static void sessions_choose_by_keyword_level_and_id(void **unused)
{
    (void)unused;
    static const uint32_t second[] = {2};
    static const tp_id_filter only = {"Test-Shop", second, 1, false};
    static const tp_id_filter except = {"Test-Shop", second, 1, true};
    static const struct {
        const char *providers;
        const tp_id_filter *filter;
        uint64_t kept;
    } cases[] = {{"Test-Shop", NULL, 111},
                 {"test-shop:0x1:5", NULL, 101},
                 {"Test-Shop:0x3:4", NULL, 11},
                 {"Test-Shop:0x3:3", NULL, 1},
                 {"Other", NULL, 0},
                 {"*", NULL, 111},
                 {"Test-Shop", &only, 10},
                 {"Test-Shop", &except, 101}};
    enum {
        CASES = sizeof cases / sizeof *cases
    };
    uint64_t sessions[CASES];
    for (size_t at = 0; at < CASES; at++) {
        tp_session_options options = counting(cases[at].providers);
        options.filters = cases[at].filter;
        options.filter_count = cases[at].filter != NULL;
        sessions[at] = start_session(options);
    }
    write_each_event();
    for (size_t at = 0; at < CASES; at++)
        assert_int_equal(stop_session(sessions[at]).events, cases[at].kept);
}

static void arguments_are_evaluated_only_for_a_listener(void **unused)
{
    (void)unused;
    int evaluations = 0;
    TP_WRITE(shop, warning, ++evaluations);
    uint64_t session = start_session(counting("Test-Shop"));
    TP_WRITE(shop, warning, ++evaluations);
    stop_session(session);
    TP_WRITE(shop, warning, ++evaluations);
    assert_int_equal(evaluations, 1);
}

static void sixty_four_sessions_run_at_once(void **unused)
{
    (void)unused;
    tp_session_options options = counting("Test-Shop");
    options.buffer_bytes = SMALLEST_BUFFER;
    uint64_t sessions[TP_MAX_SESSIONS];
    for (size_t at = 0; at < TP_MAX_SESSIONS; at++)
        sessions[at] = start_session(options);
    uint64_t refused = 0;
    assert_int_equal(tp_session_start(&options, &refused), -EMFILE);
    write_each_event();
    for (size_t at = 0; at < TP_MAX_SESSIONS; at++)
        assert_int_equal(stop_session(sessions[at]).events, 111);
    assert_int_equal(tp_session_stop(sessions[0], NULL), -ENOENT);
}

static void a_memory_session_is_bounded_and_counts_the_rest(void **unused)
{
    (void)unused;
    enum {
        WRITTEN = 300000
    };
    tp_session_options options = {.size = sizeof options,
                                  .providers = "Test-Shop",
                                  .output = TP_OUTPUT_MEMORY,
                                  .buffer_bytes = SMALLEST_BUFFER};
    uint64_t session = start_session(options);
    for (int count = 0; count < WRITTEN; count++)
        TP_WRITE(shop, warning, count);
    tp_session_result result = stop_session(session);
    assert_int_equal(result.events + result.lost, WRITTEN);
    assert_in_range(result.trace_bytes, 1000, 3 * SMALLEST_BUFFER);
    assert_memory_equal(result.data, "Nettrace", 8);
    free(result.data);
}

static void what_cannot_be_written_is_counted(void **unused)
{
    (void)unused;
    enum {
        LONGEST = TP_MAX_PAYLOAD_BYTES / 2 - 1
    };
    static char text[8 * LONGEST];
    memset(text, 'x', sizeof text);
    tp_session_options options = counting("Test-Shop");
    options.buffer_bytes = SMALLEST_BUFFER;
    options.flags = TP_SESSION_BLOCK;
    uint64_t session = start_session(options);
    for (int count = 0; count < 20; count++)
        TP_WRITE(shop, verbose, text, LONGEST);
    TP_WRITE(shop, verbose, text, LONGEST + 1);
    TP_WRITE(shop, verbose, text, sizeof text);
    tp_event_write(TP_EVENT_HANDLE(shop, warning), NULL, 0, NULL);
    const tp_write_options unknown_flag = {.size = sizeof unknown_flag, .flags = 0x80};
    TP_WRITE_WITH(&unknown_flag, shop, info);
    tp_session_result result = stop_session(session);
    assert_int_equal(result.events, 20);
    assert_int_equal(result.lost, 4);
}

static void sized_options_may_be_shorter_or_longer(void **unused)
{
    (void)unused;
    struct {
        tp_session_options known;
        uint64_t newer;
    } longer = {counting("Test-Shop"), 0};
    longer.known.size = sizeof longer;
    uint64_t session = 0;
    assert_int_equal(tp_session_start(&longer.known, &session), 0);
    tp_session_result shorter = {.size = offsetof(tp_session_result, lost), .lost = 99};
    write_each_event();
    assert_int_equal(tp_session_stop(session, &shorter), 0);
    assert_int_equal(shorter.events, 111);
    assert_int_equal(shorter.lost, 99);

    longer.newer = 1;
    assert_int_equal(tp_session_start(&longer.known, &session), -E2BIG);
    longer.known.size = 0;
    assert_int_equal(tp_session_start(&longer.known, &session), -EINVAL);
}

static void errors_are_returned_and_errno_stays(void **unused)
{
    (void)unused;
    errno = EDOM;
    uint64_t session = 0;
    tp_session_options options = {
        .size = sizeof options, .providers = "Test-Shop", .path = "/no/such/folder/trace"};
    assert_int_equal(tp_session_start(&options, &session), -ENOENT);
    options.providers = "Test-Shop:zebra";
    assert_int_equal(tp_session_start(&options, &session), -EINVAL);
    assert_int_equal(tp_init(NULL), -EALREADY);

    options.providers = "Test-Shop";
    options.path = "/dev/full";
    options.flags = TP_SESSION_BLOCK;
    options.buffer_bytes = SMALLEST_BUFFER;
    session = start_session(options);
    for (int count = 0; count < 1000; count++)
        write_each_event();
    assert_int_equal(tp_session_stop(session, NULL), -ENOSPC);
    tp_shutdown();
    assert_int_equal(tp_session_start(&options, &session), -ESRCH);
    assert_int_equal(errno, EDOM);
}

static void note_end(void *ended, uint64_t session)
{
    *(_Atomic uint64_t *)ended = session;
}

static void a_vanished_reader_ends_its_session(void **unused)
{
    (void)unused;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    _Atomic uint64_t ended = 0;
    uint64_t session = start_session((tp_session_options){.size = sizeof(tp_session_options),
                                                          .providers = "Test-Shop",
                                                          .output = TP_OUTPUT_DESCRIPTOR,
                                                          .descriptor = ends[1],
                                                          .ended = note_end,
                                                          .context = &ended});
    close(ends[0]);
    write_each_event();
    AWAIT(ended == session);
    assert_false(TP_ENABLED(shop, info));
    assert_int_equal(tp_session_stop(session, NULL), -EPIPE);
    assert_int_equal(close(ends[1]), 0);
}

static struct {
    atomic_int enables;
    atomic_int disables;
    tp_enable_info info;
    char colour[8];
    int stop_result;
} heard;

static void on_enable(void *context, const tp_enable_info *info)
{
    (void)context;
    heard.info = *info;
    tp_argument_find(info->arguments, "colour", heard.colour, sizeof heard.colour);
    /* More than the buffer holds, which the library's own thread cannot wait out. */
    for (int count = 0; count < 50000; count++)
        TP_WRITE(shop, warning, count);
    if (!info->enabled)
        heard.stop_result = tp_session_stop(info->session, NULL);
    ++*(info->enabled ? &heard.enables : &heard.disables);
}

static void callbacks_hear_of_sessions_and_can_write_to_them(void **unused)
{
    (void)unused;
    tp_session_options options = counting("Test-Shop:0x5:4:size=1;colour=\"a;b\"");
    options.flags = TP_SESSION_BLOCK;
    options.buffer_bytes = SMALLEST_BUFFER;
    assert_int_equal(tp_provider_set_callback(TP_PROVIDER_HANDLE(shop), on_enable, NULL), 0);
    uint64_t session = start_session(options);
    assert_int_equal(heard.enables, 1);
    assert_int_equal(heard.info.session, session);
    assert_int_equal(heard.info.keywords, 0x5);
    assert_int_equal(heard.info.level, 4);
    assert_string_equal(heard.colour, "a;b");

    assert_int_equal(tp_provider_set_callback(TP_PROVIDER_HANDLE(shop), on_enable, NULL), 0);
    AWAIT(heard.enables == 2);
    tp_session_result result = stop_session(session);
    assert_int_equal(heard.disables, 1);
    assert_int_equal(heard.stop_result, -EINPROGRESS);
    assert_int_equal(result.events, 3 * 50000);
    tp_provider_set_callback(TP_PROVIDER_HANDLE(shop), NULL, NULL);

    char value[2];
    assert_int_equal(tp_argument_find("a=bc", "a", value, sizeof value), -ERANGE);
    assert_int_equal(tp_argument_find("a=bc", "b", value, sizeof value), -ENOENT);
}

static void events_outlive_their_provider(void **unused)
{
    (void)unused;
    uint64_t session = start_session(counting("Plugin"));
    for (int round = 0; round < 100; round++) {
        struct {
            tp_provider provider;
            tp_event_type event;
            tp_field_spec fields[2];
        } *plugin = calloc(1, sizeof *plugin);
        assert_non_null(plugin);
        plugin->fields[0] = (tp_field_spec){"text", TP_FIELD_STR};
        const tp_event_options options = {
            .size = sizeof options, .name = "loaded", .fields = plugin->fields};
        assert_int_equal(tp_provider_register(&plugin->provider, "Plugin"), 0);
        assert_int_equal(tp_event_define(&plugin->event, &plugin->provider, &options), 0);
        tp_event_write(&plugin->event, (tp_arg[]){tp_arg_str("hello")}, 1, NULL);
        tp_provider_unregister(&plugin->provider);
        assert_false(tp_event_enabled(&plugin->event));
        free(plugin);
    }
    assert_int_equal(stop_session(session).events, 100);
}

static void bad_definitions_are_refused(void **unused)
{
    (void)unused;
    tp_field_spec fields[TP_MAX_FIELDS + 2] = {{"odd", 99}};
    tp_event_type event = {0};
    tp_event_options options = {.size = sizeof options, .name = "event", .fields = fields};
    assert_int_equal(tp_event_define(&event, TP_PROVIDER_HANDLE(shop), &options), -EINVAL);
    fields[0].type = TP_FIELD_OBJECT;
    assert_int_equal(tp_event_define(&event, TP_PROVIDER_HANDLE(shop), &options), -EINVAL);
    for (uint32_t type = TP_FIELD_OBJECT; type <= TP_FIELD_BOOL;
         type += TP_FIELD_BOOL - TP_FIELD_OBJECT) {
        for (size_t at = 0; at <= TP_MAX_FIELDS; at++)
            fields[at] = (tp_field_spec){"again", type};
        assert_int_equal(tp_event_define(&event, TP_PROVIDER_HANDLE(shop), &options), -E2BIG);
    }
    options.fields = NULL;
    assert_int_equal(tp_event_define(&event, &(tp_provider){0}, &options), -EINVAL);
    assert_int_equal(
        tp_event_define(TP_EVENT_HANDLE(shop, info), TP_PROVIDER_HANDLE(shop), &options),
        -EALREADY);
}

static void methods_belong_to_modules(void **unused)
{
    (void)unused;
    static const char code[64];
    uint64_t session = start_session(counting("Test-Shop"));
    tp_method_options method = {
        .size = sizeof method, .name = "run", .code = code, .code_bytes = sizeof code};
    uint64_t address = 0;
    assert_int_equal(tp_method_register(&method, &address), -ENOENT);
    assert_int_equal(tp_module_register("script", &method.module), 0);
    assert_int_equal(tp_method_register(&method, &address), 0);
    assert_ptr_equal(address, code);
    assert_int_equal(tp_method_register(&method, &address), -EEXIST);

    method.code = NULL;
    uint64_t invented[300];
    for (size_t at = 0; at < 300; at++) {
        assert_int_equal(tp_method_register(&method, &invented[at]), 0);
        assert_true(at == 0 || invented[at] >= invented[at - 1] + sizeof code);
    }
    assert_int_equal(tp_module_unregister(method.module), 0);
    for (size_t at = 0; at < 300; at++)
        assert_int_equal(tp_method_unregister(invented[at]), -ENOENT);
    assert_int_equal(stop_session(session).events, 0);
}

static tp_counter *short_lived;
static atomic_int poll_count;

static double free_on_third_poll(void *context)
{
    (void)context;
    if (poll_count == 2)
        tp_counter_free(short_lived);
    return ++poll_count;
}

static void a_counter_may_free_itself(void **unused)
{
    (void)unused;
    const tp_counter_options options = {
        .size = sizeof options, .name = "polls", .poll = free_on_third_poll};
    assert_int_equal(tp_counter_new(&short_lived, TP_PROVIDER_HANDLE(shop), &options), 0);
    uint64_t session = start_session(counting("Test-Shop:0:4:EventCounterIntervalSec=0.01"));
    AWAIT(poll_count == 3);
    /* The first poll is the baseline, and the third has nothing left to publish. */
    assert_int_equal(stop_session(session).events, 1);
    assert_int_equal(poll_count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACER_TEST(sessions_choose_by_keyword_level_and_id),
        TRACER_TEST(arguments_are_evaluated_only_for_a_listener),
        TRACER_TEST(sixty_four_sessions_run_at_once),
        TRACER_TEST(a_memory_session_is_bounded_and_counts_the_rest),
        TRACER_TEST(what_cannot_be_written_is_counted),
        TRACER_TEST(sized_options_may_be_shorter_or_longer),
        TRACER_TEST(errors_are_returned_and_errno_stays),
        TRACER_TEST(a_vanished_reader_ends_its_session),
        TRACER_TEST(callbacks_hear_of_sessions_and_can_write_to_them),
        TRACER_TEST(events_outlive_their_provider),
        TRACER_TEST(bad_definitions_are_refused),
        TRACER_TEST(methods_belong_to_modules),
        TRACER_TEST(a_counter_may_free_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
