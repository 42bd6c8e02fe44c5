#include "tool/symbols/images.h"

#include "tool/base/log.h"

static void free_image(tp_image *image)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&image->points, &position));) {
        tp_sequence_points *points = (tp_sequence_points *)(uintptr_t)entry->value;
        TP_VEC_FREE(*points);
        free(points);
    }
    tp_map_free(&image->points);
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
    tp_buffer_free(&images->key);
}

static tp_image *load(tp_images *images, const tp_module *module)
{
    tp_image *image = tp_alloc(1, sizeof *image);
    tp_module *copy = &image->module;
    *copy = *module;
    const char **texts[] = {&copy->path, &copy->name, &copy->pdb_path, &copy->build_id};
    for (size_t i = 0; i < TP_COUNT_OF(texts); i++)
        *texts[i] = tp_intern_string(&images->strings, *texts[i]);
    if (module->kind == TP_FUNCTION_MANAGED)
        image->managed = tp_managed_files_find(copy, images->server);
    else
        image->dwarf = tp_dwarf_find(copy, images->server);
    return image;
}

static int files_found(const tp_image *image)
{
    return (tp_assembly_of(image) != NULL) + 2 * (tp_pdb_of(image) || image->dwarf);
}

/* Another copy of a framework's assembly has no PDB beside it either. */
static bool is_missing(const tp_image *image)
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

tp_image *tp_images_open(tp_images *images, const tp_module *module)
{
    tp_buffer *key = &images->key;
    tp_buffer_clear(key);
    put_build(key, module);
    uint32_t build = tp_intern(&images->builds, key->bytes, key->size);
    TP_EXTEND(images->by_build, (size_t)build + 1);
    tp_image *known = images->by_build.items[build];
    if (known && !is_missing(known))
        return known;

    tp_buffer_text(key, module->path);
    size_t searches = images->searched.entries.count;
    if (tp_intern(&images->searched, key->bytes, key->size) < searches && known)
        return known;
    tp_image *image = load(images, module);
    if (known && files_found(image) <= files_found(known)) {
        free_image(image);
        return known;
    }
    TP_PUSH(images->all, image);
    return images->by_build.items[build] = image;
}

const tp_assembly *tp_assembly_of(const tp_image *image)
{
    return image->managed && image->managed->assembly_path ? &image->managed->assembly : NULL;
}

const tp_metadata *tp_pdb_of(const tp_image *image)
{
    return image->managed && image->managed->pdb_path ? &image->managed->pdb : NULL;
}

void tp_image_warn_of_damage(tp_image *image, uint32_t method)
{
    if (!image->warned)
        tp_log_warning("%s is damaged: the lines of method 0x%08x cannot be read. Copy it again "
                       "from the build.",
                       image->managed->pdb_path, method);
    image->warned = true;
}

const tp_sequence_points *tp_image_points(tp_image *image, uint32_t method)
{
    uint64_t *known = tp_map_at(&image->points, method);
    if (*known == 0) {
        tp_sequence_points *points = tp_alloc(1, sizeof *points);
        *known = (uintptr_t)points;
        if (tp_pdb_of(image) && !tp_pdb_points(tp_pdb_of(image), method, points))
            tp_image_warn_of_damage(image, method);
    }
    return (const tp_sequence_points *)(uintptr_t)*known;
}
