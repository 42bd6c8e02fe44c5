/* Preloaded, this starts the library before its host has started .NET. */
#include <pthread.h>
#include <tracepipe/tracepipe.h>
#include <unistd.h>

TP_PROVIDER(early, "Early");
TP_EVENT(early, heartbeat, 1, TP_LEVEL_INFO, 0);

static void *beat(void *unused)
{
    while (usleep(1000) == 0)
        TP_WRITE(early, heartbeat);
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t thread;
    if (tp_init(NULL) == 0)
        pthread_create(&thread, NULL, beat, NULL);
}
