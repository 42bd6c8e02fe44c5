/* A runtime's collections and type loads, as the events that .NET writes for its own. */
#include <tracepipe/runtime.h>

#include "common/cursor.h"
#include "library/os/os.h"
#include "library/tracer/builtin_spec.h"
#include "library/tracer/slots.h"
#include "library/tracer/write.h"

enum {
    OLDEST_GENERATION = 2,
    SUSPEND_FOR_GC = 1,
    TYPE_FULLY_LOADED = 6,
    HEAP_STATS_FIELDS = 14,
    HEAP_STATS_OLDEST_SIZE =
        2 * OLDEST_GENERATION /* each generation has a size and a promoted size */
};

static field_list instance_only = FIELDS(U16);
static field_list two_words = FIELDS(U32, U32, U16);
static field_list gc_begin = FIELDS(U32, U32, U32, U32, U16);
static field_list heap_stats =
    FIELDS(U64, U64, U64, U64, U64, U64, U64, U64, U64, U64, U32, U32, U32, U16);
static field_list type_load_begin = FIELDS(U32, U16);
static field_list type_load_end = FIELDS(U32, U16, U16, U64, STR);

const tp_builtin_spec tp_runtime_events[] = {
    {TP_BUILTIN_SUSPEND_BEGIN, RUNTIME, 9, 1, INFO, BARE, GC, two_words, NULL},
    {TP_BUILTIN_SUSPEND_END, RUNTIME, 8, 1, INFO, BARE, GC, instance_only, NULL},
    {TP_BUILTIN_GC_BEGIN, RUNTIME, 1, 1, INFO, BARE, GC, gc_begin, NULL},
    {TP_BUILTIN_GC_END, RUNTIME, 2, 1, INFO, BARE, GC, two_words, NULL},
    {TP_BUILTIN_HEAP_STATS, RUNTIME, 4, 1, INFO, BARE, GC, heap_stats, NULL},
    {TP_BUILTIN_RESTART_BEGIN, RUNTIME, 7, 1, INFO, BARE, GC, instance_only, NULL},
    {TP_BUILTIN_RESTART_END, RUNTIME, 3, 1, INFO, BARE, GC, instance_only, NULL},
    {TP_BUILTIN_TYPE_LOAD_BEGIN, RUNTIME, 73, 0, INFO, BARE, TYPE_DIAGNOSTIC, type_load_begin,
     NULL},
    {TP_BUILTIN_TYPE_LOAD_END, RUNTIME, 74, 0, INFO, BARE, TYPE_DIAGNOSTIC, type_load_end, NULL},
    {0}};

static atomic_uint collection_count;
static atomic_uint collected_generation;
static atomic_uint type_load_count;

static const tp_arg zero;

static void announce(tp_builtin_event event, const tp_arg *args)
{
    tp_write_to(TP_EVERY_SLOT, tp_builtin(event), args);
}

void tp_gc_begin(uint32_t generation, uint32_t reason)
{
    tp_os_begin_phase(TP_OS_PHASE_GC);
    unsigned number = ++collection_count;
    generation = TP_MIN(generation, (uint32_t)OLDEST_GENERATION);
    collected_generation = generation;
    announce(TP_BUILTIN_SUSPEND_BEGIN,
             (tp_arg[]){tp_arg_u64(SUSPEND_FOR_GC), tp_arg_u64(number - 1), zero});
    announce(TP_BUILTIN_SUSPEND_END, &zero);
    announce(TP_BUILTIN_GC_BEGIN, (tp_arg[]){tp_arg_u64(number), tp_arg_u64(generation),
                                             tp_arg_u64(reason), zero, zero});
}

void tp_gc_end(uint64_t heap_bytes)
{
    tp_arg stats[HEAP_STATS_FIELDS] = {[HEAP_STATS_OLDEST_SIZE] = tp_arg_u64(heap_bytes)};
    announce(TP_BUILTIN_GC_END,
             (tp_arg[]){tp_arg_u64(collection_count), tp_arg_u64(collected_generation), zero});
    announce(TP_BUILTIN_HEAP_STATS, stats);
    announce(TP_BUILTIN_RESTART_BEGIN, &zero);
    announce(TP_BUILTIN_RESTART_END, &zero);
    tp_os_end_phase(TP_OS_PHASE_GC, NULL);
}

uint32_t tp_type_load_begin(void)
{
    tp_os_begin_phase(TP_OS_PHASE_TYPE_LOAD);
    uint32_t load = ++type_load_count;
    announce(TP_BUILTIN_TYPE_LOAD_BEGIN, (tp_arg[]){tp_arg_u64(load), zero});
    return load;
}

void tp_type_load_end(uint32_t load, const char *name, uint64_t type_id)
{
    announce(TP_BUILTIN_TYPE_LOAD_END,
             (tp_arg[]){tp_arg_u64(load), zero, tp_arg_u64(TYPE_FULLY_LOADED), tp_arg_u64(type_id),
                        tp_arg_str(name)});
    tp_os_end_phase(TP_OS_PHASE_TYPE_LOAD, name);
}
