/* A mode that works in bursts much shorter than a scheduler tick. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "subject.h"

OWN_FRAME static void count_to(long end)
{
    for (long count = 0; count < end; count++)
        __asm__ volatile("");
}

static volatile long calls;

OWN_FRAME static void seven_tenths(long tenth)
{
    count_to(7 * tenth);
    calls++;
}

OWN_FRAME static void three_tenths(long tenth)
{
    count_to(3 * tenth);
    calls++;
}

static double counts_a_second(void)
{
    const long counts = 10000000;
    double began = thread_seconds();
    count_to(counts);
    return (double)counts / (thread_seconds() - began);
}

/* Scheduler ticks fall on multiples of the coarse clock's resolution. */
static void sleep_until_just_after_a_tick(void)
{
    const long second_ns = 1000000000;
    const long margin_ns = 300000;
    struct timespec tick;
    struct timespec now;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    clock_gettime(CLOCK_MONOTONIC, &now);
    long wake_ns = now.tv_nsec - now.tv_nsec % tick.tv_nsec + tick.tv_nsec + margin_ns;
    const struct timespec wake = {now.tv_sec + wake_ns / second_ns, wake_ns % second_ns};
    REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL) == 0);
}

static long longest_tenth;

static void *work_in_bursts(void *arguments)
{
    const int longest_sleep_us = 2000;
    const long *numbers = arguments;
    unsigned seed = 1;
    while (thread_seconds() * 1000 < (double)numbers[0]) {
        if (numbers[1])
            sleep_until_just_after_a_tick();
        else
            REQUIRE(usleep((unsigned)(rand_r(&seed) % longest_sleep_us)) == 0);
        long tenth = rand_r(&seed) % longest_tenth;
        seven_tenths(tenth);
        three_tenths(tenth);
    }
    return NULL;
}

/* bursts MILLISECONDS IN_STEP: a 70/30 split, on a thread that has done nothing else. */
void run_bursts(const long *numbers)
{
    const double longest_burst_seconds = 0.001;
    longest_tenth = (long)(counts_a_second() * longest_burst_seconds / 10);
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, work_in_bursts, (void *)numbers) == 0);
    REQUIRE(pthread_join(worker, NULL) == 0);
}
