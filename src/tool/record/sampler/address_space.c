#include "tool/record/sampler/address_space.h"

#include "tool/base/text.h"
#include "tool/symbols/demangle.h"

#include <strings.h>

/* The runtime's module ids are addresses, so they never have this bit. */
#define OWN_MODULE_BIT (UINT64_C(1) << 62)

/* Frames that are no code lie in slots where no process can map anything. */
#define MARKERS_START (TP_OWN_FRAME_CUT - SLOT_BYTES / 2)
#define LABELS_START (MARKERS_START - (UINT64_C(1) << 32))
enum {
    SLOT_BYTES = 16
};

/* In the order of TP_OWN_FRAME_*. */
static const char *const marker_names[] = {TP_CUT_STACK_NAME, "[broken stack]", "[missing caller]",
                                           "[inferred callers]", "[unchecked callers]"};

static void write_function(tp_address_space *space, const tp_named_function *named)
{
    size_t split;
    char *name = tp_demangle(named->name, &split);
    char *parameters = tp_strdup(name + split);
    name[split] = '\0';
    tp_own_method method = {
        .id = named->start,
        .module_id = named->module_id,
        .start = named->start,
        .size = named->size,
        .name = name,
        .signature = parameters,
    };
    tp_own_rundown_method(space->stream, &method);
    free(parameters);
    free(name);
}

/* A function is named when it is first sampled, in case the recording is cut short. TraceEvent
 * applies a rundown event only to the samples before it, so it is named again after its last. */
static void retire_functions(tp_address_space *space, uint64_t start, uint64_t end)
{
    size_t kept = 0;
    TP_EACH (named, space->named) {
        if (named->start < start || named->start >= end) {
            space->named.items[kept++] = *named;
            continue;
        }
        write_function(space, named);
        tp_map_remove(&space->named_starts, named->start);
    }
    space->named.count = kept;
    tp_map_clear(&space->seen);
}

/* The index of the first region that ends after `address`. */
static size_t first_region_after(const tp_regions *regions, uint64_t address)
{
    size_t low = 0;
    for (size_t high = regions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (regions->items[middle].mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static tp_region *region_at(const tp_regions *regions, uint64_t address)
{
    size_t index = first_region_after(regions, address);
    return index < regions->count && regions->items[index].mapping.start <= address
               ? &regions->items[index]
               : NULL;
}

/* What is left of a mapping, as a region that no sample has landed in. */
static tp_region part_of(const tp_mapping *whole, uint64_t start, uint64_t end)
{
    return (tp_region){.mapping = {start, end, whole->file_offset + (start - whole->start),
                                   whole->inode, whole->path}};
}

bool tp_is_generated_code(const char *path)
{
    return !*path || tp_text_starts_with(path, "/memfd:") || tp_text_starts_with(path, "[anon");
}

/* Puts a mapping, whose path lasts, in place of whatever it overlaps. */
static void insert_region(tp_regions *regions, tp_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    size_t first = first_region_after(regions, mapping.start);
    size_t past = first;
    while (past < regions->count && regions->items[past].mapping.start < mapping.end)
        past++;

    tp_region parts[3];
    size_t count = 0;
    const tp_mapping *lowest = past > first ? &regions->items[first].mapping : &mapping;
    const tp_mapping *highest = past > first ? &regions->items[past - 1].mapping : &mapping;
    if (lowest->start < mapping.start)
        parts[count++] = part_of(lowest, lowest->start, mapping.start);
    parts[count++] = (tp_region){.mapping = mapping};
    if (highest->end > mapping.end)
        parts[count++] = part_of(highest, mapping.end, highest->end);

    size_t after = regions->count - past;
    TP_RESERVE(*regions, first + count + after);
    memmove(regions->items + first + count, regions->items + past, after * sizeof *parts);
    memcpy(regions->items + first, parts, count * sizeof *parts);
    regions->count = first + count + after;
}

void tp_address_space_map(tp_address_space *space, const tp_mapping *mapping)
{
    for (size_t i = first_region_after(&space->regions, mapping->start);
         i < space->regions.count && space->regions.items[i].mapping.start < mapping->end; i++) {
        const tp_region *old = &space->regions.items[i];
        /* The runtime's code heaps are reported anew each time they grow. */
        if (old->is_sampled && (old->image || strcmp(old->mapping.path, mapping->path) != 0)) {
            retire_functions(space, old->mapping.start, old->mapping.end);
            space->generation++;
        }
    }
    tp_mapping kept = *mapping;
    kept.path = tp_intern_string(&space->symbols->paths, mapping->path);
    insert_region(&space->regions, kept);
}

void tp_address_space_map_runtime_memory(tp_address_space *space, const tp_mapping *mapping)
{
    tp_mapping kept = *mapping;
    kept.path = TP_RUNTIME_MEMORY_PATH;
    insert_region(&space->runtime_memory, kept);
}

const tp_mapping *tp_address_space_runtime_memory(const tp_address_space *space, uint64_t address)
{
    const tp_region *region = region_at(&space->runtime_memory, address);
    return region ? &region->mapping : NULL;
}

void tp_address_space_reset(tp_address_space *space, const tp_address_space *parent)
{
    retire_functions(space, 0, TP_KERNEL_START);
    space->generation++;
    space->regions.count = space->runtime_memory.count = 0;
    for (size_t i = 0; parent && i < parent->regions.count; i++)
        TP_PUSH(space->regions, (tp_region){.mapping = parent->regions.items[i].mapping});
}

/* The image of a region's native code, or NULL if it holds managed code: generated, in an
 * assembly, or appended to the program of a single-file app. */
static const tp_native_image *native_image(tp_address_space *space, const tp_region *region)
{
    const tp_mapping *mapping = &region->mapping;
    const char *extension = strrchr(mapping->path, '.');
    if (tp_is_generated_code(mapping->path) ||
        (extension && strncasecmp(extension, ".dll", strlen(".dll")) == 0))
        return NULL;
    const tp_native_image *image =
        tp_native_image_of(space->symbols, space->stream->pid, mapping, region->file_version);
    return image->is_elf && !image->has_code ? NULL : image;
}

static tp_region *sampled_region(tp_address_space *space, uint64_t address)
{
    tp_region *region = region_at(&space->regions, address);
    if (region && !region->is_sampled) {
        if (!tp_is_generated_code(region->mapping.path))
            region->file_version = tp_native_file_version(space->stream->pid, &region->mapping);
        region->image = native_image(space, region);
        region->is_sampled = true;
    }
    return region;
}

const tp_region *tp_address_space_region(tp_address_space *space, uint64_t address)
{
    return sampled_region(space, address);
}

static void announce(tp_address_space *space, tp_region *region, tp_own_module_kind kind)
{
    const tp_mapping *mapping = &region->mapping;
    const tp_native_image *image = region->image;
    region->module_id = OWN_MODULE_BIT | ++space->module_count;
    const char *path = tp_is_generated_code(mapping->path) ? TP_GENERATED_CODE_PATH : mapping->path;
    if (image)
        tp_own_rundown_module(space->stream, region->module_id, path);
    tp_own_mapping(space->stream,
                   &(tp_own_module){
                       .id = region->module_id,
                       .start = mapping->start,
                       .size = mapping->end - mapping->start,
                       .load_bias = kind == TP_OWN_MODULE_ELF ? mapping->start - image->origin : 0,
                       .kind = kind,
                       .path = path,
                       .build_id = image ? image->build_id : "",
                   });
}

/* Lists a function as named, and returns it if it was not before. */
static const tp_named_function *add_function(tp_address_space *space, const tp_region *region,
                                             uint64_t load_bias, const tp_native_function *function)
{
    uint64_t start = function->address + load_bias;
    if ((*tp_map_at(&space->named_starts, start))++)
        return NULL;
    TP_PUSH(space->named,
            (tp_named_function){region->module_id, start, function->size, function->name});
    return &space->named.items[space->named.count - 1];
}

static void announce_fileless(tp_address_space *space, tp_region *region, tp_mapping mapping,
                              tp_own_module_kind kind)
{
    static const tp_native_image unread;
    if (region->module_id)
        return;
    *region = (tp_region){.mapping = mapping, .image = &unread};
    announce(space, region, kind);
}

uint64_t tp_address_space_label(uint32_t label)
{
    return LABELS_START + (uint64_t)label * SLOT_BYTES + SLOT_BYTES / 2;
}

/* False if the address is in no slot. */
static bool name_slot(tp_address_space *space, uint64_t address)
{
    bool is_marker = address >= MARKERS_START;
    uint64_t start = is_marker ? MARKERS_START : LABELS_START;
    uint64_t slot = (address - start) / SLOT_BYTES;
    if (slot >= (is_marker ? TP_COUNT_OF(marker_names) : space->symbols->labels.entries.count))
        return false;
    tp_region *region = is_marker ? &space->markers : &space->labels;
    announce_fileless(space, region,
                      (tp_mapping){start, is_marker ? TP_KERNEL_START : MARKERS_START,
                                   .path = is_marker ? "[tracepipe]" : "[.NET runtime]"},
                      TP_OWN_MODULE_ELF);
    tp_native_function function = {
        .address = start + slot * SLOT_BYTES,
        .size = SLOT_BYTES,
        .name = is_marker ? marker_names[slot]
                          : tp_intern_lookup(&space->symbols->labels, (uint32_t)slot)};
    const tp_named_function *added = add_function(space, region, 0, &function);
    if (added)
        write_function(space, added);
    return true;
}

static void name_kernel_address(tp_address_space *space, uint64_t address)
{
    announce_fileless(space, &space->kernel,
                      (tp_mapping){TP_KERNEL_START, UINT64_MAX, .path = TP_KERNEL_PATH},
                      TP_OWN_MODULE_KERNEL);
    /* Reading the kernel's symbols can take a core from the target for a while, so it waits. */
    TP_PUSH(space->kernel_addresses, address);
}

/* False if there is no code at `address`. */
static bool name_address(tp_address_space *space, uint64_t address)
{
    if (address >= LABELS_START)
        return name_slot(space, address);
    tp_region *region = sampled_region(space, address);
    if (!region)
        return false;
    if (!region->module_id)
        announce(space, region, region->image ? TP_OWN_MODULE_ELF : TP_OWN_MODULE_MANAGED);
    if (!region->image) {
        tp_managed_names_sampled(space->managed, address, space->stream->time_ns,
                                 tp_is_generated_code(region->mapping.path) ? NULL
                                                                            : &region->mapping);
        return true;
    }
    uint64_t load_bias = region->mapping.start - region->image->origin;
    const tp_native_function *function = tp_native_function_at(region->image, address - load_bias);
    const tp_named_function *added =
        function ? add_function(space, region, load_bias, function) : NULL;
    if (added)
        write_function(space, added);
    return true;
}

uint32_t tp_address_space_name_stack(tp_address_space *space, const uint64_t *frames,
                                     uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++)
        tp_map_prefetch(&space->seen, frames[i] - (i > 0));
    bool in_kernel = true;
    for (uint32_t i = 0; i < depth; i++) {
        uint64_t address = frames[i] - (i > 0);
        if (address >= TP_KERNEL_START && !in_kernel)
            return i;
        in_kernel = address >= TP_KERNEL_START;
        if (tp_map_find(&space->seen, address))
            continue;
        if (in_kernel)
            name_kernel_address(space, address);
        else if (!name_address(space, address))
            return TP_MAX(i, 1U);
        *tp_map_at(&space->seen, address) = 1;
    }
    return depth;
}

void tp_address_space_finish(tp_address_space *space, tp_kernel_symbols *kernel)
{
    tp_native_function function;
    TP_EACH (address, space->kernel_addresses)
        if (tp_kernel_function_at(kernel, *address, &function))
            (void)add_function(space, &space->kernel, 0, &function);
    retire_functions(space, 0, UINT64_MAX);
    space->kernel_addresses.count = 0;
    space->kernel.module_id = space->markers.module_id = space->labels.module_id = 0;
    TP_EACH (region, space->regions)
        region->module_id = 0;
}

void tp_address_space_free(tp_address_space *space)
{
    TP_VEC_FREE(space->regions);
    TP_VEC_FREE(space->runtime_memory);
    TP_VEC_FREE(space->named);
    TP_VEC_FREE(space->kernel_addresses);
    tp_map_free(&space->seen);
    tp_map_free(&space->named_starts);
}
