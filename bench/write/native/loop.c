/* loop THREADS EVENTS_EACH: prints the writers' CPU nanoseconds an event, then the process's.
 * The events are written ten frames deep. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(WITH_LTTNG)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"
#define WRITE(a, b) lttng_ust_tracepoint(bench, pair, a, b)
#define START() 0
#define FINISH()
#elif defined(WITH_CLOCK)
#define WRITE(a, b) clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0})
#define START() 0
#define FINISH()
#else
#include <tracepipe/tracepipe.h>
TP_PROVIDER(bench, "Bench");
TP_EVENT(bench, pair, 1, TP_LEVEL_INFO, 0x1, TP_I32(a), TP_I32(b));
#define WRITE(a, b) TP_WRITE(bench, pair, a, b)
#define START() tp_init(NULL)
#define FINISH() tp_shutdown()
#endif

enum {
    MOST_THREADS = 64,
    OWN_FRAMES = 8 /* under those of the thread's function and of libc */
};

static int events_each;

static double cpu_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    for (int number = 0; depth == 1 && number < events_each; number++)
        WRITE(depth, number);
    __asm__ volatile(""); /* keeps the recursion from becoming a loop */
}

static void *write_events(void *spent_ns)
{
    double before_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID);
    descend(OWN_FRAMES);
    *(double *)spent_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    return NULL;
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MOST_THREADS || START() != 0)
        return 2;
    events_each = atoi(argv[2]);
    pthread_t threads[MOST_THREADS];
    double spent_ns[MOST_THREADS];
    double writers_ns = 0;
    double before_ns = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (int at = 0; at < count; at++)
        pthread_create(&threads[at], NULL, write_events, &spent_ns[at]);
    for (int at = 0; at < count; at++) {
        pthread_join(threads[at], NULL);
        writers_ns += spent_ns[at];
    }
    FINISH();
    double events = (double)count * events_each;
    printf("%g %g\n", writers_ns / events, (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns) / events);
    return 0;
}
