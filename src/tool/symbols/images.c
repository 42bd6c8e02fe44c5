#include "tool/symbols/images.h"

#include "tool/symbols/lock_points.h"

typedef struct cached_method {
    bool has_points;
    tp_sequence_points points;
    bool has_il;
    tp_il_method il;
} cached_method;

static void free_image(tp_binary *image)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&image->methods, &position));) {
        cached_method *method = (cached_method *)(uintptr_t)entry->value;
        TP_VEC_FREE(method->points);
        tp_il_method_free(&method->il);
        free(method);
    }
    tp_map_free(&image->methods);
    tp_precompiled_maps_free(image->precompiled);
    tp_intern_free(&image->type_names);
    TP_VEC_FREE(image->types);
    tp_map_free(&image->targets);
    tp_map_free(&image->delegates);
    tp_managed_files_free(image->managed);
    tp_dwarf_free(image->dwarf);
    free(image);
}

void tp_images_free(tp_images *images)
{
    TP_EACH (image, images->all)
        free_image(*image);
    TP_VEC_FREE(images->all);
    TP_VEC_FREE(images->by_build);
    tp_intern_free(&images->builds);
    tp_intern_free(&images->searched);
    tp_intern_free(&images->strings);
    tp_arena_free(&images->arena);
    tp_buffer_free(&images->key);
}

static tp_binary *load(tp_images *images, const tp_module *module)
{
    tp_binary *image = tp_alloc(1, sizeof *image);
    tp_module *copy = &image->module;
    *copy = *module;
    image->server = images->server;
    const char **texts[] = {&copy->path, &copy->name, &copy->pdb_path, &copy->build_id};
    for (size_t i = 0; i < TP_COUNT_OF(texts); i++)
        *texts[i] = tp_intern_string(&images->strings, *texts[i]);
    if (module->kind == TP_FUNCTION_MANAGED)
        image->managed = tp_managed_files_find_assembly(copy, images->server);
    else
        image->dwarf = tp_dwarf_find(copy, images->server);
    return image;
}

/* Another copy of a framework's assembly has no PDB beside it either. */
static bool is_missing(const tp_binary *image)
{
    return image->managed ? !tp_assembly_of(image) : !image->dwarf;
}

/* A native file without a build id is known by its path alone. */
static void put_build(tp_buffer *key, const tp_module *module)
{
    tp_buffer_u8(key, (uint8_t)module->kind);
    if (module->kind == TP_FUNCTION_MANAGED) {
        tp_buffer_put(key, module->pdb_guid, sizeof module->pdb_guid);
        tp_buffer_text(key, module->name);
    } else {
        tp_buffer_text(key, *module->build_id ? module->build_id : module->path);
    }
}

tp_binary *tp_images_open(tp_images *images, const tp_module *module)
{
    tp_buffer *key = &images->key;
    tp_buffer_clear(key);
    put_build(key, module);
    uint32_t build = tp_intern(&images->builds, key->bytes, key->size);
    TP_EXTEND(images->by_build, (size_t)build + 1);
    tp_binary *known = images->by_build.items[build];
    if (known && !is_missing(known))
        return known;

    tp_buffer_text(key, module->path);
    size_t searches = images->searched.entries.count;
    if (tp_intern(&images->searched, key->bytes, key->size) < searches && known)
        return known;
    tp_binary *image = load(images, module);
    bool adds_pdb = known && known->has_sought_pdb && !tp_pdb_of(known) && tp_pdb_of(image);
    if (known && is_missing(image) && !adds_pdb) {
        free_image(image);
        return known;
    }
    TP_PUSH(images->all, image);
    return images->by_build.items[build] = image;
}

const tp_assembly *tp_assembly_of(const tp_binary *image)
{
    return image->managed && image->managed->assembly_path ? &image->managed->assembly : NULL;
}

const tp_metadata *tp_pdb_of(tp_binary *image)
{
    if (image->managed && !image->has_sought_pdb)
        tp_managed_files_find_pdb(image->managed, image->server);
    image->has_sought_pdb = true;
    return image->managed && image->managed->pdb_path ? &image->managed->pdb : NULL;
}

void tp_binary_warn_of_damage(tp_binary *image, uint32_t method)
{
    if (!image->warned)
        tp_symbol_warn(image->server,
                       "%s is damaged: the lines of method 0x%08x cannot be read. Copy it again "
                       "from the build.",
                       image->managed->pdb_path, method);
    image->warned = true;
}

static cached_method *method_of(tp_binary *image, uint32_t token)
{
    uint64_t *known = tp_map_at(&image->methods, token);
    if (*known == 0)
        *known = (uintptr_t)tp_alloc(1, sizeof(cached_method));
    return (cached_method *)(uintptr_t)*known;
}

const tp_sequence_points *tp_binary_points(tp_binary *image, uint32_t method)
{
    cached_method *cached = method_of(image, method);
    if (cached->has_points)
        return &cached->points;
    cached->has_points = true;
    if (tp_pdb_of(image) && !tp_pdb_points(tp_pdb_of(image), method, &cached->points))
        tp_binary_warn_of_damage(image, method);
    if (cached->points.count > 0 && tp_assembly_of(image))
        tp_lock_points_add(&cached->points, tp_binary_il(image, method),
                           &tp_assembly_of(image)->metadata);
    return &cached->points;
}

static void stand_in_for_il(const tp_sequence_points *points, tp_il_method *il)
{
    TP_EACH (point, *points) {
        tp_il_instruction work = {.offset = point->il_offset,
                                  .action = point->line ? TP_IL_COMPUTES : TP_IL_TRIVIAL,
                                  .starts_run = true};
        TP_PUSH(il->instructions, work);
        /* For all we know, the JIT has moved it into the statement after it or the one before. */
        work.starts_run = false;
        work.action = TP_IL_STORES_LOCAL;
        TP_PUSH(il->instructions, work);
    }
}

const tp_il_method *tp_binary_il(tp_binary *image, uint32_t method)
{
    cached_method *cached = method_of(image, method);
    if (!cached->has_il && tp_assembly_of(image))
        tp_il_method_read(&cached->il, tp_assembly_of(image), method);
    else if (!cached->has_il)
        stand_in_for_il(tp_binary_points(image, method), &cached->il);
    cached->has_il = true;
    return &cached->il;
}
