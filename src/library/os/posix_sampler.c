/*
 * The CPU sampler. Its signals reach only threads that are running, so no sleep or system call of
 * the program is ever interrupted.
 *
 * Each thread has a timer that fires at every scheduler tick that finds it running. Where the
 * kernel allows, a thread that turns out to run also gets a perf timer for its time in user code,
 * which leaves the timer only its time in the kernel. Each sample carries the time it stands for.
 */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "common/map.h"
#include "library/os/posix.h"
#include "library/os/profiling.h"

#define PERIOD_NS TP_NS_PER_MS
#define MOST_UNPACED_NS (16 * TP_NS_PER_MS)
#define POLL_NS (5 * TP_NS_PER_MS)
#define IDLE_AFTER_NS (12 * TP_NS_PER_MS) /* longer than the longest scheduler tick */
#define SCAN_NS (10 * TP_NS_PER_MS)
#define SCAN_NS_PER_THREAD (50 * TP_NS_PER_US) /* keeps scanning near 1% of a core */

enum {
    MAX_TARGETS = 32768,
    MAX_PERF_TIMERS = 64, /* each takes one of the program's descriptors */
    MAX_FRAMES = 128,
    SETTLING_SAMPLES = 16,
    PROC_PATH_BYTES = 64,
    PROC_TEXT_BYTES = 256
};

/* The kernel's codes for a thread's two CPU clocks. */
typedef enum cpu_clock {
    TICKED_CLOCK = 4, /* moves by a whole scheduler tick, when one finds the thread running */
    EXACT_CLOCK = 6
} cpu_clock;

typedef struct target {
    /* Written by the signal handler, once the service has set them. */
    _Atomic uint64_t cpu_ns;        /* how much of the thread's time its samples stand for */
    _Atomic uint64_t ticked_ns;     /* the ticked clock at the latest tick */
    _Atomic uint64_t sampled_at_ns; /* 0 while the thread counts as waiting */
    atomic_bool owes_stack;
    atomic_bool is_paced;
    /* The two clocks when the service found the thread. */
    _Atomic uint64_t first_cpu_ns;
    _Atomic uint64_t first_ticked_ns;
    /* The service's own. */
    pid_t thread; /* 0 marks a free target */
    int timer;
    bool listed;
    bool has_run;
} target;

/* Never freed, since a handler may be running after its timer is gone. */
static target *_Atomic targets;
static const tp_sample_sink *_Atomic sink;
static struct sigaction previous_action;

static struct {
    target *_Atomic subject; /* NULL marks a free one */
    atomic_int descriptor;
} perf_timers[MAX_PERF_TIMERS];

static struct {
    int signal_number; /* 0 while stopped */
    size_t used;       /* targets from here on are free */
    size_t live;
    uint64_t next_scan_ns;
    uint64_t next_poll_ns;
} sampler;

static tp_registers registers_of(const ucontext_t *context)
{
    const mcontext_t *machine = &context->uc_mcontext;
#ifdef __x86_64__
    return (tp_registers){(uint64_t)machine->gregs[REG_RIP], (uint64_t)machine->gregs[REG_RSP],
                          (uint64_t)machine->gregs[REG_RBP], 0};
#else
    enum {
        FRAME_POINTER = 29,
        LINK_REGISTER = 30
    };
    return (tp_registers){machine->pc, machine->sp, machine->regs[FRAME_POINTER],
                          machine->regs[LINK_REGISTER]};
#endif
}

static void pass_on(int signal_number, siginfo_t *info, void *context)
{
    if (previous_action.sa_flags & SA_SIGINFO)
        previous_action.sa_sigaction(signal_number, info, context);
    else if (previous_action.sa_handler != SIG_DFL && previous_action.sa_handler != SIG_IGN)
        previous_action.sa_handler(signal_number);
}

static target *subject_of_perf_timer(int descriptor)
{
    for (size_t at = 0; at < MAX_PERF_TIMERS; at++) {
        target *subject = perf_timers[at].subject;
        if (subject && perf_timers[at].descriptor == descriptor)
            return subject;
    }
    return NULL;
}

/* The kernel's encoding, as in pthread_getcpuclockid(). Thread 0 is the caller. */
static clockid_t clock_of(pid_t thread, cpu_clock kind)
{
    const unsigned kind_bits = 3;
    return (clockid_t)(~(unsigned)thread << kind_bits | kind);
}

static uint64_t read_clock(pid_t thread, cpu_clock kind)
{
    return tp_posix_clock_ns(clock_of(thread, kind));
}

/* What a perf timer missed was spent in the kernel: in system calls, or else in page faults. */
static uint64_t weigh_paced_tick(target *self, uint64_t pc)
{
    uint64_t cpu_ns = read_clock(0, EXACT_CLOCK);
    if (cpu_ns <= self->cpu_ns) {
        self->cpu_ns = cpu_ns;
        return 0;
    }
    uint64_t owed_ns = cpu_ns - self->cpu_ns;
    bool is_due =
        owed_ns >= MOST_UNPACED_NS || (owed_ns > 2 * PERIOD_NS && tp_posix_follows_system_call(pc));
    return is_due ? owed_ns : 0;
}

/*
 * The time since the previous sample would be the wrong weight: what short bursts ran between ticks
 * would go to whatever long call came next. So each tick weighs what the thread's ticks have on
 * average, and what that leaves over, or takes too much, is spread over the samples to come.
 */
static uint64_t weigh_unpaced_tick(target *self)
{
    uint64_t cpu_ns = read_clock(0, EXACT_CLOCK);
    uint64_t ticked_ns = read_clock(0, TICKED_CLOCK);
    uint64_t previous_ns = atomic_exchange(&self->ticked_ns, ticked_ns);
    if (ticked_ns <= previous_ns)
        return 0;
    double usual_ns = (double)(ticked_ns - previous_ns) * (double)(cpu_ns - self->first_cpu_ns) /
                      (double)(ticked_ns - self->first_ticked_ns);
    double owed_ns = (double)cpu_ns - (double)self->cpu_ns;
    double weight_ns = usual_ns + (owed_ns - usual_ns) / SETTLING_SAMPLES;
    return weight_ns > 0 ? (uint64_t)weight_ns : 0;
}

static void sample(target *self, bool is_tick, tp_registers registers)
{
    uint64_t weight_ns = PERIOD_NS;
    if (is_tick)
        weight_ns =
            self->is_paced ? weigh_paced_tick(self, registers.pc) : weigh_unpaced_tick(self);
    if (weight_ns == 0)
        return;
    self->cpu_ns += weight_ns;
    uint64_t frames[MAX_FRAMES];
    sink->running(weight_ns, frames, tp_posix_unwind(registers, frames, MAX_FRAMES));
    self->sampled_at_ns = tp_os_now_ns();
    self->owes_stack = false;
}

static void take_sample(int signal_number, siginfo_t *info, void *context)
{
    uintptr_t offset = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)targets;
    bool is_tick = info->si_code == SI_TIMER && offset < MAX_TARGETS * sizeof(target);
    if (!is_tick && info->si_code != POLL_IN) {
        pass_on(signal_number, info, context);
        return;
    }
    int saved_errno = errno;
    target *self = is_tick ? info->si_value.sival_ptr : subject_of_perf_timer(info->si_fd);
    if (self)
        sample(self, is_tick, registers_of(context));
    errno = saved_errno;
}

static void add_perf_timer(target *subject)
{
    size_t at = 0;
    while (at < MAX_PERF_TIMERS && perf_timers[at].subject)
        at++;
    int descriptor =
        at < MAX_PERF_TIMERS
            ? tp_posix_perf_timer_open(subject->thread, sampler.signal_number, PERIOD_NS)
            : TP_NO_CHANNEL;
    if (descriptor == TP_NO_CHANNEL)
        return;
    perf_timers[at].descriptor = descriptor;
    perf_timers[at].subject = subject;
    subject->is_paced = true;
}

static void remove_perf_timer(target *subject)
{
    for (size_t at = 0; subject->is_paced && at < MAX_PERF_TIMERS; at++) {
        if (perf_timers[at].subject == subject) {
            perf_timers[at].subject = NULL;
            subject->is_paced = false;
            tp_posix_perf_timer_close(perf_timers[at].descriptor);
        }
    }
}

static size_t read_thread_file(pid_t thread, const char *name, char text[PROC_TEXT_BYTES])
{
    char path[PROC_PATH_BYTES];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    return tp_posix_read_file(path, text, PROC_TEXT_BYTES);
}

static void report_name(const target *subject)
{
    char name[PROC_TEXT_BYTES];
    size_t length = read_thread_file(subject->thread, "comm", name);
    if (length == 0)
        return;
    name[length - 1] = '\0';
    sink->named((uint64_t)subject->thread, name);
}

static void report_rest(target *subject)
{
    if (atomic_exchange(&subject->sampled_at_ns, 0) != 0)
        sink->waiting((uint64_t)subject->thread, NULL, 0);
}

/* The kernel shows where a blocked thread is, as "NUMBER ARGUMENTS... SP PC", without waking it. */
static void report_blocked_stack(target *subject)
{
    char text[PROC_TEXT_BYTES];
    if (read_thread_file(subject->thread, "syscall", text) == 0) {
        subject->owes_stack = false;
        return;
    }
    char *pc = strrchr(text, ' ');
    if (!pc)
        return; /* "running": its timer will fire, or it will be blocked next time */
    *pc = '\0';
    const char *sp = strrchr(text, ' ');
    tp_registers registers = {.pc = strtoull(pc + 1, NULL, 0),
                              .sp = sp ? strtoull(sp, NULL, 0) : 0};
    uint64_t frames[MAX_FRAMES];
    subject->owes_stack = false;
    if (registers.pc == 0)
        return;
    sink->waiting((uint64_t)subject->thread, frames,
                  tp_posix_unwind(registers, frames, MAX_FRAMES));
    sink->waiting((uint64_t)subject->thread, NULL, 0);
}

/* The raw calls spare a dependency on librt, and take the kernel's own timer ids. */
static void add_target(pid_t thread, size_t *free_from)
{
    while (*free_from < sampler.used && targets[*free_from].thread != 0)
        ++*free_from;
    if (*free_from == MAX_TARGETS)
        return;
    target *added = &targets[*free_from];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = sampler.signal_number};
    event.sigev_value.sival_ptr = added;
    event._sigev_un._tid = thread;
    if (syscall(SYS_timer_create, clock_of(thread, TICKED_CLOCK), &event, &added->timer) != 0)
        return;
    added->cpu_ns = added->first_cpu_ns = read_clock(thread, EXACT_CLOCK);
    added->ticked_ns = added->first_ticked_ns = read_clock(thread, TICKED_CLOCK);
    added->sampled_at_ns = 0;
    added->owes_stack = false;
    added->is_paced = false;
    added->thread = thread;
    added->listed = true;
    added->has_run = false;
    const struct itimerspec period = {tp_posix_timespec(PERIOD_NS), tp_posix_timespec(PERIOD_NS)};
    syscall(SYS_timer_settime, added->timer, 0, &period, NULL);
    sampler.used = TP_MAX(sampler.used, *free_from + 1);
    sampler.live++;
}

static void remove_target(target *removed)
{
    syscall(SYS_timer_delete, removed->timer);
    remove_perf_timer(removed);
    report_rest(removed);
    removed->thread = 0;
    sampler.live--;
}

static void each_target(void (*visit)(target *subject))
{
    for (size_t index = 0; index < sampler.used; index++) {
        if (targets[index].thread != 0)
            visit(&targets[index]);
    }
}

/* By now a new thread has usually named itself. */
static void note_first_run(target *subject)
{
    subject->has_run = true;
    report_name(subject);
    add_perf_timer(subject);
}

static void review(target *subject)
{
    if (!subject->listed) {
        remove_target(subject);
        return;
    }
    /* A thread that wakes in step with the tick may run for ever without meeting one. */
    if (!subject->has_run &&
        read_clock(subject->thread, EXACT_CLOCK) >= subject->first_cpu_ns + PERIOD_NS)
        note_first_run(subject);
}

static bool index_targets(tp_map *by_thread)
{
    for (size_t index = 0; index < sampler.used; index++) {
        targets[index].listed = false;
        uint64_t *entry = tp_map_insert(by_thread, (uint64_t)targets[index].thread);
        if (!entry)
            return false;
        *entry = index;
    }
    return true;
}

static void scan_threads(void)
{
    tp_posix_unwind_refresh();
    tp_map by_thread = {0};
    DIR *folder = index_targets(&by_thread) ? opendir("/proc/self/task") : NULL;
    if (folder) {
        size_t free_from = 0;
        uint64_t service = tp_os_thread_id();
        for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
            uint64_t thread = strtoull(entry->d_name, NULL, 0);
            if (thread == 0 || thread == service)
                continue;
            const uint64_t *index = tp_map_find(&by_thread, thread);
            if (index)
                targets[*index].listed = true;
            else
                add_target((pid_t)thread, &free_from);
        }
        closedir(folder);
        each_target(review);
    }
    tp_map_free(&by_thread);
    sampler.next_scan_ns = tp_os_now_ns() + SCAN_NS + sampler.live * SCAN_NS_PER_THREAD;
}

/* A thread that only waits for a processor is still where its last sample found it. */
static bool is_runnable(const target *subject)
{
    char text[PROC_TEXT_BYTES];
    read_thread_file(subject->thread, "stat", text);
    const char *after_name = strrchr(text, ')');
    return after_name && strncmp(after_name, ") R", strlen(") R")) == 0;
}

static void look_after(target *subject)
{
    if (subject->owes_stack)
        report_blocked_stack(subject);
    uint64_t sampled_at_ns = subject->sampled_at_ns;
    if (sampled_at_ns == 0)
        return;
    if (!subject->has_run)
        note_first_run(subject);
    if (tp_os_now_ns() > sampled_at_ns + IDLE_AFTER_NS && !is_runnable(subject))
        report_rest(subject);
}

uint64_t tp_os_sampler_poll(uint64_t now_ns)
{
    if (now_ns < sampler.next_poll_ns)
        return sampler.next_poll_ns;
    if (now_ns >= sampler.next_scan_ns)
        scan_threads();
    each_target(look_after);
    sampler.next_poll_ns = now_ns + POLL_NS;
    return sampler.next_poll_ns;
}

static void ask_for_stack(target *subject)
{
    subject->owes_stack = true;
    report_name(subject);
}

void tp_os_sampler_snapshot(void)
{
    scan_threads();
    each_target(ask_for_stack);
}

bool tp_os_sampler_snapshot_done(void)
{
    for (size_t index = 0; index < sampler.used; index++) {
        if (targets[index].thread != 0 && targets[index].owes_stack)
            return false;
    }
    return true;
}

static void close_sample(target *subject)
{
    if (subject->sampled_at_ns != 0)
        sink->waiting((uint64_t)subject->thread, NULL, 0);
}

void tp_os_sampler_rest(void)
{
    each_target(close_sample);
}

int tp_os_sampler_start(const tp_sample_sink *new_sink, int signal_number)
{
    if (!targets)
        targets = tp_os_pages_new(MAX_TARGETS * sizeof(target));
    if (!targets)
        return -ENOMEM;
    sink = new_sink;
    if (signal_number == 0)
        signal_number = SIGPROF;
    struct sigaction action = {.sa_sigaction = take_sample,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* No handler of the program may jump out of ours. */
    sigfillset(&action.sa_mask);
    struct sigaction replaced;
    if (sigaction(signal_number, NULL, &replaced) != 0)
        return -errno;
    if (replaced.sa_sigaction != take_sample)
        previous_action = replaced;
    if (sigaction(signal_number, &action, NULL) != 0)
        return -errno;
    sampler.signal_number = signal_number;
    return 0;
}

static void restore_signal(void)
{
    struct sigaction current;
    if (sampler.signal_number == 0 || sigaction(sampler.signal_number, NULL, &current) != 0 ||
        current.sa_sigaction != take_sample)
        return;
    /* Ignoring a signal discards those that are pending, which the default action would die of. */
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigaction(sampler.signal_number, &ignore, NULL);
    sigaction(sampler.signal_number, &previous_action, NULL);
}

void tp_os_sampler_forget(void)
{
    for (size_t at = 0; at < MAX_PERF_TIMERS; at++) {
        if (atomic_exchange(&perf_timers[at].subject, NULL))
            tp_os_close(perf_timers[at].descriptor);
    }
    restore_signal();
    memset(&sampler, 0, sizeof sampler);
}

void tp_os_sampler_stop(void)
{
    each_target(remove_target);
    tp_os_sampler_forget();
}

const char *tp_os_sampler_name(void)
{
    return "signal";
}

uint64_t tp_os_sampler_period_ns(void)
{
    /* The coarse clock moves once a scheduler tick. */
    struct timespec tick;
    if (tp_posix_can_pace() || clock_getres(CLOCK_MONOTONIC_COARSE, &tick) != 0)
        return PERIOD_NS;
    return TP_MAX((uint64_t)tick.tv_nsec, PERIOD_NS);
}
