#include "tool/symbols/code_map_private.h"

#include "common/clr_events.h"
#include "tool/base/text.h"
#include "tool/host/file.h"

enum {
    /* How far past its start a ReadyToRun method of unknown size is taken to reach. */
    LONGEST_UNSIZED_BYTES = 64 * 1024,
    LARGEST_IMAGE_BYTES = 16 << 20,
};

static void *pointer_at(const tp_map *table, uint64_t key)
{
    return (void *)(uintptr_t)tp_map_get(table, key);
}

bool tp_code_is_optimised(const tp_code *code)
{
    enum {
        MINIMAL = 1,
        TIER_0 = 3,
        INSTRUMENTED_TIER_0 = 6
    };
    uint32_t tier = code->flags >> TP_METHOD_TIER_SHIFT & TP_METHOD_TIER_MASK;
    return tier != MINIMAL && tier != TIER_0 && tier != INSTRUMENTED_TIER_0;
}

tp_code_map *tp_code_map_new(void)
{
    return tp_alloc(1, sizeof(tp_code_map));
}

void tp_code_map_free(tp_code_map *map)
{
    if (!map)
        return;
    tp_code_map_free_aot(map);
    tp_code_index_free(&map->named);
    tp_code_index_free(&map->entries);
    tp_code_index_free(&map->mappings);
    tp_map_free(&map->module_names);
    tp_map_free(&map->functions);
    tp_map_free(&map->modules);
    tp_map_free(&map->methods);
    tp_map_free(&map->method_modules);
    tp_map_free(&map->starts);
    tp_map_free(&map->mapping_users);
    tp_map_free(&map->thread_names);
    TP_VEC_FREE(map->replacements);
    tp_arena_free(&map->arena);
    tp_intern_free(&map->strings);
    tp_buffer_free(&map->scratch);
    free(map);
}

void tp_code_map_set_search(tp_code_map *map, const tp_symbol_search *search)
{
    map->search = search;
}

tp_module *tp_code_map_touch_module(tp_code_map *map, uint32_t pid, uint64_t module_id)
{
    tp_module *module = pointer_at(&map->modules, tp_code_key(pid, module_id));
    if (module)
        return module;
    module = tp_arena_alloc(&map->arena, sizeof *module);
    *module = (tp_module){
        .id = module_id, .pid = pid, .path = "", .name = "", .pdb_path = "", .build_id = ""};
    *tp_map_at(&map->modules, tp_code_key(pid, module_id)) = (uintptr_t)module;
    return module;
}

tp_module *tp_code_map_renew_module(tp_code_map *map, uint32_t pid, uint64_t module_id)
{
    tp_map_remove(&map->modules, tp_code_key(pid, module_id));
    return tp_code_map_touch_module(map, pid, module_id);
}

tp_module *tp_code_map_name_module(tp_code_map *map, uint32_t pid, uint64_t module_id,
                                   const char *path)
{
    tp_module *module = tp_code_map_touch_module(map, pid, module_id);
    if (!*path || strcmp(module->path, path) == 0)
        return module;
    if (*module->path)
        module = tp_code_map_renew_module(map, pid, module_id);
    module->path = tp_intern_string(&map->strings, path);
    const char *base = tp_path_base(module->path);
    bool is_assembly = tp_text_ends_with(base, ".dll") || tp_text_ends_with(base, ".exe");
    size_t length = strlen(base) - (is_assembly ? strlen(".dll") : 0);
    module->name = tp_intern_lookup(&map->strings, tp_intern(&map->strings, base, length));
    return module;
}

static void note_replacement(tp_code_map *map, int64_t time_ns)
{
    TP_PUSH(map->replacements, time_ns);
}

/* Pairs a sighting of named code with the one before it at the same address. */
static void follow_address(tp_code_map *map, tp_code *code, tp_sighting_kind kind, int64_t time_ns)
{
    tp_code *previous = pointer_at(&map->starts, code->start);
    bool is_same = previous && previous->pid == code->pid && previous->name == code->name &&
                   previous->method_id == code->method_id;
    if (kind == TP_SEEN_UNLOADING && is_same)
        previous->unload_ns = time_ns;
    if (kind == TP_SEEN_UNLOADING || (previous && !is_same))
        note_replacement(map, time_ns);
    if (kind == TP_SEEN_LOADING || !is_same)
        *tp_map_at(&map->starts, code->start) = (uintptr_t)code;
}

void tp_code_map_add(tp_code_map *map, tp_code_index *index, tp_code code, tp_sighting_kind kind,
                     int64_t time_ns)
{
    code.size = TP_MIN(code.size, UINT64_MAX - code.start);
    code.load_ns = kind == TP_SEEN_LOADING ? time_ns : INT64_MIN;
    code.unload_ns = kind == TP_SEEN_UNLOADING ? time_ns : INT64_MAX;
    tp_code *kept = tp_arena_copy(&map->arena, &code, sizeof code);
    tp_code_index_add(index, kept, kind, time_ns);
    if (index == &map->mappings) {
        note_replacement(map, time_ns);
        return;
    }
    uint64_t *method = tp_map_at(&map->methods, tp_code_key(code.pid, code.method_id));
    if (index == &map->named || !*method)
        *method = (uintptr_t)kept;
    if (index == &map->named)
        follow_address(map, kept, kind, time_ns);
}

/* A method of unknown size reaches to the next known code, and stays within its mapping. */
static const tp_code *find_unsized(tp_code_map *map, uint32_t pid, uint64_t address,
                                   const tp_code *mapping)
{
    tp_code *entry = tp_code_index_preceding(&map->entries, pid, address);
    if (!entry || address - entry->start >= LONGEST_UNSIZED_BYTES)
        return NULL;
    const tp_code *sized = tp_code_index_preceding(&map->named, pid, address);
    if ((sized && sized->start >= entry->start) || (mapping && mapping->start > entry->start))
        return NULL;
    uint64_t module_id = tp_map_get(&map->method_modules, tp_code_key(pid, entry->method_id));
    const tp_module *module = module_id ? tp_code_map_module(map, pid, module_id) : NULL;
    if (mapping || module)
        entry->module = mapping ? mapping->module : module;
    return entry;
}

const tp_code *tp_code_map_find(tp_code_map *map, uint32_t pid, uint64_t address, int64_t time_ns)
{
    const tp_code *code = tp_code_index_find(&map->named, pid, address, time_ns);
    if (!code && tp_code_map_list_aot_code(map, pid))
        code = tp_code_index_find(&map->named, pid, address, time_ns);
    if (code)
        return code;
    const tp_code *mapping = tp_code_index_find(&map->mappings, pid, address, time_ns);
    code = find_unsized(map, pid, address, mapping);
    return code ? code : mapping;
}

const tp_module *tp_code_map_module(const tp_code_map *map, uint32_t pid, uint64_t module_id)
{
    return pointer_at(&map->modules, tp_code_key(pid, module_id));
}

const tp_module *tp_code_map_assembly(const tp_code_map *map, uint32_t pid, const char *name)
{
    uint32_t id;
    return tp_intern_find(&map->strings, name, strlen(name), &id)
               ? pointer_at(&map->module_names, tp_code_key(pid, id))
               : NULL;
}

const tp_module *tp_code_map_next_assembly(const tp_code_map *map, uint32_t pid, size_t *position)
{
    for (const tp_map_entry *entry; (entry = tp_map_next(&map->module_names, position));) {
        const tp_module *module = (const tp_module *)(uintptr_t)entry->value;
        if (module->pid == pid)
            return module;
    }
    return NULL;
}

const tp_code *tp_code_map_function(tp_code_map *map, uint32_t pid, const char *name)
{
    if (map->listed_functions != map->named.sightings.count)
        TP_EACH (sighting, map->named.sightings)
            *tp_map_at(&map->functions,
                       tp_code_key(sighting->code->pid, (uintptr_t)sighting->code->name)) =
                (uintptr_t)sighting->code;
    map->listed_functions = map->named.sightings.count;
    uint32_t id;
    if (!tp_intern_find(&map->strings, name, strlen(name), &id))
        return NULL;
    return pointer_at(&map->functions,
                      tp_code_key(pid, (uintptr_t)tp_intern_lookup(&map->strings, id)));
}

void tp_code_map_list_assembly(tp_code_map *map, const tp_module *module)
{
    uint32_t id = tp_intern_text(&map->strings, module->name);
    *tp_map_at(&map->module_names, tp_code_key(module->pid, id)) = (uintptr_t)module;
}

const tp_code *tp_code_map_method(const tp_code_map *map, uint32_t pid, uint64_t method_id)
{
    return pointer_at(&map->methods, tp_code_key(pid, method_id));
}

uint64_t tp_code_map_call_address(const tp_code_map *map, uint64_t return_address)
{
    /* An interpreter may stand for a frame by its method's start. A native call that never returns
     * can also leave the start of the next function, but a JIT pads such calls. */
    const tp_code *starting = pointer_at(&map->starts, return_address);
    bool is_stand_in = starting && starting->module->kind == TP_FUNCTION_MANAGED;
    return is_stand_in ? return_address : return_address - 1;
}

uint64_t tp_code_map_frame_address(const tp_code_map *map, const tp_stack *stack, uint32_t index)
{
    uint64_t address = stack->addresses[index];
    return index == 0 ? address : tp_code_map_call_address(map, address);
}

bool tp_code_map_has_mappings(const tp_code_map *map)
{
    return map->mappings.sightings.count > 0;
}

bool tp_code_map_lacks_rundown_end(const tp_code_map *map)
{
    return map->rundown_is_open;
}

bool tp_code_map_has_names(const tp_code_map *map)
{
    return map->named.sightings.count > 0 || map->entries.sightings.count > 0;
}

const tp_module *tp_code_map_image_around(tp_code_map *map, uint32_t pid, uint64_t address)
{
    const tp_code *before = tp_code_index_preceding(&map->named, pid, address);
    const tp_code *after = tp_code_index_following(&map->named, pid, address);
    bool is_inside = before && after && before->module == after->module &&
                     !((before->flags | after->flags) & (TP_METHOD_JITTED | TP_METHOD_GENERIC)) &&
                     after->start - before->start < LARGEST_IMAGE_BYTES;
    return is_inside ? before->module : NULL;
}

static int compare_times(const void *left, const void *right)
{
    return TP_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* New times are recent ones, so only the end of the list needs sorting. */
static void sort_replacements(tp_code_map *map)
{
    int64_t *times = map->replacements.items;
    size_t count = map->replacements.count;
    size_t first = map->sorted_replacements;
    int64_t earliest = INT64_MAX;
    for (size_t i = first; i < count; i++)
        earliest = TP_MIN(earliest, times[i]);
    while (first > 0 && times[first - 1] > earliest)
        first--;
    qsort(times + first, count - first, sizeof *times, compare_times);
    map->sorted_replacements = count;
}

uint32_t tp_code_map_generation(tp_code_map *map, int64_t time_ns)
{
    if (map->sorted_replacements < map->replacements.count)
        sort_replacements(map);
    size_t high = map->replacements.count;
    if (high == 0 || map->replacements.items[high - 1] <= time_ns)
        return (uint32_t)high;
    size_t low = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->replacements.items[middle] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

int64_t tp_code_map_generation_end_ns(const tp_code_map *map, uint32_t generation)
{
    return generation < map->replacements.count ? map->replacements.items[generation] : INT64_MAX;
}

const char *tp_code_map_thread_name(const tp_code_map *map, uint64_t thread)
{
    const char *name = pointer_at(&map->thread_names, thread);
    return name ? name : "";
}
