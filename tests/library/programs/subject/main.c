#include <string.h>
#include <time.h>

#include "subject.h"

TP_DEFINE_PROVIDER(test, "Test");
TP_DEFINE_EVENT(test, pair);
TP_DEFINE_SPAN(test, job);

void await_end_of_input(void)
{
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Nothing calls tp_shutdown() at the end: exit() must complete the trace. */
int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const long *numbers);
    } modes[] = {
        {"flood", run_flood},       {"churn", run_churn},     {"ticker", run_ticker},
        {"family", run_family},     {"clock", run_clock},     {"fields", run_fields},
        {"stacks", run_stacks},     {"split", run_split},     {"jit", run_jit},
        {"counters", run_counters}, {"starved", run_starved}, {"crash", run_crash},
        {"leave", run_leave},       {"bursts", run_bursts},   {"duplicates", run_duplicates}};
    if (getenv("SANDBOXED"))
        enter_sandbox();
    long numbers[2] = {0};
    for (int at = 2; at < argc && at < 4; at++)
        numbers[at - 2] = strtol(argv[at], NULL, 10);
    for (size_t at = 0; argc > 1 && at < sizeof modes / sizeof *modes; at++) {
        if (strcmp(argv[1], modes[at].name) == 0) {
            REQUIRE(tp_init(NULL) == 0);
            modes[at].run(numbers);
            return 0;
        }
    }
    return 2;
}
