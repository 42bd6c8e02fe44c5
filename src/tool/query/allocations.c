#include "tool/query/allocations.h"

#include "common/utf.h"
#include "tool/model/gc_events.h"

#include <math.h>

enum {
    MEAN_BYTES_PER_SAMPLE = 102400,
    FIRST_TICK_VERSION_WITH_TYPE = 2,
    INSTANCE_BYTES = 2,
};

typedef struct allocation_tallies {
    tp_tally *tallies[TP_ALLOCATION_BASIS_COUNT];
    tp_allocation_basis basis; /* the best so far */
    tp_buffer type;
    bool labels_heap; /* only a filter looks at that */
} allocation_tallies;

tp_allocation_basis tp_allocation_basis_of(const tp_schema *schema)
{
    if (tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_ALLOCATION_TICK))
        return TP_ALLOCATIONS_TICKS;
    if (tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_ALLOCATION_SAMPLE))
        return TP_ALLOCATIONS_SAMPLES;
    return TP_ALLOCATIONS_NONE;
}

const char *tp_allocation_basis_name(tp_allocation_basis basis)
{
    static const char *const names[TP_ALLOCATION_BASIS_COUNT] = {NULL, "ticks", "samples"};
    return names[basis];
}

static tp_allocation read_tick(const tp_event *event, tp_cursor *in)
{
    tp_allocation tick = {.bytes = tp_cursor_u32(in)};
    tick.heap = tp_cursor_u32(in);
    if (event->schema->version >= FIRST_TICK_VERSION_WITH_TYPE) {
        tp_cursor_skip(in, INSTANCE_BYTES);
        tick.bytes = (double)tp_cursor_u64(in);
        tp_cursor_skip(in, event->pointer_bytes); /* the type's id */
        tick.type = tp_cursor_utf16z(in);
    }
    return tick;
}

/* Each byte has the same small chance of being picked, and an object is sampled if any of its bytes
 * is. Dividing its size by the chance of that makes the expected weight equal to the size. */
static tp_allocation read_sample(const tp_event *event, tp_cursor *in)
{
    uint32_t heap = tp_cursor_u32(in);
    tp_cursor_skip(in, INSTANCE_BYTES + event->pointer_bytes); /* and the type's id */
    tp_utf16 type = tp_cursor_utf16z(in);
    tp_cursor_skip(in, event->pointer_bytes); /* the object's address */
    double size = fmax((double)tp_cursor_u64(in), 1);
    double chance = -expm1(size * log1p(-1.0 / MEAN_BYTES_PER_SAMPLE));
    return (tp_allocation){size / chance, type, heap};
}

bool tp_allocation_read(const tp_event *event, tp_allocation *allocation)
{
    tp_cursor in = tp_event_payload(event);
    bool is_tick = event->schema->id == TP_RUNTIME_ALLOCATION_TICK;
    *allocation = is_tick ? read_tick(event, &in) : read_sample(event, &in);
    return !in.failed;
}

tp_allocation_basis tp_allocation_basis_in(const tp_profile *profile)
{
    tp_allocation_basis basis = TP_ALLOCATIONS_SAMPLES;
    while (basis > TP_ALLOCATIONS_NONE && profile->basis != tp_allocation_basis_name(basis))
        basis--;
    return basis;
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_allocation_basis_of(schema) != TP_ALLOCATIONS_NONE;
}

static void on_event(void *self, const tp_event *event)
{
    allocation_tallies *allocations = self;
    tp_allocation allocation;
    if (!tp_allocation_read(event, &allocation))
        return;
    tp_allocation_basis basis = tp_allocation_basis_of(event->schema);
    allocations->basis = TP_MAX(allocations->basis, basis);
    const char *type = allocation.type.units > 0
                           ? tp_utf16_cstring(&allocations->type, allocation.type)
                           : "[unnamed type]";
    tp_tally *tally = allocations->tallies[basis];
    tp_label_set labels = tp_tally_label(tally, TP_NO_LABELS, TP_LABEL_TYPE, type);
    static const char *const HEAPS[] = {"small", "large", "pinned"};
    if (allocations->labels_heap && allocation.heap < TP_COUNT_OF(HEAPS))
        labels = tp_tally_label(tally, labels, TP_LABEL_HEAP, HEAPS[allocation.heap]);
    tp_tally_add(tally, event, labels, allocation.bytes);
}

static tp_sink open_tallies(const tp_tally_options *options)
{
    allocation_tallies *allocations = tp_alloc(1, sizeof *allocations);
    allocations->labels_heap = options->filter.label_count > 0;
    for (size_t basis = 0; basis < TP_ALLOCATION_BASIS_COUNT; basis++)
        allocations->tallies[basis] = tp_tally_new(options);
    return (tp_sink){.self = allocations, .wants = wants, .event = on_event};
}

static tp_profile *make_profile(void *self, tp_samples_view view)
{
    allocation_tallies *allocations = self;
    tp_profile *profile = tp_tally_profile(allocations->tallies[allocations->basis], TP_UNIT_BYTES,
                                           TP_CAUSE_ALLOCATION, view.lines);
    profile->basis = tp_allocation_basis_name(allocations->basis);
    return profile;
}

static void close_tallies(void *self)
{
    allocation_tallies *allocations = self;
    for (size_t basis = 0; basis < TP_ALLOCATION_BASIS_COUNT; basis++)
        tp_tally_free(allocations->tallies[basis]);
    tp_buffer_free(&allocations->type);
    free(allocations);
}

const tp_measure tp_measure_alloc = {
    .name = "alloc",
    .noun = "allocations",
    .advice = "Record them with --profile gc-verbose.",
    .pprof = {"samples", "alloc_space", "space", "bytes"},
    .open = open_tallies,
    .profile = make_profile,
    .close = close_tallies,
};
