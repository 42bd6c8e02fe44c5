#include "tool/record/sampler/address_space.h"

#include "tool/base/text.h"
#include "tool/symbols/demangle.h"

#include <strings.h>

#define KERNEL_START (UINT64_C(1) << 63)
/* The runtime's module ids are addresses, so they never have this bit. */
#define OWN_MODULE_BIT (UINT64_C(1) << 62)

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
static size_t first_region_after(const tp_address_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->regions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->regions.items[middle].mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What is left of a mapping, as a region that no sample has landed in. */
static tp_region part_of(const tp_mapping *whole, uint64_t start, uint64_t end)
{
    return (tp_region){.mapping = {start, end, whole->file_offset + (start - whole->start),
                                   whole->inode, whole->path}};
}

static bool is_generated_code(const char *path)
{
    return !*path || tp_text_starts_with(path, "/memfd:") || tp_text_starts_with(path, "[anon");
}

void tp_address_space_map(tp_address_space *space, const tp_mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;
    size_t first = first_region_after(space, mapping->start);
    size_t past = first;
    for (; past < space->regions.count; past++) {
        const tp_region *old = &space->regions.items[past];
        if (old->mapping.start >= mapping->end)
            break;
        /* The runtime's code heaps are reported anew each time they grow. */
        if (old->module_id && (old->image || strcmp(old->mapping.path, mapping->path) != 0))
            retire_functions(space, old->mapping.start, old->mapping.end);
    }

    tp_region parts[3];
    size_t count = 0;
    const tp_mapping *lowest = past > first ? &space->regions.items[first].mapping : mapping;
    const tp_mapping *highest = past > first ? &space->regions.items[past - 1].mapping : mapping;
    if (lowest->start < mapping->start)
        parts[count++] = part_of(lowest, lowest->start, mapping->start);
    parts[count] = (tp_region){.mapping = *mapping};
    parts[count++].mapping.path = tp_intern_string(&space->symbols->paths, mapping->path);
    if (highest->end > mapping->end)
        parts[count++] = part_of(highest, mapping->end, highest->end);

    size_t after = space->regions.count - past;
    TP_RESERVE(space->regions, first + count + after);
    tp_region *regions = space->regions.items;
    memmove(regions + first + count, regions + past, after * sizeof *regions);
    memcpy(regions + first, parts, count * sizeof *regions);
    space->regions.count = first + count + after;
}

void tp_address_space_reset(tp_address_space *space, const tp_address_space *parent)
{
    retire_functions(space, 0, KERNEL_START);
    space->regions.count = 0;
    for (size_t i = 0; parent && i < parent->regions.count; i++)
        TP_PUSH(space->regions, (tp_region){.mapping = parent->regions.items[i].mapping});
}

/* The image of a region's native code, or NULL if it holds managed code: generated, in an
 * assembly, or appended to the program of a single-file app. */
static const tp_native_image *native_image(tp_address_space *space, const tp_mapping *mapping)
{
    const char *extension = strrchr(mapping->path, '.');
    if (is_generated_code(mapping->path) ||
        (extension && strncasecmp(extension, ".dll", strlen(".dll")) == 0))
        return NULL;
    const tp_native_image *image = tp_native_image_of(space->symbols, space->stream->pid, mapping);
    return image->is_elf && !image->has_code ? NULL : image;
}

static void announce(tp_address_space *space, tp_region *region, tp_own_module_kind kind)
{
    const tp_mapping *mapping = &region->mapping;
    const tp_native_image *image = region->image;
    region->module_id = OWN_MODULE_BIT | ++space->module_count;
    const char *path = is_generated_code(mapping->path) ? TP_GENERATED_CODE_PATH : mapping->path;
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

static void name_kernel_address(tp_address_space *space, uint64_t address)
{
    static const tp_native_image unread;
    if (!space->kernel.module_id) {
        space->kernel.mapping = (tp_mapping){KERNEL_START, UINT64_MAX, .path = TP_KERNEL_PATH};
        space->kernel.image = &unread;
        announce(space, &space->kernel, TP_OWN_MODULE_KERNEL);
    }
    /* Reading the kernel's symbols can take a core from the target for a while, so it waits. */
    TP_PUSH(space->kernel_addresses, address);
}

/* False if there is no code at `address`. */
static bool name_address(tp_address_space *space, uint64_t address)
{
    size_t index = first_region_after(space, address);
    if (index == space->regions.count || space->regions.items[index].mapping.start > address)
        return false;
    tp_region *region = &space->regions.items[index];
    if (!region->module_id) {
        region->image = native_image(space, &region->mapping);
        announce(space, region, region->image ? TP_OWN_MODULE_ELF : TP_OWN_MODULE_MANAGED);
    }
    if (!region->image) {
        tp_managed_names_sampled(space->managed, address, space->stream->time_ns,
                                 is_generated_code(region->mapping.path) ? NULL : &region->mapping);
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
    bool in_kernel = true;
    for (uint32_t i = 0; i < depth; i++) {
        uint64_t address = frames[i] - (i > 0);
        if (address >= KERNEL_START && !in_kernel)
            return i;
        in_kernel = address >= KERNEL_START;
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
}

void tp_address_space_free(tp_address_space *space)
{
    TP_VEC_FREE(space->regions);
    TP_VEC_FREE(space->named);
    TP_VEC_FREE(space->kernel_addresses);
    tp_map_free(&space->seen);
    tp_map_free(&space->named_starts);
}
