#include "tool/record/sampler/perf_events.h"

#include "tool/base/units.h"
#include "tool/host/time_namespace.h"
#include "tool/record/sampler/ring_reader.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A thread of a service rarely has more stack than this in use. */
    STACK_BYTES = 32 << 10,
    /* At higher rates the copying would cost the target too much. */
    FULL_STACK_HZ = 2000,
    SHORT_STACK_BYTES = 8 << 10,
    /* A ring should hold a tenth of a second, within the bounds below. It settles for less. */
    RING_FILLS_PER_S = 10,
    MIN_RING_BYTES = 256 << 10,
    UNPRIVILEGED_RING_BYTES = 512 << 10, /* what any user may lock for each CPU */
    ALL_RINGS_BYTES = 16 << 20,
    /* Above this perf_event_paranoid, which some distributions add, only root may sample. */
    PARANOID_USER_ONLY = 2,
    /* PERF_FORMAT_LOST, from Linux 6.0. */
    READ_FORMAT_LOST = 1 << 4,
};

struct tp_perf_events {
    struct perf_event_attr attributes;
    size_t ring_bytes;
    TP_VEC(tp_ring) rings; /* by CPU */
    TP_VEC(int) fds;
    tp_map origins; /* by the kernel's id of an event, which inherited ones share */
    uint32_t thread_count;
    tp_ring_reader *reader; /* NULL until the rings are mapped */
    int64_t clock_offset_ns;
    uint64_t lost_in_records; /* as the rings have told */
    uint64_t lost_reported;
};

static int open_event(const struct perf_event_attr *attributes, uint32_t thread, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool explain_refusal(int cause, tp_error *error)
{
    long paranoid = tp_procfs_setting("perf_event_paranoid", 0);
    if ((cause == EACCES || cause == EPERM) && paranoid > PARANOID_USER_ONLY)
        return tp_fail(error, TP_EXIT_UNSUPPORTED,
                       "kernel.perf_event_paranoid is %ld, which forbids sampling. Allow it with: "
                       "sudo sysctl kernel.perf_event_paranoid=2",
                       paranoid);
    if ((cause == EACCES || cause == EPERM || cause == ENOSYS) && prctl(PR_GET_SECCOMP) > 0)
        return tp_fail(error, TP_EXIT_UNSUPPORTED,
                       "a seccomp filter forbids perf_event_open. In a container, allow that call "
                       "or add the capability PERFMON.");
    return tp_fail(error, TP_EXIT_UNSUPPORTED,
                   "the kernel refuses perf_event_open (%s). It needs CONFIG_PERF_EVENTS, and a "
                   "security policy that allows the call.",
                   strerror(cause));
}

static bool explain_thread_refusal(int cause, uint32_t thread, tp_error *error)
{
    if (cause == EMFILE)
        return tp_fail(error, TP_EXIT_FAILED,
                       "sampling needs a file descriptor for each thread on each CPU. Raise the "
                       "limit that `ulimit -Hn` shows.");
    if (cause == EACCES || cause == EPERM)
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "this user may not sample process %u. Run as its owner, or as root.",
                       thread);
    return tp_fail(error, TP_EXIT_FAILED, "the kernel cannot sample thread %u (%s).", thread,
                   strerror(cause));
}

/* Tries the attributes on ourselves, giving up the kernel's frames if that is what it takes. */
static bool settle_permissions(struct perf_event_attr *attributes, tp_error *error)
{
    struct perf_event_attr trial = *attributes;
    trial.disabled = 1;
    int fd = open_event(&trial, 0, -1);
    if (fd < 0 && (errno == EACCES || errno == EPERM)) {
        trial.exclude_kernel = attributes->exclude_kernel = 1;
        trial.exclude_callchain_kernel = attributes->exclude_callchain_kernel = 1;
        fd = open_event(&trial, 0, -1);
    }
    if (fd < 0)
        return explain_refusal(errno, error);
    close(fd);

    trial.read_format = READ_FORMAT_LOST;
    fd = open_event(&trial, 0, -1);
    if (fd >= 0) {
        attributes->read_format = trial.read_format;
        close(fd);
    }
    return true;
}

/* Without /sys, sysconf only counts the CPUs that we may run on, which need not be the first. */
static long cpu_limit(void)
{
    long limit = sysconf(_SC_NPROCESSORS_CONF);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return limit;
    for (long cpu = limit; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET((size_t)cpu, &allowed))
            limit = cpu + 1;
    return limit;
}

static size_t choose_ring_bytes(size_t bytes_per_s, size_t cpus)
{
    size_t bytes = MIN_RING_BYTES;
    while (bytes < bytes_per_s / RING_FILLS_PER_S &&
           (bytes < UNPRIVILEGED_RING_BYTES || 2 * bytes * cpus <= ALL_RINGS_BYTES))
        bytes *= 2;
    return bytes;
}

tp_perf_events *tp_perf_events_new(uint32_t hz, bool from_exec, bool switches, tp_error *error)
{
    long max_frames = tp_procfs_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = TP_NS_PER_S / hz,
        .sample_type = TP_PERF_SAMPLE_FIELDS,
        .sample_regs_user = tp_perf_register_mask(),
        .sample_stack_user = hz <= FULL_STACK_HZ ? STACK_BYTES : SHORT_STACK_BYTES,
        .sample_max_stack = (uint16_t)TP_MIN(max_frames, TP_PERF_MAX_FRAMES),
        .disabled = 1,
        .enable_on_exec = from_exec,
        .inherit = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .mmap_data = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .context_switch = switches,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (!settle_permissions(&attributes, error))
        return NULL;
    /* Beyond this the kernel would skip samples without counting them. */
    long max_hz = tp_procfs_setting("perf_event_max_sample_rate", hz);
    if (hz > max_hz) {
        tp_error_set(error, TP_EXIT_UNSUPPORTED,
                     "kernel.perf_event_max_sample_rate allows %ld samples a second, not %u. "
                     "Choose a lower rate.",
                     max_hz, hz);
        return NULL;
    }
    tp_perf_events *events = tp_alloc(1, sizeof *events);
    events->attributes = attributes;
    events->clock_offset_ns = tp_time_namespace_offset_ns((uint32_t)getpid());
    for (long cpus = cpu_limit(); cpus > 0; cpus--)
        TP_PUSH(events->rings, (tp_ring){.fd = -1});
    events->ring_bytes =
        choose_ring_bytes((size_t)hz * attributes.sample_stack_user, events->rings.count);
    return events;
}

void tp_perf_events_free(tp_perf_events *events)
{
    tp_ring_reader_free(events->reader);
    TP_EACH (each, events->rings)
        if (each->control)
            munmap(each->control, each->mapped_bytes);
    TP_EACH (fd, events->fds)
        close(*fd);
    TP_VEC_FREE(events->rings);
    TP_VEC_FREE(events->fds);
    tp_map_free(&events->origins);
    free(events);
}

bool tp_perf_events_see_kernel(const tp_perf_events *events)
{
    return !events->attributes.exclude_kernel;
}

static bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* Maps a ring for each CPU's first event, all of one size: the largest that may be locked. */
static bool map_rings(tp_perf_events *events, tp_error *error)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t cpu = 0; cpu < events->rings.count;) {
        tp_ring *next = &events->rings.items[cpu++];
        if (next->control || next->fd < 0)
            continue;
        size_t bytes = page + events->ring_bytes;
        void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, next->fd, 0);
        if (memory != MAP_FAILED) {
            *next = (tp_ring){next->fd, memory, bytes};
            continue;
        }
        if (events->ring_bytes <= page)
            return tp_fail(error, TP_EXIT_FAILED,
                           "no memory may be locked for samples (%s). Raise `ulimit -l` or "
                           "kernel.perf_event_mlock_kb, or stop another profiler.",
                           strerror(errno));
        events->ring_bytes /= 2;
        TP_EACH (each, events->rings) {
            if (each->control)
                munmap(each->control, each->mapped_bytes);
            each->control = NULL;
        }
        cpu = 0;
    }
    return true;
}

static bool open_on_cpu(tp_perf_events *events, uint32_t thread, size_t cpu, bool *exited,
                        tp_error *error)
{
    int fd = open_event(&events->attributes, thread, (int)cpu);
    int cause = errno;
    if (fd < 0 && cause == EMFILE && raise_descriptor_limit())
        return open_on_cpu(events, thread, cpu, exited, error);
    *exited = fd < 0 && cause == ESRCH;
    if (fd < 0) /* ENODEV is for a CPU that is offline */
        return *exited || cause == ENODEV || explain_thread_refusal(cause, thread, error);
    TP_PUSH(events->fds, fd);

    tp_ring *output = &events->rings.items[cpu];
    uint64_t id;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        (output->control && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, output->fd) != 0))
        return explain_thread_refusal(errno, thread, error);
    if (!output->control)
        output->fd = fd;
    *tp_map_at(&events->origins, id) = events->thread_count;
    return true;
}

bool tp_perf_events_add(tp_perf_events *events, uint32_t thread, tp_error *error)
{
    size_t first = events->fds.count;
    bool exited = false;
    for (size_t cpu = 0; cpu < events->rings.count && !exited; cpu++)
        if (!open_on_cpu(events, thread, cpu, &exited, error))
            return false;
    events->thread_count++;
    /* It exited on the way, and so has events on only some CPUs. */
    if (!events->reader && exited) {
        while (events->fds.count > 0)
            close(events->fds.items[--events->fds.count]);
        TP_EACH (each, events->rings)
            each->fd = -1;
    }
    /* The first thread that is still alive gives every CPU its ring. */
    if (!events->reader && events->fds.count > 0) {
        if (!map_rings(events, error))
            return false;
        events->reader = tp_ring_reader_new(events->rings.items, events->rings.count,
                                            events->attributes.sample_stack_user, error);
        if (!events->reader)
            return false;
    }
    for (size_t i = first; i < events->fds.count && !events->attributes.enable_on_exec; i++)
        (void)ioctl(events->fds.items[i], PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

void tp_perf_events_disable(tp_perf_events *events)
{
    TP_EACH (fd, events->fds)
        (void)ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* A ring tells of a loss only with its next record, which never comes if the target has exited.
 * The events' own counts, where the kernel keeps them, are up to date. */
static uint64_t count_lost(const tp_perf_events *events)
{
    uint64_t total = 0;
    for (size_t i = 0; events->attributes.read_format && i < events->fds.count; i++) {
        struct {
            uint64_t value;
            uint64_t lost;
        } reading;
        if (read(events->fds.items[i], &reading, sizeof reading) == sizeof reading)
            total += reading.lost;
    }
    return total;
}

static int compare_records(const void *left, const void *right)
{
    const tp_perf_record *a = left;
    const tp_perf_record *b = right;
    return a->time_ns != b->time_ns ? TP_COMPARE(a->time_ns, b->time_ns)
                                    : TP_COMPARE(a->arrival, b->arrival);
}

void tp_perf_events_read(tp_perf_events *events, tp_perf_records *records)
{
    size_t kept = records->count;
    bool crowded = events->reader && tp_ring_reader_take(events->reader, records);
    for (size_t i = kept; i < records->count; i++) {
        tp_perf_record record = records->items[i];
        if (record.kind == TP_PERF_LOST) {
            events->lost_in_records += record.lost;
            free(record.storage);
            continue;
        }
        record.origin = tp_map_get(&events->origins, record.origin);
        record.time_ns += events->clock_offset_ns;
        records->items[kept++] = record;
    }
    records->count = kept;
    TP_SORT(*records, compare_records);

    uint64_t lost = crowded ? count_lost(events) : 0;
    lost = TP_MAX(lost, events->lost_in_records);
    if (lost <= events->lost_reported)
        return;
    tp_perf_record loss = {.kind = TP_PERF_LOST,
                           .time_ns =
                               records->count ? records->items[records->count - 1].time_ns : 0,
                           .lost = lost - events->lost_reported,
                           .arrival = UINT64_MAX};
    TP_PUSH(*records, loss);
    events->lost_reported = lost;
}
