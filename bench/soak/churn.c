/* churn EVENTS: once somebody listens, writes that many events from ever new threads, on ever new
 * stacks, printing its progress. */
#include <tracepipe/tracepipe.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EVENTS_PER_THREAD = 2500,
    DEPTH = 16,
    POLL_US = 10000
};

TP_PROVIDER(churn, "Example-Churn");
TP_EVENT(churn, pair, 1, TP_LEVEL_INFO, 0, TP_I32(path), TP_I32(index));

static volatile int turns;

/* The bits of `path` choose between two call sites at each level. */
__attribute__((noinline)) static void descend(int path, int depth)
{
    if (depth == 0) {
        for (int index = 0; index < EVENTS_PER_THREAD; index++)
            TP_WRITE(churn, pair, path, index);
    } else if (path >> (depth - 1) & 1) {
        descend(path, depth - 1);
        turns++;
    } else {
        descend(path, depth - 1);
        turns--;
    }
}

static void *write_events(void *round)
{
    descend(*(int *)round, DEPTH);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2 || tp_init(NULL) != 0)
        return 1;
    setlinebuf(stdout);
    puts("ready");
    while (!TP_ENABLED(churn, pair))
        usleep(POLL_US);
    long events = strtol(argv[1], NULL, 10);
    for (int round = 1; (round - 1L) * EVENTS_PER_THREAD < events; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, write_events, &round) != 0)
            return 1;
        pthread_join(thread, NULL);
        printf("%ld\n", (long)round * EVENTS_PER_THREAD);
    }
    pause();
    return 0;
}
