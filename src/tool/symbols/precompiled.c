/* The format is docs/design/coreclr/botr/readytorun-format.md of dotnet/runtime. */
#include "tool/symbols/precompiled.h"

#include "tool/base/memory.h"
#include "tool/base/radix_sort.h"
#include "tool/model/event.h"
#include "tool/symbols/native_format.h"
#include "tool/symbols/signature_text.h"

enum {
    HEADER_SIGNATURE = 0x00525452,
    OLDEST_MAJOR_VERSION = 8, /* .NET 7; older ones number the manifest's assemblies differently */
    SECTION_FUNCTIONS = 102,
    SECTION_METHOD_ENTRY_POINTS = 103,
    SECTION_DEBUG_INFO = 105,
    SECTION_INSTANCE_ENTRY_POINTS = 109,
    SECTION_MANIFEST = 112,
    SECTION_COMPONENTS = 115,
    SECTION_OWNER_COMPOSITE = 116,
    SECTION_COMPONENT_IDS = 118,
    MAX_SECTIONS = 64,
    COMPONENT_BYTES = 16,
    COMPONENT_HEADER_OFFSET = 8,

    MACHINE_X64 = 0x8664,
    FUNCTION_BYTES = 8,
    X64_FUNCTION_BYTES = 12, /* with an end after the start */
    MAX_BUCKET_BITS = 24,

    METHOD_HAS_INSTANTIATION = 0x04,
    METHOD_BY_SLOT = 0x08,
    METHOD_IS_MEMBER_REF = 0x10,
    METHOD_IS_CONSTRAINED = 0x20,
    METHOD_HAS_OWNER = 0x40,
    METHOD_CHANGES_MODULE = 0x80,

    ELEMENT_CANON = 0x3E,
    ELEMENT_IN_MODULE = 0x3F,

    MEMBER_REF_PARENT = 0,
    MEMBER_REF_NAME = 1,
    MEMBER_REF_SIGNATURE = 2,
    ASSEMBLY_REF_NAME = 6,
};

/* An entry point starts with its function's row, and a flag or two about fixups. */
static tp_precompiled_row *row_of_entry(const tp_precompiled *image, tp_cursor entry)
{
    uint32_t id = tp_native_format_number(&entry, false);
    uint32_t row = id >> (id & 1 ? 2 : 1);
    return !entry.failed && row < image->row_count ? &image->rows[row] : NULL;
}

static void index_method(tp_precompiled *image, tp_cursor entry, uint32_t index, uint32_t component)
{
    tp_precompiled_row *row = row_of_entry(image, entry);
    if (row)
        *row = (tp_precompiled_row){.token = tp_token(TP_MD_METHOD_DEF, index + 1),
                                    .component = component};
}

/* A run of the elements of a sparse array. */
typedef struct subtree {
    tp_cursor node;
    uint32_t first;
    uint32_t size;
} subtree;

/* Visits each node once, which a search for each element would not. */
static void index_subtree(tp_precompiled *image, subtree tree, uint32_t count, uint32_t component)
{
    if (tree.first >= count)
        return;
    if (tree.size == 1) {
        index_method(image, tree.node, tree.first, component);
        return;
    }
    tp_cursor next = tree.node;
    uint32_t value = tp_native_format_number(&next, false);
    uint32_t half = tree.size / 2;
    uint32_t only = tree.first - tree.first % TP_SPARSE_BLOCK + (value >> 2);
    if (value & TP_SPARSE_HAS_LOW)
        index_subtree(image, (subtree){next, tree.first, half}, count, component);
    if (value & TP_SPARSE_HAS_HIGH)
        index_subtree(image,
                      (subtree){tp_cursor_after(tree.node, value >> 2), tree.first + half, half},
                      count, component);
    if (!(value & TP_SPARSE_HAS_EITHER) && only - tree.first < tree.size && only < count)
        index_method(image, next, only, component);
}

/* Returns how many elements it looked at, which is no more than `limit`. */
static uint32_t index_methods(tp_precompiled *image, tp_cursor array, uint32_t component,
                              uint32_t limit)
{
    uint32_t header = tp_native_format_number(&array, false);
    uint32_t count = TP_MIN(header >> 2, limit);
    for (uint32_t first = 0; first < count; first += TP_SPARSE_BLOCK) {
        tp_cursor root = tp_native_format_follow(array, first / TP_SPARSE_BLOCK, header & 3);
        index_subtree(image, (subtree){root, first, TP_SPARSE_BLOCK}, count, component);
    }
    return count;
}

typedef struct decoder {
    const tp_precompiled *image;
    const tp_assembly_source *source; /* NULL to pass over a signature without naming anything */
    tp_cursor at;
    const tp_metadata *module; /* of type arguments that name none */
} decoder;

/* Modules are numbered: the image's own references, then its manifest, then the manifest's. */
static const tp_metadata *read_module(decoder *self)
{
    uint32_t index = tp_blob_unsigned(&self->at);
    const tp_metadata *holder = &self->image->assembly->metadata;
    if (index == 0 || !self->source)
        return holder;
    uint32_t own_references = tp_metadata_rows(holder, TP_MD_ASSEMBLY_REF);
    if (index > own_references && self->image->has_manifest) {
        holder = &self->image->manifest;
        index -= own_references + 1;
    }
    const char *name =
        tp_metadata_string(holder, tp_token(TP_MD_ASSEMBLY_REF, index), ASSEMBLY_REF_NAME);
    const tp_metadata *found = index ? self->source->find(self->source->self, name) : holder;
    if (!found)
        tp_cursor_fail(&self->at);
    return found ? found : holder;
}

static const tp_metadata *read_type(decoder *self, const tp_metadata *module, tp_buffer *out,
                                    int depth);

static void put_text(const decoder *self, tp_buffer *out, const char *text)
{
    if (self->source)
        tp_buffer_text(out, text);
}

static void read_arguments(decoder *self, tp_buffer *out, int depth)
{
    uint32_t count = tp_blob_unsigned(&self->at);
    for (uint32_t i = 0; i < count && !self->at.failed; i++) {
        put_text(self, out, i ? "," : "[");
        read_type(self, self->module, out, depth);
    }
    put_text(self, out, "]");
}

/* Appends the name of a type, and returns the module that its definition is read in. */
static const tp_metadata *read_type(decoder *self, const tp_metadata *module, tp_buffer *out,
                                    int depth)
{
    uint8_t element = depth++ < TP_SIGNATURE_MAX_NESTING ? tp_cursor_u8(&self->at) : 0;
    if (element == ELEMENT_IN_MODULE)
        return read_type(self, read_module(self), out, depth);
    if (element == TP_ELEMENT_GENERIC_INSTANCE) {
        module = read_type(self, module, out, depth);
        read_arguments(self, out, depth);
    } else if (element == TP_ELEMENT_CLASS || element == TP_ELEMENT_VALUE_TYPE) {
        uint32_t type = tp_signature_type_token(&self->at);
        if (self->source)
            tp_metadata_type_name(module, type, out);
    } else if (element == TP_ELEMENT_VECTOR || element == TP_ELEMENT_POINTER) {
        read_type(self, module, out, depth);
        put_text(self, out, element == TP_ELEMENT_VECTOR ? "[]" : "*");
    } else if (element == TP_ELEMENT_ARRAY) {
        read_type(self, module, out, depth);
        tp_signature_array_shape(&self->at, out);
    } else if (element == ELEMENT_CANON || tp_element_type_name(element)) {
        put_text(self, out,
                 element == ELEMENT_CANON ? "System.__Canon" : tp_element_type_name(element));
    } else {
        tp_cursor_fail(&self->at);
    }
    return module;
}

typedef struct method_site {
    const tp_metadata *module;
    uint32_t token;
} method_site;

/* Appends the name of the instance's type to `owner`, if the signature gives one. */
static method_site read_instance(decoder *self, tp_buffer *owner)
{
    uint32_t flags = tp_blob_unsigned(&self->at);
    if (flags & METHOD_CHANGES_MODULE)
        self->module = read_module(self);
    method_site site = {self->module, 0};
    if (flags & METHOD_HAS_OWNER) {
        const tp_metadata *owners_module = read_type(self, self->module, owner, 0);
        site.module = flags & METHOD_CHANGES_MODULE ? site.module : owners_module;
    }
    uint32_t row = tp_blob_unsigned(&self->at);
    if (!(flags & METHOD_BY_SLOT))
        site.token =
            tp_token(flags & METHOD_IS_MEMBER_REF ? TP_MD_MEMBER_REF : TP_MD_METHOD_DEF, row);

    /* The rest is no part of the name, but lies before the entry point. */
    size_t name_bytes = owner->size;
    if (flags & METHOD_HAS_INSTANTIATION && !self->source)
        read_arguments(self, owner, 0);
    if (flags & METHOD_IS_CONSTRAINED && !self->source)
        read_type(self, self->module, owner, 0);
    owner->size = name_bytes;
    return site;
}

static uint64_t offset_key(const void *offset)
{
    return *(const uint32_t *)offset;
}

/* The buckets of a hash table lie in a row. An entry is a byte of hash and a relative offset. */
static void list_instances(tp_precompiled *image)
{
    tp_cursor buckets = image->instances;
    uint8_t header = tp_cursor_u8(&buckets);
    if (buckets.failed || header >> 2 > MAX_BUCKET_BITS)
        return;
    tp_cursor entries = tp_native_format_follow(buckets, 0, header & 3);
    tp_cursor end = tp_native_format_follow(buckets, 1U << (header >> 2), header & 3);
    while (!end.failed && entries.at < end.at) {
        tp_cursor_skip(&entries, 1);
        uint32_t offset = (uint32_t)(entries.at - image->instances.at);
        offset += tp_native_format_number(&entries, true);
        TP_PUSH(image->instance_offsets, offset);
    }
    TP_RADIX_SORT(image->instance_offsets, offset_key);
}

static const tp_precompiled_row *index_instance(tp_precompiled *image, size_t index)
{
    uint32_t offset = image->instance_offsets.items[index];
    decoder pass = {image, NULL, tp_cursor_after(image->instances, offset),
                    &image->assembly->metadata};
    tp_buffer ignored = {0};
    read_instance(&pass, &ignored);
    tp_buffer_free(&ignored);
    tp_precompiled_row *row = row_of_entry(image, pass.at);
    if (row)
        row->instance_offset = offset;
    return row;
}

/* `header` starts at the flags, which the list of sections follows. */
static tp_cursor find_section(const tp_assembly *assembly, tp_cursor header, uint32_t wanted)
{
    tp_cursor_skip(&header, sizeof(uint32_t));
    uint32_t count = tp_cursor_u32(&header);
    for (count = TP_MIN(count, MAX_SECTIONS); count > 0 && !header.failed; count--) {
        uint32_t type = tp_cursor_u32(&header);
        tp_cursor rest = tp_assembly_at(assembly, tp_cursor_u32(&header));
        tp_cursor section = tp_cursor_split(&rest, tp_cursor_u32(&header));
        if (type == wanted)
            return section;
    }
    return tp_cursor_over(NULL, 0);
}

static void index_components(tp_precompiled *image, tp_cursor components)
{
    const tp_assembly *file = image->assembly;
    /* Components that share their tables must not multiply the work. */
    uint32_t allowance = (uint32_t)TP_MIN(tp_cursor_left(&file->image), TP_MD_ROW_MASK);
    for (uint32_t number = 1; tp_cursor_left(&components) > 0; number++) {
        tp_cursor entry =
            tp_cursor_after(tp_cursor_split(&components, COMPONENT_BYTES), COMPONENT_HEADER_OFFSET);
        tp_cursor header = tp_assembly_at(file, tp_cursor_u32(&entry));
        allowance -= index_methods(image, find_section(file, header, SECTION_METHOD_ENTRY_POINTS),
                                   number, allowance);
    }
}

/* An image for another system than Windows has a constant of that system mixed into its machine. */
static bool is_for_x64(const tp_assembly *assembly)
{
    static const uint16_t SYSTEMS[] = {0, 0x7B79, 0x4644, 0xADC4};
    for (size_t i = 0; i < TP_COUNT_OF(SYSTEMS); i++)
        if ((assembly->machine ^ SYSTEMS[i]) == MACHINE_X64)
            return true;
    return false;
}

static size_t function_bytes(const tp_assembly *assembly)
{
    return is_for_x64(assembly) ? X64_FUNCTION_BYTES : FUNCTION_BYTES;
}

bool tp_precompiled_is_too_old(const tp_assembly *assembly)
{
    tp_cursor header = assembly->native_header;
    return tp_cursor_u32(&header) == HEADER_SIGNATURE &&
           tp_cursor_u16(&header) < OLDEST_MAJOR_VERSION;
}

void tp_precompiled_open(tp_precompiled *image, const tp_assembly *assembly)
{
    tp_cursor header = assembly->native_header;
    bool is_known = tp_cursor_u32(&header) == HEADER_SIGNATURE;
    uint16_t version = tp_cursor_u16(&header);
    tp_cursor_skip(&header, sizeof(uint16_t)); /* minor version */
    if (!is_known || version < OLDEST_MAJOR_VERSION)
        tp_cursor_fail(&header);
    *image = (tp_precompiled){
        .assembly = assembly,
        .version = version,
        .methods = find_section(assembly, header, SECTION_METHOD_ENTRY_POINTS),
        .components = find_section(assembly, header, SECTION_COMPONENTS),
        .instances = find_section(assembly, header, SECTION_INSTANCE_ENTRY_POINTS),
        .functions = find_section(assembly, header, SECTION_FUNCTIONS),
        .debug_info = find_section(assembly, header, SECTION_DEBUG_INFO),
        .component_ids = find_section(assembly, header, SECTION_COMPONENT_IDS),
    };
    tp_cursor owner = find_section(assembly, header, SECTION_OWNER_COMPOSITE);
    if (tp_cursor_left(&owner) > 0)
        image->composite = tp_cursor_cstring(&owner);
    tp_error ignored;
    image->has_manifest = tp_metadata_open(
        &image->manifest, find_section(assembly, header, SECTION_MANIFEST), "", &ignored);
    image->row_count = (uint32_t)(tp_cursor_left(&image->functions) / function_bytes(assembly));
    image->rows = tp_alloc(image->row_count, sizeof *image->rows);
}

static void index_tables(tp_precompiled *image)
{
    if (image->indexed >= TP_PRECOMPILED_PLAIN_ROWS)
        return;
    (void)index_methods(image, image->methods, 0,
                        tp_metadata_rows(&image->assembly->metadata, TP_MD_METHOD_DEF));
    index_components(image, image->components);
    list_instances(image);
    image->indexed = TP_PRECOMPILED_PLAIN_ROWS;
}

void tp_precompiled_index(tp_precompiled *image)
{
    index_tables(image);
    for (size_t i = 0; i < image->instance_offsets.count; i++)
        (void)index_instance(image, i);
    image->indexed = TP_PRECOMPILED_ALL_ROWS;
}

/* Instances are slow to read. crossgen2 writes them in the order of their code, so bisection finds
 * a row. The format does not promise that order, and so a miss reads them all. */
static void index_row(tp_precompiled *image, uint32_t row)
{
    if (image->indexed == TP_PRECOMPILED_ALL_ROWS)
        return;
    index_tables(image);
    size_t low = 0;
    size_t high = image->instance_offsets.count;
    while (low < high && !tp_precompiled_starts_method(image, row)) {
        size_t middle = low + (high - low) / 2;
        const tp_precompiled_row *found = index_instance(image, middle);
        if (found && found < &image->rows[row])
            low = middle + 1;
        else
            high = middle;
    }
    if (!tp_precompiled_starts_method(image, row))
        tp_precompiled_index(image);
}

bool tp_precompiled_holds(const tp_precompiled *image, const tp_metadata *assembly)
{
    const uint8_t *id = tp_metadata_guid(assembly, tp_token(TP_MD_MODULE, 1), TP_MD_MODULE_MVID);
    tp_cursor ids = image->component_ids;
    for (const uint8_t *listed; id && (listed = tp_cursor_take(&ids, TP_GUID_BYTES));)
        if (memcmp(listed, id, TP_GUID_BYTES) == 0)
            return true;
    return false;
}

tp_precompiled_extent tp_precompiled_extent_of(const tp_precompiled *image, uint32_t row)
{
    tp_cursor cells =
        tp_cursor_after(image->functions, (uint64_t)row * function_bytes(image->assembly));
    tp_precompiled_extent extent = {.start = tp_cursor_u32(&cells),
                                    .is_exact = is_for_x64(image->assembly)};
    tp_cursor_skip(&cells, extent.is_exact ? 0 : sizeof(uint32_t)); /* unwind data */
    extent.end = tp_cursor_u32(&cells);
    return extent;
}

/* Methods with equal information share it: an element may say how far back it lies. */
tp_cursor tp_precompiled_debug_info(const tp_precompiled *image, uint32_t row)
{
    tp_cursor element = tp_sparse_element(image->debug_info, row);
    uint64_t position = (uint64_t)(element.at - image->debug_info.at);
    uint32_t distance = tp_native_format_number(&element, false);
    return distance == 0 || element.failed
               ? element
               : tp_cursor_after(image->debug_info, position - distance);
}

void tp_precompiled_close(tp_precompiled *image)
{
    free(image->rows);
    TP_VEC_FREE(image->instance_offsets);
}

/* The module of a row's token. What names none in a composite image is of the core library. */
static const tp_metadata *module_of_row(const tp_precompiled *image, uint32_t row,
                                        const tp_assembly_source *source)
{
    if (tp_metadata_rows(&image->assembly->metadata, TP_MD_MODULE) > 0)
        return &image->assembly->metadata;
    uint32_t component = image->rows[row].component;
    const char *name = tp_metadata_string(&image->manifest, tp_token(TP_MD_ASSEMBLY_REF, component),
                                          ASSEMBLY_REF_NAME);
    const tp_metadata *found = source->find(source->self, component ? name : TP_CORE_LIBRARY);
    return found ? found : &image->assembly->metadata;
}

bool tp_precompiled_describe(tp_precompiled *image, uint32_t row, const tp_assembly_source *source,
                             tp_method_text *text)
{
    tp_buffer_clear(&text->type);
    tp_buffer_clear(&text->signature);
    if (row >= image->row_count)
        return false;
    index_row(image, row);
    method_site site = {module_of_row(image, row, source), image->rows[row].token};
    uint32_t offset = image->rows[row].instance_offset;
    if (offset) {
        decoder reading = {image, source, tp_cursor_after(image->instances, offset), site.module};
        site = read_instance(&reading, &text->type);
        site.token = reading.at.failed ? 0 : site.token;
    }
    if (!tp_metadata_has(site.module, site.token))
        return false;

    text->module = site.module;
    text->token = site.token;
    bool is_reference = tp_token_table(site.token) == TP_MD_MEMBER_REF;
    if (!text->type.size)
        tp_metadata_type_name(site.module,
                              is_reference
                                  ? tp_metadata_cell(site.module, site.token, MEMBER_REF_PARENT)
                                  : tp_metadata_declaring_type(site.module, site.token),
                              &text->type);
    text->name = tp_metadata_string(site.module, site.token,
                                    is_reference ? MEMBER_REF_NAME : TP_MD_METHOD_DEF_NAME);
    tp_cursor signature = tp_metadata_blob(
        site.module, site.token, is_reference ? MEMBER_REF_SIGNATURE : TP_MD_METHOD_DEF_SIGNATURE);
    tp_signature_method_text(site.module, &signature, &text->signature);
    return true;
}
