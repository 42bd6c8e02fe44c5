/* Modes that write many events. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "subject.h"

enum {
    MOST_THREADS = 64
};

TP_EVENT(test, clock_read, 4, TP_LEVEL_INFO, 0x1, TP_U64(before_ns));

static long events_each;
static atomic_int next_writer;
static pthread_barrier_t together;

static void *write_pairs(void *unused)
{
    int writer = next_writer++;
    pthread_barrier_wait(&together);
    for (int number = 0; number < events_each; number++)
        TP_WRITE(test, pair, writer, number);
    return unused;
}

static void run_threads(long count, void *(*run)(void *))
{
    pthread_t threads[MOST_THREADS];
    for (long at = 0; at < count; at++)
        REQUIRE(pthread_create(&threads[at], NULL, run, NULL) == 0);
    for (long at = 0; at < count; at++)
        pthread_join(threads[at], NULL);
}

/* flood THREADS EVENTS_EACH */
void run_flood(const long *numbers)
{
    events_each = numbers[1];
    pthread_barrier_init(&together, NULL, (unsigned)numbers[0]);
    run_threads(numbers[0], write_pairs);
}

static void *write_new_stacks(void *unused)
{
    int writer = next_writer++;
    for (int number = 0; number < events_each; number++) {
        const uint64_t frames[] = {(uint64_t)writer << 24 | (uint64_t)number << 4 | 1, 0x1000};
        const tp_write_options options = {
            .size = sizeof options, .frames = frames, .frame_count = 2};
        TP_WRITE_WITH(&options, test, pair, writer, number);
    }
    return unused;
}

/* getrusage() would count the memory of the parent before exec. */
static void print_peak_memory(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    REQUIRE(status);
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            printf("%ld\n", strtol(line + strlen("VmHWM:"), NULL, 10));
    }
    fclose(status);
}

/* churn ROUNDS EVENTS_EACH: four new threads a round, and never the same stack twice. Prints the
 * peak memory in KiB after each quarter. */
void run_churn(const long *numbers)
{
    events_each = numbers[1];
    for (long round = 1; round <= numbers[0]; round++) {
        run_threads(4, write_new_stacks);
        if (round % (numbers[0] / 4) == 0)
            print_peak_memory();
    }
}

static void *tick(void *burst)
{
    for (int number = 0;; usleep(1000)) {
        for (long count = 0; count < *(const long *)burst; count++)
            TP_WRITE(test, pair, 0, number++);
    }
    return NULL;
}

/* ticker BURST: one event at once, then that many each millisecond until input ends. */
void run_ticker(const long *numbers)
{
    static long burst;
    burst = numbers[0];
    TP_WRITE(test, pair, -1, -1);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, tick, &burst) == 0);
    await_end_of_input();
}

/* A child that merely exits, then one that starts the library again. Prints the second's id. */
void run_family(const long *numbers)
{
    (void)numbers;
    pid_t child = 0;
    for (int writer = 1; writer <= 2; writer++) {
        TP_WRITE(test, pair, 0, writer);
        if ((child = fork()) == 0) {
            REQUIRE(writer == 1 || tp_init(NULL) == 0);
            TP_WRITE(test, pair, writer, 0);
            exit(0);
        }
        int status = -1;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    printf("%d\n", child);
    await_end_of_input();
}

/* Each event holds the monotonic clock from just before it, and so just after the one before. */
void run_clock(const long *numbers)
{
    for (long count = 0; count < numbers[0]; count++) {
        struct timespec now;
        if (count % 10 == 0)
            usleep(5000);
        clock_gettime(CLOCK_MONOTONIC, &now);
        TP_WRITE(test, clock_read, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
    }
}
