#include "tool/record/sampler/perf_events.h"

#include "tool/base/units.h"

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
    /* What the kernel lets any user lock for each CPU; it holds 0.4 s of the deepest stacks at
     * 1,000 Hz. Higher rates ask for more, and settle for less. */
    RING_BYTES = 512 << 10,
    RING_HZ = 2000,
    /* Above this perf_event_paranoid, which some distributions add, only root may sample. */
    PARANOID_USER_ONLY = 2,
    /* PERF_FORMAT_LOST, from Linux 6.0. */
    READ_FORMAT_LOST = 1 << 4,
};

typedef struct {
    int fd; /* of the first event on its CPU, to which the others send their records */
    struct perf_event_mmap_page *control; /* NULL until there is one */
    size_t mapped_bytes;
} ring;

struct tp_perf_events {
    struct perf_event_attr attributes;
    size_t ring_bytes;
    TP_VEC(ring) rings; /* by CPU */
    TP_VEC(int) fds;
    tp_map origins; /* by the kernel's id of an event, which inherited ones share */
    uint32_t thread_count;
    uint64_t arrivals;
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

tp_perf_events *tp_perf_events_new(uint32_t hz, bool from_exec, bool switches, tp_error *error)
{
    long max_frames = tp_procfs_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = TP_NS_PER_S / hz,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN,
        .sample_max_stack = (uint16_t)TP_MIN(max_frames, TP_PERF_MAX_FRAMES),
        .disabled = 1,
        .enable_on_exec = from_exec,
        .inherit = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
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
    events->ring_bytes = RING_BYTES;
    for (uint32_t served_hz = RING_HZ; served_hz < hz; served_hz *= 2)
        events->ring_bytes *= 2;
    for (long cpus = cpu_limit(); cpus > 0; cpus--)
        TP_PUSH(events->rings, (ring){.fd = -1});
    return events;
}

void tp_perf_events_free(tp_perf_events *events)
{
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

uint32_t tp_perf_events_max_frames(const tp_perf_events *events)
{
    return events->attributes.sample_max_stack;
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
        ring *next = &events->rings.items[cpu++];
        if (next->control || next->fd < 0)
            continue;
        size_t bytes = page + events->ring_bytes;
        void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, next->fd, 0);
        if (memory != MAP_FAILED) {
            *next = (ring){next->fd, memory, bytes};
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

static bool open_on_cpu(tp_perf_events *events, uint32_t thread, size_t cpu, tp_error *error)
{
    int fd = open_event(&events->attributes, thread, (int)cpu);
    int cause = errno;
    if (fd < 0 && cause == EMFILE && raise_descriptor_limit())
        return open_on_cpu(events, thread, cpu, error);
    if (fd < 0) /* the thread has exited, or the CPU is offline */
        return cause == ESRCH || cause == ENODEV || explain_thread_refusal(cause, thread, error);
    TP_PUSH(events->fds, fd);

    ring *output = &events->rings.items[cpu];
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
    for (size_t cpu = 0; cpu < events->rings.count; cpu++)
        if (!open_on_cpu(events, thread, cpu, error))
            return false;
    events->thread_count++;
    if (!map_rings(events, error))
        return false;
    for (size_t i = first; i < events->fds.count && !events->attributes.enable_on_exec; i++)
        (void)ioctl(events->fds.items[i], PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

void tp_perf_events_disable(tp_perf_events *events)
{
    TP_EACH (fd, events->fds)
        (void)ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* The fields of `sample_type` that begin a sample, and end every other record. */
static void parse_identity(const tp_perf_events *events, tp_cursor *fields, tp_perf_record *record)
{
    record->pid = tp_cursor_u32(fields);
    record->thread = tp_cursor_u32(fields);
    record->time_ns = tp_cursor_i64(fields);
    record->origin = (uint32_t)tp_map_get(&events->origins, tp_cursor_u64(fields));
}

static void parse_mapping(tp_cursor *body, tp_mapping *mapping)
{
    tp_cursor_skip(body, 2 * sizeof(uint32_t)); /* process and thread */
    mapping->start = tp_cursor_u64(body);
    mapping->end = mapping->start + tp_cursor_u64(body);
    mapping->file_offset = tp_cursor_u64(body);
    tp_cursor_skip(body, 2 * sizeof(uint32_t)); /* device */
    mapping->inode = tp_cursor_u64(body);
    tp_cursor_skip(body, sizeof(uint64_t) + 2 * sizeof(uint32_t)); /* generation, access, flags */
    mapping->path = tp_cursor_cstring(body);
    if (strcmp(mapping->path, "//anon") == 0)
        mapping->path = "";
}

static bool parse_record(tp_perf_events *events, struct perf_event_header header, tp_cursor body,
                         tp_perf_record *record)
{
    const size_t identity_bytes = 3 * sizeof(uint64_t);
    if (header.type == PERF_RECORD_SAMPLE) {
        parse_identity(events, &body, record);
        tp_cursor_skip(&body, sizeof(uint64_t)); /* the chain's length */
        record->kind = TP_PERF_SAMPLE;
        record->chain = body;
        return !body.failed;
    }
    tp_cursor ending =
        tp_cursor_slice(body, tp_cursor_left(&body) - identity_bytes, identity_bytes);
    parse_identity(events, &ending, record);
    switch (header.type) {
    case PERF_RECORD_MMAP2:
        record->kind = TP_PERF_MAPPING;
        parse_mapping(&body, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        record->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? TP_PERF_EXEC : TP_PERF_NAME;
        record->pid = tp_cursor_u32(&body);
        record->thread = tp_cursor_u32(&body);
        record->name = tp_cursor_cstring(&body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header.type == PERF_RECORD_FORK ? TP_PERF_FORK : TP_PERF_EXIT;
        record->pid = tp_cursor_u32(&body);
        record->parent.pid = tp_cursor_u32(&body);
        record->thread = tp_cursor_u32(&body);
        record->parent.thread = tp_cursor_u32(&body);
        break;
    case PERF_RECORD_SWITCH:
        record->kind = TP_PERF_SWITCH;
        record->state = !(header.misc & PERF_RECORD_MISC_SWITCH_OUT) ? TP_OWN_THREAD_RUNNING
                        : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
                            ? TP_OWN_THREAD_PREEMPTED
                            : TP_OWN_THREAD_BLOCKED;
        break;
    case PERF_RECORD_LOST:
        tp_cursor_skip(&body, sizeof(uint64_t)); /* event id */
        events->lost_in_records += tp_cursor_u64(&body);
        return false;
    default:
        return false;
    }
    return !body.failed && !ending.failed;
}

static void copy_from_ring(const struct perf_event_mmap_page *control, uint64_t position, void *out,
                           size_t size)
{
    const uint8_t *data = (const uint8_t *)control + control->data_offset;
    size_t offset = position % control->data_size;
    size_t before_wrap = TP_MIN(size, (size_t)control->data_size - offset);
    memcpy(out, data + offset, before_wrap);
    memcpy((uint8_t *)out + before_wrap, data, size - before_wrap);
}

/* Returns whether the ring was so full that it may have turned records away. */
static bool read_ring(tp_perf_events *events, struct perf_event_mmap_page *control,
                      tp_perf_records *records)
{
    /* Pairs with the kernel's barrier between writing a record and moving the head. */
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    bool crowded = head - control->data_tail > control->data_size / 2;
    struct perf_event_header header;
    for (uint64_t at = control->data_tail; at < head; at += header.size) {
        copy_from_ring(control, at, &header, sizeof header);
        if (header.size < sizeof header || header.size > head - at)
            break;
        size_t size = header.size - sizeof header;
        tp_perf_record record = {.storage = tp_alloc(size, 1), .arrival = events->arrivals++};
        copy_from_ring(control, at + sizeof header, record.storage, size);
        if (parse_record(events, header, tp_cursor_over(record.storage, size), &record))
            TP_PUSH(*records, record);
        else
            free(record.storage);
    }
    /* The kernel may overwrite what has been copied once it sees this. */
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
    return crowded;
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
    bool crowded = false;
    TP_EACH (each, events->rings)
        if (each->control)
            crowded |= read_ring(events, each->control, records);
    TP_SORT(*records, compare_records);

    uint64_t lost = crowded ? count_lost(events) : 0;
    lost = TP_MAX(lost, events->lost_in_records);
    if (lost <= events->lost_reported)
        return;
    tp_perf_record loss = {.kind = TP_PERF_LOST,
                           .time_ns =
                               records->count ? records->items[records->count - 1].time_ns : 0,
                           .lost = lost - events->lost_reported,
                           .arrival = events->arrivals++};
    TP_PUSH(*records, loss);
    events->lost_reported = lost;
}

uint32_t tp_perf_frames(tp_cursor chain, uint64_t frames[TP_PERF_MAX_FRAMES])
{
    uint32_t depth = 0;
    bool interrupted = false;
    while (tp_cursor_left(&chain) > 0 && depth < TP_PERF_MAX_FRAMES) {
        uint64_t address = tp_cursor_u64(&chain);
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            interrupted = depth > 0;
            continue;
        }
        /* The first frame under the kernel's is the instruction that entered it. Readers step back
         * from a return address, so it is made to look like one. */
        frames[depth++] = address + interrupted;
        interrupted = false;
    }
    return depth;
}
