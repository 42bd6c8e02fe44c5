/* own-cpu COMMAND...: runs it, and prints "own SECONDS": its CPU time without its children's. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    /* Until it is reaped, a process's clock can still be read. */
    siginfo_t ending;
    clockid_t clock;
    struct timespec used;
    if (child < 0 || clock_getcpuclockid(child, &clock) != 0 ||
        waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT) != 0 ||
        clock_gettime(clock, &used) != 0) {
        perror("own-cpu");
        return 1;
    }
    waitpid(child, NULL, 0);
    printf("own %lld.%09ld\n", (long long)used.tv_sec, used.tv_nsec);
    return ending.si_status;
}
