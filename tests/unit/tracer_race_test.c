/* Races: some forced at a chosen point, the rest by volume, for the sanitizers to judge. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "tracer_support.h"

TP_PROVIDER(race, "Test-Race");
TP_EVENT_FULL(race, pair, 1, 0, TP_OPCODE_INFO, TP_EVENT_NO_STACK, TP_LEVEL_INFO, 0, TP_I32(a),
              TP_I32(b));
TP_EVENT(race, text, 2, TP_LEVEL_INFO, 0, TP_STR(text));
TP_SPAN(race, work, 3, TP_LEVEL_INFO, 0);

static pthread_t spawn(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

/* A stack walker runs inside a write, after its clock was read: a place to hold a writer. */
static atomic_bool is_held;
static atomic_bool may_go_on;

static size_t hold_inside(void *context, uint64_t *frames, size_t capacity)
{
    (void)context;
    (void)frames;
    (void)capacity;
    is_held = true;
    while (!may_go_on)
        usleep(POLL_US);
    return 0;
}

static void *write_held(void *unused)
{
    const tp_thread_options options = {.size = sizeof options, .walk_stack = hold_inside};
    tp_thread_configure(&options);
    TP_WRITE(race, text, "late");
    return unused;
}

static pthread_t hold_a_writer(void)
{
    is_held = may_go_on = false;
    pthread_t thread = spawn(write_held, NULL);
    AWAIT(is_held);
    return thread;
}

static ptrdiff_t count_bytes(void *total, const void *data, size_t size)
{
    *(atomic_size_t *)total += size;
    return discard(NULL, data, size);
}

static void a_stalled_writer_holds_up_no_other_event(void **unused)
{
    (void)unused;
    atomic_size_t total = 0;
    tp_session_options options = counting("Test-Race");
    options.write = count_bytes;
    options.context = &total;
    uint64_t session = start_session(options);
    AWAIT(total > 0);
    pthread_t thread = hold_a_writer();
    for (int round = 0; round < 3; round++) {
        size_t before = total;
        TP_WRITE(race, pair, 1, 2);
        AWAIT(total > before);
    }
    may_go_on = true;
    pthread_join(thread, NULL);
    tp_session_result result = stop_session(session);
    assert_int_equal(result.events, 4);
    assert_true(result.retimed >= 1);
}

static void a_stop_waits_for_a_writer_that_is_inside(void **unused)
{
    (void)unused;
    uint64_t session = start_session(counting("Test-Race"));
    pthread_t thread = hold_a_writer();
    assert_int_equal(tp_session_request_stop(session), 0);
    AWAIT(!TP_ENABLED(race, text));
    usleep(20 * POLL_US);
    may_go_on = true;
    assert_int_equal(stop_session(session).events, 1);
    pthread_join(thread, NULL);
}

static void a_writer_that_never_leaves_keeps_its_memory(void **unused)
{
    (void)unused;
    uint64_t abandoned = start_session(counting("Test-Race"));
    pthread_t thread = hold_a_writer();
    assert_int_equal(stop_session(abandoned).events, 0);
    uint64_t next = start_session(counting("Test-Race"));
    may_go_on = true;
    pthread_join(thread, NULL);
    assert_int_equal(stop_session(next).events, 0);
}

static void end_slowly(void *has_ended, uint64_t session)
{
    (void)session;
    usleep(50 * POLL_US);
    *(atomic_bool *)has_ended = true;
}

static void a_stop_waits_for_the_ended_callback(void **unused)
{
    (void)unused;
    static atomic_bool has_ended;
    tp_session_options options = counting("Test-Race");
    options.ended = end_slowly;
    options.context = &has_ended;
    stop_session(start_session(options));
    assert_true(has_ended);
}

enum {
    CROWD = 100, /* more threads than the smallest buffer has chunks */
    EVENTS_EACH = 300
};

static pthread_barrier_t all_done;

static void *write_then_idle(void *unused)
{
    for (int count = 0; count < EVENTS_EACH; count++)
        TP_WRITE(race, pair, count, 0);
    pthread_barrier_wait(&all_done);
    return unused;
}

static void idle_threads_give_up_their_chunks(void **unused)
{
    (void)unused;
    tp_session_options options = counting("Test-Race");
    options.flags = TP_SESSION_BLOCK;
    options.buffer_bytes = SMALLEST_BUFFER;
    uint64_t session = start_session(options);
    pthread_barrier_init(&all_done, NULL, CROWD);
    pthread_t threads[CROWD];
    for (size_t at = 0; at < CROWD; at++)
        threads[at] = spawn(write_then_idle, NULL);
    for (size_t at = 0; at < CROWD; at++)
        pthread_join(threads[at], NULL);
    tp_session_result result = stop_session(session);
    assert_int_equal(result.events, CROWD * EVENTS_EACH);
    assert_int_equal(result.lost, 0);
}

static void write_from_handler(int signal_number)
{
    TP_WRITE_FROM_SIGNAL(race, pair, signal_number, 0);
}

static size_t raise_inside(void *context, uint64_t *frames, size_t capacity)
{
    (void)context;
    (void)frames;
    (void)capacity;
    raise(SIGUSR1);
    return 0;
}

static pthread_key_t late_key;

static void write_while_exiting(void *value)
{
    TP_WRITE(race, text, value);
}

static void *write_awkwardly(void *unused)
{
    raise(SIGUSR1); /* before the thread has a writer */
    const tp_thread_options options = {.size = sizeof options, .walk_stack = raise_inside};
    tp_thread_configure(&options);
    TP_WRITE(race, text, "interrupted");
    pthread_setspecific(late_key, "after the library's own destructor");
    return unused;
}

static void signal_handlers_and_exiting_threads_can_write(void **unused)
{
    (void)unused;
    uint64_t session = start_session(counting("Test-Race"));
    TP_WRITE(race, pair, 0, 0); /* so that the library's key is the older */
    pthread_key_create(&late_key, write_while_exiting);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = write_from_handler}, NULL);
    pthread_join(spawn(write_awkwardly, NULL), NULL);
    assert_int_equal(stop_session(session).events, 5);
}

static atomic_bool is_over;
static _Atomic uint64_t written;
static atomic_int bad_children;

static void *write_briefly(void *unused)
{
    for (int count = 0; count < 200; count++) {
        tp_span span;
        TP_WRITE(race, pair, count, count);
        TP_BEGIN(&span, race, work);
        TP_WRITE(race, text, "some text");
        TP_END(&span, race, work);
    }
    written += 4 * 200;
    return unused;
}

static void *write_on(void *unused)
{
    while (!is_over)
        write_briefly(NULL);
    return unused;
}

static void *churn_threads(void *unused)
{
    for (pthread_t thread; !is_over && pthread_create(&thread, NULL, write_briefly, NULL) == 0;)
        pthread_join(thread, NULL);
    return unused;
}

static void *fork_on(void *unused)
{
    while (!is_over) {
        pid_t child = fork();
        if (child == 0) {
            write_briefly(NULL);
            _exit(TP_ENABLED(race, pair) || tp_session_request_stop(1) != -ENOENT);
        }
        int status = -1;
        waitpid(child, &status, 0);
        bad_children += status != 0;
        usleep(20 * POLL_US);
    }
    return unused;
}

static void start_and_stop_sessions(uint64_t seed)
{
    uint64_t sessions[3] = {0};
    for (int round = 0; round < 16; round++) {
        uint64_t *session = &sessions[random_below(&seed, 3)];
        if (*session)
            stop_session(*session);
        tp_session_options options =
            counting(round % 4 ? "Test-Race" : "Test-Race," TP_SAMPLER_PROVIDER);
        options.buffer_bytes = SMALLEST_BUFFER;
        options.flags = (uint32_t)random_below(&seed, 8);
        options.format_version = round % 2 ? 4 : 6;
        *session = start_session(options);
    }
}

static void sessions_come_and_go_under_writing_exiting_and_forking(void **unused)
{
    tp_session_options small = counting("Test-Race");
    small.buffer_bytes = SMALLEST_BUFFER;
    uint64_t witness = start_session(small);
    pthread_t threads[] = {spawn(write_on, NULL), spawn(churn_threads, NULL), spawn(fork_on, NULL)};
    start_and_stop_sessions(1);
    is_over = true;
    for (size_t at = 0; at < 3; at++)
        pthread_join(threads[at], NULL);
    tp_session_result result = stop_session(witness);
    assert_int_equal(result.events + result.lost, written);
    assert_int_equal(bad_children, 0);

    /* The whole library, too, may stop and start under a writer. */
    is_over = false;
    pthread_t writer = spawn(write_on, NULL);
    for (int round = 0; round < 5; round++) {
        tp_shutdown();
        assert_int_equal(start_library(unused), 0);
        start_session(small);
    }
    is_over = true;
    pthread_join(writer, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACER_TEST(a_stalled_writer_holds_up_no_other_event),
        TRACER_TEST(a_stop_waits_for_a_writer_that_is_inside),
        TRACER_TEST(a_writer_that_never_leaves_keeps_its_memory),
        TRACER_TEST(a_stop_waits_for_the_ended_callback),
        TRACER_TEST(idle_threads_give_up_their_chunks),
        TRACER_TEST(signal_handlers_and_exiting_threads_can_write),
        TRACER_TEST(sessions_come_and_go_under_writing_exiting_and_forking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
