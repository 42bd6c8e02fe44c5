/* A collection's events come from several threads, so they are kept, sorted and replayed at the
 * end. That spares the reader from sorting the whole trace. */
#include "tool/query/gc.h"

#include "tool/base/units.h"
#include "tool/model/runtime_events.h"
#include "tool/query/gc_record.h"

struct tp_gc {
    tp_filter filter;
    uint32_t instance; /* of the file being read */
    TP_VEC(tp_gc_record) records;
    tp_map in_other_suspension; /* by thread */
    double allocated[TP_ALLOCATION_BASIS_COUNT];
    double estimated_ns; /* the time that the estimate from heap sizes covers, in all processes */
    tp_gc_report report;
};

/* A collection as it is pieced together. */
typedef struct draft {
    tp_gc_collection collection;
    double young_before; /* sums of the histories' fields */
    double young_after;
    double large_before;
    double large_after;
} draft;

/* The state of one process. */
typedef struct replay {
    tp_gc *gc;
    draft *drafts;
    size_t count;
    draft *blocking;   /* under way, or NULL */
    draft *background; /* likewise */
    draft *ended;      /* the last to end */
    draft *pausing;    /* the one that the present pause is charged to, from `charged_until_ns` */
    int64_t charged_until_ns;
    int64_t pause_start_ns;
    bool paused;
    uint64_t pausing_thread;
    uint64_t waiting_thread; /* asked for a pause during this one, or 0 */
} replay;

tp_gc *tp_gc_new(const tp_filter *filter)
{
    tp_gc *gc = tp_alloc(1, sizeof *gc);
    gc->filter = *filter;
    return gc;
}

void tp_gc_free(tp_gc *gc)
{
    if (!gc)
        return;
    TP_VEC_FREE(gc->records);
    tp_map_free(&gc->in_other_suspension);
    TP_VEC_FREE(gc->report.collections);
    TP_VEC_FREE(gc->report.pauses);
    TP_VEC_FREE(gc->report.by_reason);
    free(gc);
}

const tp_gc_report *tp_gc_result(const tp_gc *gc)
{
    return &gc->report;
}

const char *tp_gc_kind_name(tp_gc_kind kind)
{
    static const char *const names[] = {"blocking", "background", "foreground"};
    return names[kind];
}

static const char LARGE_OBJECTS[] = "allocations on the large object heap";
static const char SMALL_OBJECTS[] = "allocations of small objects";
static const char LOW_MEMORY[] = "the machine or container was low on memory";
static const char ASKED_FOR[] = "GC.Collect or a tool asked for it";
static const char OWN_ACCORD[] = "the collector's own tuning";

/* In the order of the runtime's numbers. */
static const struct {
    const char *name;
    const char *meaning;
} REASONS[] = {
    {"AllocSmall", SMALL_OBJECTS},    {"Induced", ASKED_FOR},
    {"LowMemory", LOW_MEMORY},        {"Empty", OWN_ACCORD},
    {"AllocLarge", LARGE_OBJECTS},    {"OutOfSpaceSOH", SMALL_OBJECTS},
    {"OutOfSpaceLOH", LARGE_OBJECTS}, {"InducedNotForced", ASKED_FOR},
    {"Internal", OWN_ACCORD},         {"InducedLowMemory", LOW_MEMORY},
    {"InducedCompacting", ASKED_FOR}, {"LowMemoryHost", LOW_MEMORY},
    {"PMFullGC", OWN_ACCORD},         {"LowMemoryHostBlocking", LOW_MEMORY},
    {"BgcTuningSOH", OWN_ACCORD},     {"BgcTuningLOH", OWN_ACCORD},
    {"BgcStepping", OWN_ACCORD},      {"InducedAggressive", ASKED_FOR},
};

static const char *reason_name(uint32_t reason)
{
    return reason < TP_COUNT_OF(REASONS) ? REASONS[reason].name : "Unknown";
}

const char *tp_gc_reason_meaning(const char *reason)
{
    for (size_t i = 0; i < TP_COUNT_OF(REASONS); i++)
        if (strcmp(REASONS[i].name, reason) == 0)
            return REASONS[i].meaning;
    return "an unknown reason";
}

bool tp_gc_reason_is_large(const char *reason)
{
    return tp_gc_reason_meaning(reason) == LARGE_OBJECTS;
}

/* A sampler suspends the runtime a thousand times a second, and restarts it on the same thread. */
static bool is_other_suspension(tp_gc *gc, const tp_gc_record *record)
{
    if (record->id != TP_RUNTIME_SUSPEND_BEGIN && record->id != TP_RUNTIME_RESTART_END)
        return false;
    uint64_t *within = tp_map_at(&gc->in_other_suspension, record->thread);
    bool begins = record->id == TP_RUNTIME_SUSPEND_BEGIN;
    bool is_other = begins ? !record->for_gc : *within != 0;
    *within = begins && is_other;
    if (*within && tp_filter_keeps_time(&gc->filter, record->time_ns))
        gc->report.other_suspensions++;
    return is_other;
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_gc_record_wants(schema) || tp_allocation_basis_of(schema) != TP_ALLOCATIONS_NONE;
}

static void on_event(void *self, const tp_event *event)
{
    tp_gc *gc = self;
    tp_allocation_basis basis = tp_allocation_basis_of(event->schema);
    tp_allocation allocation;
    tp_gc_record record;
    if (!tp_filter_keeps_process(&gc->filter, event->pid))
        return;
    if (basis != TP_ALLOCATIONS_NONE) {
        if (tp_filter_keeps_time(&gc->filter, event->time_ns) &&
            tp_allocation_read(event, &allocation))
            gc->allocated[basis] += allocation.bytes;
    } else if (event->time_ns >= 0 && tp_gc_record_read(event, &record) &&
               !is_other_suspension(gc, &record)) {
        record.instance = gc->instance;
        record.order = gc->records.count;
        TP_PUSH(gc->records, record);
    }
}

static void begin_pause(replay *r, uint64_t thread, int64_t time_ns)
{
    r->paused = true;
    r->pausing_thread = thread;
    r->waiting_thread = 0;
    r->pause_start_ns = r->charged_until_ns = time_ns;
    r->pausing = NULL;
}

/* A request is logged before its turn comes, so it may fall within another thread's pause. */
static void on_suspend(replay *r, const tp_gc_record *record)
{
    if (r->paused && record->thread != r->pausing_thread)
        r->waiting_thread = record->thread;
    else
        begin_pause(r, record->thread, record->time_ns);
}

static void charge_pause(replay *r, draft *to, int64_t until_ns)
{
    if (to)
        to->collection.pause_ns += until_ns - r->charged_until_ns;
    r->charged_until_ns = until_ns;
}

/* A background collection's own thread ends the pause that started it. Before any collection,
 * though, another thread's restart is that of a sampler whose request went unlogged. */
static void on_restart(replay *r, const tp_gc_record *record)
{
    bool has_asked = record->thread == r->pausing_thread || record->thread == r->waiting_thread;
    if (!r->paused || (!has_asked && !r->pausing))
        return;
    charge_pause(r, r->pausing ? r->pausing : r->background, record->time_ns);
    if (tp_filter_keeps_time(&r->gc->filter, r->pause_start_ns))
        TP_PUSH(r->gc->report.pauses,
                (tp_gc_pause){r->pause_start_ns, record->time_ns - r->pause_start_ns, record->pid});
    r->paused = false;
    if (r->waiting_thread != 0)
        begin_pause(r, record->thread == r->waiting_thread ? r->pausing_thread : r->waiting_thread,
                    record->time_ns);
}

/* A session that is stopped during a collection ends right after it, often before the restart. */
static void end_last_pause(replay *r)
{
    const tp_gc_collection *last = r->pausing ? &r->pausing->collection : NULL;
    if (last && last->kind != TP_GC_BACKGROUND && last->end_ns != TP_GC_UNKNOWN)
        on_restart(r, &(tp_gc_record){
                          .time_ns = last->end_ns, .thread = r->pausing_thread, .pid = last->pid});
}

static void on_start(replay *r, const tp_gc_record *record)
{
    draft *started = &r->drafts[r->count++];
    uint32_t kind = record->collection.kind;
    started->collection = (tp_gc_collection){
        .pid = record->pid,
        .number = record->collection.number,
        .generation = record->collection.generation,
        .reason = reason_name(record->collection.reason),
        .kind = kind <= TP_GC_FOREGROUND ? (tp_gc_kind)kind : TP_GC_BLOCKING,
        .start_ns = record->time_ns,
        .end_ns = TP_GC_UNKNOWN,
        .before_bytes = TP_GC_UNKNOWN,
        .after_bytes = TP_GC_UNKNOWN,
        .promoted_bytes = TP_GC_UNKNOWN,
        .large_bytes = TP_GC_UNKNOWN,
    };
    *(kind == TP_GC_BACKGROUND ? &r->background : &r->blocking) = started;

    /* A background collection may open with a blocking one, in the same pause. */
    if (r->paused && r->pausing)
        charge_pause(r, r->pausing, record->time_ns);
    r->pausing = started;
}

static void on_gc_end(replay *r, const tp_gc_record *record)
{
    uint32_t number = record->collection.number;
    draft **running =
        r->blocking && r->blocking->collection.number == number ? &r->blocking : &r->background;
    r->ended = *running && (*running)->collection.number == number ? *running : NULL;
    if (r->ended) {
        r->ended->collection.end_ns = record->time_ns;
        *running = NULL;
    }
}

static void on_history(replay *r, const tp_gc_record *record)
{
    draft *of = r->blocking ? r->blocking : r->background;
    if (!of && !(of = r->ended))
        return;
    int64_t *before = &of->collection.before_bytes;
    if (__builtin_add_overflow(TP_MAX(*before, 0), record->history.bytes_before, before))
        *before = TP_GC_UNKNOWN;
    of->young_before += (double)record->history.young_before;
    of->young_after += (double)record->history.young_after;
    of->large_before += (double)record->history.large_before;
    of->large_after += (double)record->history.large_after;
}

static void replay_record(replay *r, const tp_gc_record *record)
{
    if (record->id == TP_RUNTIME_SUSPEND_BEGIN) {
        on_suspend(r, record);
    } else if (record->id == TP_RUNTIME_RESTART_END) {
        on_restart(r, record);
    } else if (record->id == TP_RUNTIME_GC_START) {
        on_start(r, record);
    } else if (record->id == TP_RUNTIME_GC_END) {
        on_gc_end(r, record);
    } else if (record->id == TP_RUNTIME_HEAP_HISTORY) {
        on_history(r, record);
    } else if (r->ended) {
        r->ended->collection.after_bytes = record->stats.bytes;
        r->ended->collection.promoted_bytes = record->stats.promoted_bytes;
        r->ended->collection.large_bytes = record->stats.large_bytes;
    }
}

/* Adds what the heap grew by between collections. A background one leaves young objects alone. */
static void estimate_allocation(const replay *r, tp_gc_report *report)
{
    const draft *first = NULL;
    const draft *previous = NULL;
    double young = 0;
    double bytes = 0;
    for (const draft *next = r->drafts; next < r->drafts + r->count; next++) {
        if (next->collection.before_bytes == TP_GC_UNKNOWN ||
            !tp_filter_keeps_time(&r->gc->filter, next->collection.start_ns))
            continue;
        if (previous)
            bytes += TP_MAX(next->young_before - young, 0) +
                     TP_MAX(next->large_before - previous->large_after, 0);
        young = next->collection.kind == TP_GC_BACKGROUND ? next->young_before : next->young_after;
        first = first ? first : next;
        previous = next;
    }
    if (first == previous)
        return;
    double elapsed_ns = (double)(previous->collection.start_ns - first->collection.start_ns);
    report->allocated_bytes += bytes;
    r->gc->estimated_ns += elapsed_ns;
    report->allocated_bytes_per_second =
        tp_share(report->allocated_bytes, r->gc->estimated_ns / TP_NS_PER_S);
}

static int compare_processes(const tp_gc_record *a, const tp_gc_record *b)
{
    return a->pid != b->pid ? TP_COMPARE(a->pid, b->pid) : TP_COMPARE(a->instance, b->instance);
}

/* Replays the process that `first` belongs to, and returns where its records end. */
static size_t replay_process(tp_gc *gc, size_t first)
{
    const tp_gc_record *records = gc->records.items;
    size_t starts = 0;
    size_t end = first;
    for (; end < gc->records.count && compare_processes(&records[end], &records[first]) == 0; end++)
        starts += records[end].id == TP_RUNTIME_GC_START;

    replay r = {.gc = gc, .drafts = tp_alloc(starts, sizeof *r.drafts)};
    for (size_t i = first; i < end; i++)
        replay_record(&r, &records[i]);
    end_last_pause(&r);
    for (size_t i = 0; i < r.count; i++) {
        const tp_gc_collection *collection = &r.drafts[i].collection;
        if (tp_filter_keeps_time(&gc->filter, collection->start_ns)) {
            TP_PUSH(gc->report.collections, *collection);
            gc->report.by_generation[collection->generation]++;
        }
    }
    estimate_allocation(&r, &gc->report);
    free(r.drafts);
    return end;
}

static int compare_records(const void *left, const void *right)
{
    const tp_gc_record *a = left;
    const tp_gc_record *b = right;
    if (compare_processes(a, b) != 0)
        return compare_processes(a, b);
    return a->time_ns != b->time_ns ? TP_COMPARE(a->time_ns, b->time_ns)
                                    : TP_COMPARE(a->order, b->order);
}

static int compare_durations(const void *left, const void *right)
{
    return TP_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t percentile(const int64_t *sorted, size_t count, size_t percent)
{
    return count > 0 ? sorted[(count * percent + 99) / 100 - 1] : 0;
}

static void total_pauses(tp_gc_report *report)
{
    TP_VEC(int64_t) sorted = {0};
    TP_EACH (pause, report->pauses) {
        TP_PUSH(sorted, pause->duration_ns);
        report->pause_ns += TP_MIN(pause->duration_ns, INT64_MAX - report->pause_ns);
    }
    TP_SORT(sorted, compare_durations);
    report->median_pause_ns = percentile(sorted.items, sorted.count, 50);
    report->p90_pause_ns = percentile(sorted.items, sorted.count, 90);
    report->p99_pause_ns = percentile(sorted.items, sorted.count, 99);
    report->max_pause_ns = percentile(sorted.items, sorted.count, 100);
    TP_VEC_FREE(sorted);
}

static int compare_reasons(const void *left, const void *right)
{
    const tp_gc_reason_total *a = left;
    const tp_gc_reason_total *b = right;
    return a->pause_ns != b->pause_ns ? TP_COMPARE(b->pause_ns, a->pause_ns)
                                      : strcmp(a->reason, b->reason);
}

static void total_collections(tp_gc_report *report)
{
    report->most_large_bytes = TP_GC_UNKNOWN;
    TP_EACH (collection, report->collections) {
        size_t i = 0;
        while (i < report->by_reason.count &&
               report->by_reason.items[i].reason != collection->reason)
            i++;
        TP_EXTEND(report->by_reason, i + 1);
        tp_gc_reason_total *total = &report->by_reason.items[i];
        total->reason = collection->reason;
        total->count++;
        total->full_count += collection->generation == TP_GC_GENERATIONS - 1;
        total->pause_ns += (double)collection->pause_ns;
        report->most_large_bytes = TP_MAX(report->most_large_bytes, collection->large_bytes);
    }
    TP_SORT(report->by_reason, compare_reasons);
}

static void on_end(void *self, const tp_trace *trace)
{
    tp_gc *gc = self;
    tp_gc_report *report = &gc->report;
    TP_SORT(gc->records, compare_records);
    for (size_t next = 0; next < gc->records.count;)
        next = replay_process(gc, next);
    TP_VEC_FREE(gc->records);
    total_pauses(report);
    total_collections(report);

    report->duration_ns = (int64_t)TP_MIN(trace->process_ns, 0x1p62);

    /* For a total, ticks are the better source: they count bytes, where samples estimate them. */
    tp_allocation_basis basis =
        gc->allocated[TP_ALLOCATIONS_TICKS] > 0 ? TP_ALLOCATIONS_TICKS : TP_ALLOCATIONS_SAMPLES;
    if (gc->allocated[basis] > 0) {
        report->allocation_basis = basis;
        report->allocated_bytes = gc->allocated[basis];
        report->allocated_bytes_per_second =
            tp_share(report->allocated_bytes, (double)report->duration_ns / TP_NS_PER_S);
    }
}

static void on_header(void *self, const tp_trace_header *header)
{
    ((tp_gc *)self)->instance = header->instance;
}

tp_sink tp_gc_sink(tp_gc *gc)
{
    return (tp_sink){
        .self = gc, .header = on_header, .wants = wants, .event = on_event, .end = on_end};
}
