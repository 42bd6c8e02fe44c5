/* The code is searched, not disassembled. A chance match does no harm, since it must also point
 * exactly at a function or at one of a few strings. */
#include "tool/record/sampler/runtime_work/functions.h"

#include "tool/base/text.h"

enum {
    MAX_SCANNED_BYTES = 32 << 10,
    /* A function this small only passes the work on. */
    THUNK_BYTES = 256,
    MAX_THUNKS = 3,
    /* From a helper to the function that allocates. */
    MAX_CALLS = 2,

    OP_CALL = 0xE8,
    OP_JUMP = 0xE9,
    OP_TWO_BYTES = 0x0F,
    OP_JUMP_IF = 0x80,
    OP_JUMP_IF_MASK = 0xF0,
    OP_LEA = 0x8D,
    MODRM_BY_RIP = 0x05,
    MODRM_BY_RIP_MASK = 0xC7,
};

/* The largest size of an object, but for its low byte, which varies with the comparison. */
static const uint8_t object_size_limit[] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F};
enum {
    OBJECT_SIZE_LIMIT_LOW = 0xE0
};
/* movdqa [rsp + n], xmm7: a thunk that keeps every argument for the method that it prepares. */
static const uint8_t saves_last_argument[] = {0x66, 0x0F, 0x7F, 0x7C, 0x24};
/* The code and the flags that begin the record of a managed exception, since .NET 9. */
static const uint8_t exception_record[] = {0x52, 0x43, 0x43, 0xE0, 0x81, 0x00, 0x00, 0x00};

static const struct {
    const char *prefix;
    tp_runtime_work work;
} name_prefixes[] = {
    {"Monitor_", TP_WORK_LOCKS},
    {"SyncTable_", TP_WORK_LOCKS},
    {"Sfi", TP_WORK_EXCEPTIONS},
    {"EHEnum", TP_WORK_EXCEPTIONS},
    {"Exception", TP_WORK_EXCEPTIONS},
    {"AppendExceptionStackFrame", TP_WORK_EXCEPTIONS},
    {"CallCatchFunclet", TP_WORK_EXCEPTIONS},
    {"CallFinallyFunclet", TP_WORK_EXCEPTIONS},
    {"CallFilterFunclet", TP_WORK_EXCEPTIONS},
    {"GCInterface_Allocate", TP_WORK_ALLOCATION},
    {"GC_Allocate", TP_WORK_ALLOCATION},
    {"String_FastAllocate", TP_WORK_ALLOCATION},
};

typedef struct {
    uint64_t start;
    bool is_jump;
} callee;

typedef struct {
    tp_runtime_work work;
    bool is_thunk;
    bool throws;
    bool has_callees; /* they are looked for only when they are needed */
    size_t callee_count;
    callee *callees;
} function_scan;

static uint64_t relative_target(const uint8_t *operand, uint64_t operand_address)
{
    int32_t distance;
    memcpy(&distance, operand, sizeof distance);
    return operand_address + sizeof distance + (uint64_t)(int64_t)distance;
}

static bool checks_object_size(const uint8_t *code, size_t size)
{
    for (const uint8_t *at = code + 1;
         at < code + size &&
         (at = memmem(at, (size_t)(code + size - at), object_size_limit, sizeof object_size_limit));
         at++)
        if (at[-1] == OBJECT_SIZE_LIMIT_LOW || at[-1] == OBJECT_SIZE_LIMIT_LOW - 1)
            return true;
    return false;
}

/* By the first message whose address the code takes. */
static tp_runtime_work work_of_messages(const tp_runtime_functions *functions, uint64_t start,
                                        const uint8_t *code, size_t size)
{
    const size_t operand = 2; /* after the operation and the ModRM byte */
    const uint8_t *end = code + size - TP_MIN(size, operand + sizeof(int32_t) - 1);
    for (const uint8_t *at = code; (at = memchr(at, OP_LEA, (size_t)(end - at))); at++) {
        if ((at[1] & MODRM_BY_RIP_MASK) != MODRM_BY_RIP)
            continue;
        uint64_t target = relative_target(at + operand, start + (uint64_t)(at - code) + operand);
        uint64_t work = tp_map_get(&functions->tables.messages, target);
        if (work)
            return (tp_runtime_work)work;
    }
    return TP_WORK_UNKNOWN;
}

static void scan_code(const tp_runtime_functions *functions, uint64_t start, const uint8_t *code,
                      size_t size, function_scan *scan)
{
    scan->work = work_of_messages(functions, start, code, size);
    scan->is_thunk = size <= THUNK_BYTES;
    if (!scan->work && scan->is_thunk &&
        memmem(code, size, saves_last_argument, sizeof saves_last_argument))
        scan->work = TP_WORK_FIRST_CALL;
    if (!scan->work && checks_object_size(code, size))
        scan->work = TP_WORK_ALLOCATION;
    scan->throws = memmem(code, size, exception_record, sizeof exception_record) != NULL;
    if (scan->throws)
        scan->work = TP_WORK_EXCEPTIONS;
}

static void find_callees(tp_runtime_functions *functions, uint64_t start, const uint8_t *code,
                         size_t size, function_scan *scan)
{
    TP_VEC(callee) callees = {0};
    for (size_t at = 1; at + sizeof(int32_t) <= size; at++) {
        uint8_t last = code[at - 1];
        bool is_jump_if =
            at > 1 && code[at - 2] == OP_TWO_BYTES && (last & OP_JUMP_IF_MASK) == OP_JUMP_IF;
        if (last != OP_CALL && last != OP_JUMP && !is_jump_if)
            continue;
        uint64_t target = relative_target(code + at, start + at);
        if (target - start >= size && tp_runtime_function_starts_at(&functions->tables, target))
            TP_PUSH(callees, (callee){target, last != OP_CALL});
    }
    scan->callee_count = callees.count;
    if (callees.count > 0)
        scan->callees =
            tp_arena_copy(&functions->arena, callees.items, callees.count * sizeof *callees.items);
    TP_VEC_FREE(callees);
}

/* Returns its size, which is 0 if it cannot be read. */
static size_t read_function(const tp_runtime_functions *functions, uint64_t start,
                            uint8_t code[MAX_SCANNED_BYTES])
{
    size_t index;
    if (!functions->code.read || !tp_runtime_function_at(&functions->tables, start, &index))
        return 0;
    uint64_t size = functions->tables.starts.items[index + 1] - start;
    return functions->code.read(functions->code.self, start, code,
                                (size_t)TP_MIN(size, (uint64_t)MAX_SCANNED_BYTES));
}

static function_scan *scan_of(tp_runtime_functions *functions, uint64_t start)
{
    uint64_t *slot = tp_map_at(&functions->scans, start);
    if (*slot)
        return (function_scan *)(uintptr_t)*slot;
    function_scan *scan = tp_arena_alloc(&functions->arena, sizeof *scan);
    *slot = (uintptr_t)scan;
    uint8_t code[MAX_SCANNED_BYTES];
    size_t size = read_function(functions, start, code);
    if (size > 0)
        scan_code(functions, start, code, size, scan);
    return scan;
}

static const function_scan *scan_with_callees(tp_runtime_functions *functions, uint64_t start)
{
    function_scan *scan = scan_of(functions, start);
    if (scan->has_callees)
        return scan;
    uint8_t code[MAX_SCANNED_BYTES];
    find_callees(functions, start, code, read_function(functions, start, code), scan);
    scan->has_callees = true;
    return scan;
}

/* Whether a function allocates within so many calls, not counting those from thunks before it. */
static bool allocates(tp_runtime_functions *functions, uint64_t start, int calls, int thunks)
{
    const function_scan *scan = scan_of(functions, start);
    if (scan->work)
        return scan->work == TP_WORK_ALLOCATION;
    if (scan->is_thunk && thunks > 0 && calls == MAX_CALLS)
        thunks--;
    else if (calls-- == 0)
        return false;
    scan = scan_with_callees(functions, start);
    for (size_t i = 0; i < scan->callee_count; i++)
        if (allocates(functions, scan->callees[i].start, calls, thunks))
            return true;
    return false;
}

static tp_runtime_work work_of_name(const char *name)
{
    for (size_t i = 0; i < TP_COUNT_OF(name_prefixes); i++)
        if (tp_text_starts_with(name, name_prefixes[i].prefix))
            return name_prefixes[i].work;
    return TP_WORK_UNKNOWN;
}

/* An FCall for a lock jumps to another function when it must wait, and leaves no frame. */
static bool follows_lock_call(tp_runtime_functions *functions, uint64_t start)
{
    size_t position = 0;
    for (const tp_map_entry *named; (named = tp_map_next(&functions->tables.names, &position));) {
        if (work_of_name((const char *)(uintptr_t)named->value) != TP_WORK_LOCKS)
            continue;
        const function_scan *scan = scan_with_callees(functions, named->key);
        for (size_t i = 0; i < scan->callee_count; i++)
            if (scan->callees[i].start == start)
                return true;
    }
    return false;
}

static bool is_throw_helper(tp_runtime_functions *functions, uint64_t start)
{
    const function_scan *scan = scan_with_callees(functions, start);
    for (size_t i = 0; i < scan->callee_count; i++)
        if (scan_of(functions, scan->callees[i].start)->throws)
            return true;
    return false;
}

static tp_runtime_work work_of_entry(tp_runtime_functions *functions, uint64_t start)
{
    uint64_t *known = tp_map_find(&functions->tables.helpers, start);
    if (known)
        return (tp_runtime_work)*known;
    tp_runtime_work work = scan_of(functions, start)->work;
    if (!work && follows_lock_call(functions, start))
        work = TP_WORK_LOCKS;
    if (!work && allocates(functions, start, MAX_CALLS, MAX_THUNKS))
        work = TP_WORK_ALLOCATION;
    if (!work && is_throw_helper(functions, start))
        work = TP_WORK_EXCEPTIONS;
    *tp_map_at(&functions->tables.helpers, start) = work;
    return work;
}

static void add_jump_names(tp_runtime_functions *functions, uint64_t start, const char *name)
{
    const function_scan *scan = scan_with_callees(functions, start);
    for (size_t i = 0; i < scan->callee_count; i++) {
        if (!scan->callees[i].is_jump)
            continue;
        uint64_t *slot = tp_map_at(&functions->jump_names, scan->callees[i].start);
        *slot = (uintptr_t)(*slot && *slot != (uintptr_t)name ? "" : name);
    }
}

static void find_jump_names(tp_runtime_functions *functions)
{
    const tp_runtime_tables *tables = &functions->tables;
    size_t position = 0;
    size_t index;
    for (const tp_map_entry *named; (named = tp_map_next(&tables->names, &position));)
        if (tp_runtime_function_at(tables, named->key, &index) &&
            tables->starts.items[index + 1] - named->key <= THUNK_BYTES)
            add_jump_names(functions, named->key, (const char *)(uintptr_t)named->value);
    functions->has_jump_names = true;
}

/* A small FCall may end in a jump, and so leave no frame. Where it jumps to has its name, unless
 * another jumps there too. */
static const char *name_by_jump(tp_runtime_functions *functions, uint64_t start)
{
    if (!functions->has_jump_names)
        find_jump_names(functions);
    return (const char *)(uintptr_t)tp_map_get(&functions->jump_names, start);
}

tp_runtime_function tp_runtime_function_find(tp_runtime_functions *functions, uint64_t address,
                                             bool is_entry)
{
    size_t index;
    if (!tp_runtime_function_at(&functions->tables, address, &index))
        return (tp_runtime_function){0};
    uint64_t start = functions->tables.starts.items[index];
    if (!is_entry)
        return (tp_runtime_function){NULL, scan_of(functions, start)->work};
    const char *name = (const char *)(uintptr_t)tp_map_get(&functions->tables.names, start);
    if (name && *name)
        return (tp_runtime_function){name, work_of_name(name)};
    tp_runtime_work work = work_of_entry(functions, start);
    name = work || name ? NULL : name_by_jump(functions, start);
    return (tp_runtime_function){name && *name ? name : NULL, work};
}

void tp_runtime_functions_free(tp_runtime_functions *functions)
{
    tp_runtime_tables_free(&functions->tables);
    tp_map_free(&functions->scans);
    tp_map_free(&functions->jump_names);
    tp_arena_free(&functions->arena);
}
