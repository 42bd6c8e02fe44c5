/* Modes that treat the library as awkward hosts do. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "subject.h"

void enter_sandbox(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_fprog filter = {1, &allow};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void report_crash(int signal_number)
{
    pid_t reporter = fork();
    if (reporter == 0)
        _exit(0);
    REQUIRE(waitpid(reporter, NULL, 0) == reporter);
    exit(signal_number);
}

/* A crash handler that forks and calls exit(), while the library holds its lock. */
void run_crash(const long *numbers)
{
    (void)numbers;
    static tp_provider provider;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, NULL);
    tp_provider_register(&provider, mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static tp_counter *left_behind;

/* Stands for a thread that runs on while exit() unregisters the providers. */
__attribute__((destructor(150))) static void count_on(void)
{
    if (!left_behind)
        return;
    tp_counter_add(left_behind, 1);
    printf("%s\n", was_watched_block_freed() ? "freed" : "kept");
    tp_counter_free(left_behind);
}

void run_leave(const long *numbers)
{
    (void)numbers;
    const tp_counter_options options = {.size = sizeof options, .name = "left"};
    REQUIRE(tp_counter_new(&left_behind, TP_PROVIDER_HANDLE(test), &options) == 0);
    watch_block(left_behind);
}
