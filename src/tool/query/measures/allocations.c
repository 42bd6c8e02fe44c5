#include "tool/query/measures/allocations.h"

#include "common/utf.h"
#include "tool/base/text.h"
#include "tool/model/runtime_events.h"
#include "tool/query/namer.h"

#include <inttypes.h>
#include <math.h>

#define UNNAMED_TYPE "[unnamed type]"
#define TYPE_ID_PREFIX "[type 0x"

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
        tick.type_id = tp_cursor_pointer(in, event->pointer_bytes);
        tick.type = tp_cursor_utf16z(in);
    }
    return tick;
}

/* Each byte has the same small chance of being picked, and an object is sampled if any of its bytes
 * is. Dividing its size by the chance of that makes the expected weight equal to the size. */
static tp_allocation read_sample(const tp_event *event, tp_cursor *in)
{
    uint32_t heap = tp_cursor_u32(in);
    tp_cursor_skip(in, INSTANCE_BYTES);
    uint64_t type_id = tp_cursor_pointer(in, event->pointer_bytes);
    tp_utf16 type = tp_cursor_utf16z(in);
    tp_cursor_skip(in, event->pointer_bytes); /* the object's address */
    double size = fmax((double)tp_cursor_u64(in), 1);
    double chance = -expm1(size * log1p(-1.0 / MEAN_BYTES_PER_SAMPLE));
    return (tp_allocation){.bytes = size / chance, .type = type, .type_id = type_id, .heap = heap};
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

/* Native AOT calls every type NULL. Its id stands for it until the trace has ended. */
static const char *label_of(const tp_allocation *allocation, tp_buffer *text)
{
    if (allocation->type.units == 0)
        return UNNAMED_TYPE;
    if (strcmp(tp_utf16_cstring(text, allocation->type), "NULL") == 0) {
        tp_buffer_clear(text);
        tp_buffer_printf(text, TYPE_ID_PREFIX "%" PRIx64 "]", allocation->type_id);
    }
    return tp_buffer_cstring(text);
}

/* Returns the name of a program whose symbols are missing, or NULL. */
static const char *name_aot_types(tp_tally *tally)
{
    const char *lacking = NULL;
    tp_tally_settle(tally);
    TP_EACH (entry, tally->entries) {
        const char *type = tp_labels_get(&tally->labels, entry->labels, TP_LABEL_TYPE);
        if (!type || !tp_text_starts_with(type, TYPE_ID_PREFIX))
            continue;
        uint32_t pid = tally->threads.items[entry->site.thread].pid;
        const char *name = tp_code_map_aot_type(tally->options.code, pid,
                                                strtoull(type + strlen(TYPE_ID_PREFIX), NULL, 16));
        if (name)
            entry->labels = tp_tally_label(tally, entry->labels, TP_LABEL_TYPE, name);
        else
            lacking = tp_code_map_aot_without_symbols(tally->options.code, pid);
    }
    return lacking;
}

static void on_event(void *self, const tp_event *event)
{
    allocation_tallies *allocations = self;
    tp_allocation allocation;
    if (!tp_allocation_read(event, &allocation))
        return;
    tp_allocation_basis basis = tp_allocation_basis_of(event->schema);
    allocations->basis = TP_MAX(allocations->basis, basis);
    const char *type = label_of(&allocation, &allocations->type);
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
    tp_tally *tally = allocations->tallies[allocations->basis];
    const char *lacking = name_aot_types(tally);
    tp_profile *profile = tp_tally_profile(tally, TP_UNIT_BYTES, TP_CAUSE_ALLOCATION, view.lines);
    if (lacking)
        tp_note_missing_aot_symbols(&profile->notes, lacking);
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

static const tp_event_needs NEEDS = {
    {{TP_KEYWORD_GC, TP_PROVIDER_LEVEL_VERBOSE},
     {TP_KEYWORD_ALLOCATION_SAMPLING, TP_PROVIDER_LEVEL_INFO}},
    .is_absent_in_browser = true,
};

const tp_measure tp_measure_alloc = {
    .name = "alloc",
    .noun = "allocations",
    .advice = "Record them with --profile gc-verbose.",
    .needs = &NEEDS,
    .pprof = {"samples", "alloc_space", "space", "bytes"},
    .open = open_tallies,
    .profile = make_profile,
    .close = close_tallies,
};
