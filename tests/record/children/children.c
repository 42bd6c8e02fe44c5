/* Makes more processes and threads than a recorder expects: `children crowd N` or `children storm
 * PID`.
 */
#include <tracepipe/tracepipe.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STORM_WORKERS = 60,
    STORM_THREADS = 15,
    STORM_CHILDREN = 300,
    STORM_FILL_US = 1000000,
    STORM_PAUSE_US = 40000,
    WORK_US = 1000,
};

static void work(long microseconds)
{
    for (clock_t end = clock() + microseconds; clock() < end;)
        continue;
}

static int wait_for_children(void)
{
    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    return failures;
}

/* Each child has a diagnostic server, and all are alive at once. */
static int crowd(int count)
{
    int started[2];
    int finished[2];
    if (pipe(started) != 0 || pipe(finished) != 0)
        return 1;
    char byte = 0;
    for (int i = 0; i < count; i++) {
        if (fork() != 0)
            continue;
        close(finished[1]);
        bool ok = tp_init(NULL) == 0 && write(started[1], &byte, 1) == 1 &&
                  read(finished[0], &byte, 1) == 0;
        tp_shutdown();
        _exit(!ok);
    }
    for (int i = 0; i < count; i++)
        if (read(started[0], &byte, 1) != 1)
            return 1;
    close(finished[1]);
    return wait_for_children();
}

static void *work_briefly(void *unused)
{
    work(WORK_US);
    return unused;
}

static void run_short_threads(void)
{
    for (int i = 0; i < STORM_THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work_briefly, NULL) == 0)
            pthread_join(thread, NULL);
        usleep(STORM_PAUSE_US);
    }
}

/* Fills the sampler's buffer while `recorder` is stopped, so that the workers' forks are lost. */
static int storm(pid_t recorder)
{
    if (kill(recorder, SIGSTOP) != 0)
        return 1;
    work(STORM_FILL_US);
    for (int i = 0; i < 100 * STORM_WORKERS; i++)
        prctl(PR_SET_NAME, "a small record");
    for (int i = 0; i < STORM_WORKERS; i++) {
        if (fork() == 0) {
            run_short_threads();
            _exit(0);
        }
    }
    if (kill(recorder, SIGCONT) != 0)
        return 1;
    for (int i = 0; i < STORM_CHILDREN; i++) {
        if (fork() == 0) {
            work(WORK_US);
            _exit(0);
        }
        usleep(WORK_US);
    }
    return wait_for_children();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 1;
    int number = (int)strtol(argv[2], NULL, 10);
    return strcmp(argv[1], "crowd") == 0 ? crowd(number) : storm(number);
}
