/* The format is docs/design/coreclr/botr/readytorun-format.md of dotnet/runtime. */
#include "tool/symbols/precompiled.h"

#include "tool/base/memory.h"
#include "tool/symbols/signature_text.h"

enum {
    PE_HEADER_POINTER = 0x3C,
    PE64_CLI_DIRECTORY = 248,
    CLI_NATIVE_HEADER = 64,
    HEADER_SIGNATURE = 0x00525452,
    OLDEST_MAJOR_VERSION = 8, /* .NET 7; older ones number the manifest's assemblies differently */
    SECTION_FUNCTIONS = 102,
    SECTION_METHOD_ENTRY_POINTS = 103,
    SECTION_INSTANCE_ENTRY_POINTS = 109,
    SECTION_MANIFEST = 112,

    LEAST_FUNCTION_BYTES = 8, /* a row of their table; 12 on x86-64 */
    ARRAY_BLOCK = 16,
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

/* The tables' own integers: the count of low one bits is the count of further bytes. */
static uint32_t read_number(tp_cursor *cursor, bool is_signed)
{
    uint32_t first = tp_cursor_u8(cursor);
    unsigned bytes = 1;
    while (bytes <= sizeof(uint32_t) && first >> (bytes - 1) & 1)
        bytes++;
    if (bytes > sizeof(uint32_t))
        return tp_cursor_u32(cursor);
    uint32_t value = first;
    for (unsigned i = 1; i < bytes; i++)
        value |= (uint32_t)tp_cursor_u8(cursor) << 8 * i;
    value >>= bytes;
    uint32_t sign = is_signed ? 1U << (7 * bytes - 1) : 0;
    return (value ^ sign) - sign;
}

static tp_cursor skipped(tp_cursor cursor, uint64_t bytes)
{
    tp_cursor_skip(&cursor, bytes);
    return cursor;
}

/* Entry `index` of a list of offsets, each of 1 << `size_bits` bytes, that count from its start. */
static tp_cursor follow_offset(tp_cursor list, uint32_t index, unsigned size_bits)
{
    tp_cursor cell = skipped(list, (uint64_t)index << TP_MIN(size_bits, 2U));
    uint32_t offset = size_bits == 0   ? tp_cursor_u8(&cell)
                      : size_bits == 1 ? tp_cursor_u16(&cell)
                                       : tp_cursor_u32(&cell);
    return cell.failed ? cell : skipped(list, offset);
}

/* An entry point starts with its function's row, and a flag or two about fixups. */
static tp_precompiled_row *row_of_entry(const tp_precompiled *image, tp_cursor entry)
{
    uint32_t id = read_number(&entry, false);
    uint32_t row = id >> (id & 1 ? 2 : 1);
    return !entry.failed && row < image->row_count ? &image->rows[row] : NULL;
}

/* Each block of a sparse array is a binary tree over the low bits of the index. */
static bool find_in_block(tp_cursor *node, uint32_t index)
{
    for (uint32_t bit = ARRAY_BLOCK / 2; bit > 0; bit /= 2) {
        tp_cursor start = *node;
        uint32_t value = read_number(node, false);
        uint32_t branch = index & bit ? 2 : 1;
        if (!(value & branch))
            return (value & 3) == 0 && value >> 2 == index % ARRAY_BLOCK;
        if (branch == 2)
            *node = skipped(start, value >> 2);
    }
    return true;
}

static void index_methods(tp_precompiled *image, tp_cursor array)
{
    uint32_t header = read_number(&array, false);
    uint32_t count =
        TP_MIN(header >> 2, tp_metadata_rows(&image->assembly->metadata, TP_MD_METHOD_DEF));
    for (uint32_t index = 0; index < count; index++) {
        tp_cursor node = follow_offset(array, index / ARRAY_BLOCK, header & 3);
        tp_precompiled_row *row = find_in_block(&node, index) ? row_of_entry(image, node) : NULL;
        if (row)
            row->token = tp_token(TP_MD_METHOD_DEF, index + 1);
    }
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

static void read_arguments(decoder *self, tp_buffer *out, int depth)
{
    uint32_t count = tp_blob_unsigned(&self->at);
    for (uint32_t i = 0; i < count && !self->at.failed; i++) {
        tp_buffer_text(out, i ? "," : "[");
        read_type(self, self->module, out, depth);
    }
    tp_buffer_text(out, "]");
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
        tp_buffer_text(out, element == TP_ELEMENT_VECTOR ? "[]" : "*");
    } else if (element == TP_ELEMENT_ARRAY) {
        read_type(self, module, out, depth);
        tp_signature_array_shape(&self->at, out);
    } else if (element == ELEMENT_CANON || tp_element_type_name(element)) {
        tp_buffer_text(out,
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

/* The buckets of a hash table lie in a row. An entry is a byte of hash and a relative offset. */
static void index_instances(tp_precompiled *image)
{
    tp_cursor buckets = image->instances;
    uint8_t header = tp_cursor_u8(&buckets);
    if (buckets.failed || header >> 2 > MAX_BUCKET_BITS)
        return;
    tp_cursor entries = follow_offset(buckets, 0, header & 3);
    tp_cursor end = follow_offset(buckets, 1U << (header >> 2), header & 3);
    tp_buffer ignored = {0};
    while (!end.failed && entries.at < end.at) {
        tp_cursor_skip(&entries, 1);
        uint32_t offset = (uint32_t)(entries.at - image->instances.at);
        offset += read_number(&entries, true);
        decoder pass = {image, NULL, skipped(image->instances, offset), &image->assembly->metadata};
        tp_buffer_clear(&ignored);
        read_instance(&pass, &ignored);
        tp_precompiled_row *row = row_of_entry(image, pass.at);
        if (row)
            row->instance_offset = offset;
    }
    tp_buffer_free(&ignored);
}

static tp_cursor native_header(const tp_assembly *assembly)
{
    tp_cursor field = skipped(assembly->image, PE_HEADER_POINTER);
    field = skipped(assembly->image, (uint64_t)tp_cursor_u32(&field) + PE64_CLI_DIRECTORY);
    field = skipped(tp_assembly_at(assembly, tp_cursor_u32(&field)), CLI_NATIVE_HEADER);
    return tp_assembly_at(assembly, tp_cursor_u32(&field));
}

void tp_precompiled_open(tp_precompiled *image, const tp_assembly *assembly)
{
    *image = (tp_precompiled){.assembly = assembly, .instances = tp_cursor_over(NULL, 0)};
    tp_cursor header = native_header(assembly);
    if (tp_cursor_u32(&header) != HEADER_SIGNATURE || tp_cursor_u16(&header) < OLDEST_MAJOR_VERSION)
        return;
    tp_cursor_skip(&header, sizeof(uint16_t) + sizeof(uint32_t)); /* minor version and flags */
    tp_cursor methods = tp_cursor_over(NULL, 0);
    for (uint32_t count = tp_cursor_u32(&header); count > 0 && !header.failed; count--) {
        uint32_t type = tp_cursor_u32(&header);
        tp_cursor rest = tp_assembly_at(assembly, tp_cursor_u32(&header));
        tp_cursor section = tp_cursor_split(&rest, tp_cursor_u32(&header));
        tp_error ignored;
        if (type == SECTION_FUNCTIONS)
            image->row_count = (uint32_t)(tp_cursor_left(&section) / LEAST_FUNCTION_BYTES);
        else if (type == SECTION_METHOD_ENTRY_POINTS)
            methods = section;
        else if (type == SECTION_INSTANCE_ENTRY_POINTS)
            image->instances = section;
        else if (type == SECTION_MANIFEST)
            image->has_manifest = tp_metadata_open(&image->manifest, section, "", &ignored);
    }
    image->rows = tp_alloc(image->row_count, sizeof *image->rows);
    index_methods(image, methods);
    index_instances(image);
}

void tp_precompiled_close(tp_precompiled *image)
{
    free(image->rows);
}

bool tp_precompiled_describe(const tp_precompiled *image, uint32_t row,
                             const tp_assembly_source *source, tp_method_text *text)
{
    tp_buffer_clear(&text->type);
    tp_buffer_clear(&text->signature);
    if (row >= image->row_count)
        return false;
    method_site site = {&image->assembly->metadata, image->rows[row].token};
    uint32_t offset = image->rows[row].instance_offset;
    if (offset) {
        decoder reading = {image, source, skipped(image->instances, offset), site.module};
        site = read_instance(&reading, &text->type);
        site.token = reading.at.failed ? 0 : site.token;
    }
    if (!tp_metadata_has(site.module, site.token))
        return false;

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
