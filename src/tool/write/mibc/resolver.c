#include "tool/write/mibc/resolver.h"

#include "tool/symbols/signature.h"

#define CORE_LIBRARY "System.Private.CoreLib"
/* The compilers look for System.__Canon, the stand-in for any class, in this made-up assembly. */
#define CANON_LIBRARY "System.Private.Canon"

enum {
    MAX_SIGNATURE_BYTES = 4096
};

void tp_resolver_free(tp_resolver *resolver)
{
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&resolver->opened, &position));) {
        tp_reference *reference = (tp_reference *)(uintptr_t)entry->value;
        tp_reference_close(reference);
        free(reference);
    }
    tp_map_free(&resolver->opened);
    TP_VEC_FREE(resolver->assemblies);
}

/* The first reason is the one that counts. */
static uint32_t omit(tp_resolver *resolver, tp_omission omission)
{
    if (!resolver->omission)
        resolver->omission = omission;
    return 0;
}

static bool is_defined(uint32_t token, tp_md_table table)
{
    return tp_token_table(token) == table && tp_token_row(token) != 0;
}

typedef struct expectation {
    const tp_pgo_run *run;
    const tp_module *module;
} expectation;

/* Another build, or the same one trimmed differently, numbers its methods differently. */
static bool has_methods_that_ran(void *self, const tp_metadata *candidate)
{
    const expectation *expected = self;
    TP_EACH (method, expected->run->methods) {
        if (method->module_id != expected->module->id || method->pid != expected->module->pid ||
            !method->name || !is_defined(method->token, TP_MD_METHOD_DEF))
            continue;
        const char *name = tp_metadata_string(candidate, method->token, TP_MD_METHOD_DEF_NAME);
        if (strcmp(name, method->name) != 0)
            return false;
    }
    return true;
}

static const tp_metadata *metadata_of(tp_resolver *resolver, uint64_t module_id)
{
    if (tp_pgo_run_is_emitted(resolver->run, resolver->pid, module_id)) {
        omit(resolver, TP_OMISSION_DYNAMIC);
        return NULL;
    }
    const tp_module *module = tp_code_map_module(resolver->code, resolver->pid, module_id);
    if (!module || !*module->path) {
        omit(resolver, TP_OMISSION_UNDESCRIBED);
        return NULL;
    }
    uint64_t *known = tp_map_at(&resolver->opened, (uintptr_t)module);
    tp_reference *reference = (tp_reference *)(uintptr_t)*known;
    if (!reference) {
        reference = tp_alloc(1, sizeof *reference);
        tp_reference_open(reference, resolver->references, module, has_methods_that_ran,
                          &(expectation){resolver->run, module});
        *known = (uintptr_t)reference;
    }
    if (reference->found)
        return &reference->assembly.metadata;
    if (!resolver->omission) {
        resolver->culprit = module->name;
        resolver->refusal = reference->refusal;
    }
    omit(resolver, reference->refusal ? TP_OMISSION_MISMATCHED : TP_OMISSION_MISSING);
    return NULL;
}

static void note_assembly(tp_resolver *resolver, const tp_metadata *metadata)
{
    const char *name = tp_metadata_assembly_name(metadata);
    TP_EACH (known, resolver->assemblies)
        if (strcmp(*known, name) == 0)
            return;
    TP_PUSH(resolver->assemblies, name);
}

/* NAME, if a TypeDef or TypeRef is System.NAME; else "". */
static const char *system_name(const tp_metadata *metadata, uint32_t type)
{
    bool has_name = is_defined(type, TP_MD_TYPE_DEF) || is_defined(type, TP_MD_TYPE_REF);
    if (!has_name ||
        strcmp(tp_metadata_string(metadata, type, TP_MD_TYPE_NAMESPACE), "System") != 0)
        return "";
    return tp_metadata_string(metadata, type, TP_MD_TYPE_NAME);
}

static const char *core_name(const tp_metadata *metadata, uint32_t type)
{
    bool is_core = strcmp(tp_metadata_assembly_name(metadata), CORE_LIBRARY) == 0;
    return is_core ? system_name(metadata, type) : "";
}

static bool is_canon(const tp_metadata *metadata, uint32_t type)
{
    return strcmp(core_name(metadata, type), "__Canon") == 0;
}

static bool is_value_type(const tp_metadata *metadata, uint32_t type)
{
    const char *base = system_name(metadata, tp_metadata_cell(metadata, type, TP_MD_TYPE_DEF_BASE));
    return strcmp(base, "Enum") == 0 ||
           (strcmp(base, "ValueType") == 0 && strcmp(core_name(metadata, type), "Enum") != 0);
}

/* A reference may name a facade, such as System.Runtime. The compilers follow it from there. */
static const char *home_of(const tp_metadata *metadata, uint32_t type)
{
    uint32_t scope = is_defined(type, TP_MD_TYPE_REF)
                         ? tp_metadata_cell(metadata, type, TP_MD_TYPE_REF_SCOPE)
                         : 0;
    if (is_defined(scope, TP_MD_ASSEMBLY_REF))
        return tp_metadata_string(metadata, scope, TP_MD_ASSEMBLY_REF_NAME);
    return is_canon(metadata, type) ? CANON_LIBRARY : tp_metadata_assembly_name(metadata);
}

typedef struct translation {
    tp_image *image;
    const tp_metadata *metadata;
} translation;

/* From a TypeDef or TypeRef of an assembly to a TypeRef of the image. */
static uint32_t translate_type(void *self, uint32_t type)
{
    const translation *from = self;
    uint32_t nest[TP_SIGNATURE_MAX_NESTING];
    size_t depth = 0;
    for (; type; type = tp_metadata_enclosing_type(from->metadata, type)) {
        bool has_name = is_defined(type, TP_MD_TYPE_DEF) || is_defined(type, TP_MD_TYPE_REF);
        if (depth == TP_COUNT_OF(nest) || !has_name || !tp_metadata_has(from->metadata, type))
            return 0;
        nest[depth++] = type;
    }
    if (depth == 0)
        return 0;
    uint32_t scope = tp_image_assembly(from->image, home_of(from->metadata, nest[depth - 1]));
    while (depth-- > 0)
        scope = tp_image_type(from->image, scope,
                              tp_metadata_string(from->metadata, nest[depth], TP_MD_TYPE_NAMESPACE),
                              tp_metadata_string(from->metadata, nest[depth], TP_MD_TYPE_NAME));
    return scope;
}

static uint32_t refer_to(tp_resolver *resolver, const tp_metadata *metadata, uint32_t type)
{
    uint32_t token = translate_type(&(translation){resolver->image, metadata}, type);
    return token ? token : omit(resolver, TP_OMISSION_UNSUPPORTED);
}

static bool is_constructed(const tp_run_type *type)
{
    return type->element == TP_ELEMENT_VECTOR || type->element == TP_ELEMENT_ARRAY ||
           type->element == TP_ELEMENT_POINTER || type->element == TP_ELEMENT_BYREF;
}

/* NOLINTBEGIN(misc-no-recursion): put_type limits the depth */
static void put_type(tp_resolver *resolver, uint64_t id, unsigned depth, tp_buffer *out);

static void put_arguments(tp_resolver *resolver, tp_type_ids types, unsigned depth, tp_buffer *out)
{
    tp_signature_put_unsigned(out, types.count);
    for (uint32_t i = 0; i < types.count && !resolver->omission; i++)
        put_type(resolver, types.ids[i], depth + 1, out);
}

static void put_constructed(tp_resolver *resolver, const tp_run_type *type, unsigned depth,
                            tp_buffer *out)
{
    tp_buffer_u8(out, type->element);
    put_type(resolver, type->arguments.ids[0], depth + 1, out);
    if (type->element == TP_ELEMENT_ARRAY) /* with no sizes and no lower bounds */
        tp_buffer_put(out, (const uint8_t[]){TP_MAX(type->rank, 1), 0, 0}, 3);
}

static void put_named(tp_resolver *resolver, const tp_run_type *type, unsigned depth,
                      tp_buffer *out)
{
    const tp_metadata *metadata = metadata_of(resolver, type->module_id);
    if (!metadata)
        return;
    uint8_t shorthand = tp_signature_shorthand(core_name(metadata, type->token));
    bool is_value = is_value_type(metadata, type->token);
    /* Code over primitives and __Canon can be compiled apart from the core library. */
    if (!(shorthand && is_value) && !is_canon(metadata, type->token))
        note_assembly(resolver, metadata);
    if (shorthand) {
        tp_buffer_u8(out, shorthand);
        return;
    }
    if (type->arguments.count > 0)
        tp_buffer_u8(out, TP_ELEMENT_GENERIC_INSTANCE);
    tp_buffer_u8(out, is_value ? TP_ELEMENT_VALUE_TYPE : TP_ELEMENT_CLASS);
    tp_signature_put_token(out, refer_to(resolver, metadata, type->token));
    if (type->arguments.count > 0)
        put_arguments(resolver, type->arguments, depth, out);
}

static void put_type(tp_resolver *resolver, uint64_t id, unsigned depth, tp_buffer *out)
{
    const tp_run_type *type = tp_pgo_run_type(resolver->run, resolver->pid, id);
    /* A reader needs one more level for the definition of a generic instance. */
    bool fits = depth + 1 < TP_SIGNATURE_MAX_NESTING && out->size < MAX_SIGNATURE_BYTES;
    if (!type)
        omit(resolver, TP_OMISSION_UNDESCRIBED);
    else if (fits && is_constructed(type) && type->arguments.count == 1 &&
             type->rank <= TP_SIGNATURE_MAX_RANK)
        put_constructed(resolver, type, depth, out);
    else if (fits && is_defined(type->token, TP_MD_TYPE_DEF))
        put_named(resolver, type, depth, out);
    else
        omit(resolver, TP_OMISSION_UNSUPPORTED);
}
/* NOLINTEND(misc-no-recursion) */

static uint32_t type_token(tp_resolver *resolver, uint64_t id)
{
    const tp_run_type *type = tp_pgo_run_type(resolver->run, resolver->pid, id);
    if (type && type->arguments.count == 0) {
        const tp_metadata *metadata = metadata_of(resolver, type->module_id);
        return metadata ? refer_to(resolver, metadata, type->token) : 0;
    }
    tp_buffer signature = {0};
    put_type(resolver, id, 0, &signature);
    uint32_t token =
        resolver->omission ? 0 : tp_image_type_spec(resolver->image, tp_buffer_cursor(&signature));
    tp_buffer_free(&signature);
    return token;
}

static uint32_t owner_token(tp_resolver *resolver, const tp_run_method *method,
                            const tp_metadata *metadata)
{
    uint32_t declaring = tp_metadata_declaring_type(metadata, method->token);
    const tp_run_type *type = tp_pgo_run_type(resolver->run, method->pid, method->type_id);
    if (!method->type_id)
        return method->is_generic ? omit(resolver, TP_OMISSION_NO_DETAILS)
                                  : refer_to(resolver, metadata, declaring);
    if (!type || type->token != declaring)
        return omit(resolver, TP_OMISSION_UNDESCRIBED);
    return type_token(resolver, method->type_id);
}

static uint32_t member_token(tp_resolver *resolver, uint32_t owner, const tp_metadata *metadata,
                             uint32_t definition)
{
    tp_buffer signature = {0};
    bool translated = tp_signature_translate(
        tp_metadata_blob(metadata, definition, TP_MD_METHOD_DEF_SIGNATURE), translate_type,
        &(translation){resolver->image, metadata}, &signature);
    const char *name = tp_metadata_string(metadata, definition, TP_MD_METHOD_DEF_NAME);
    uint32_t token =
        translated ? tp_image_member(resolver->image, owner, name, tp_buffer_cursor(&signature))
                   : omit(resolver, TP_OMISSION_UNSUPPORTED);
    tp_buffer_free(&signature);
    return token;
}

static uint32_t instance_token(tp_resolver *resolver, uint32_t member, tp_type_ids arguments)
{
    tp_buffer signature = {0};
    tp_buffer_u8(&signature, TP_SIGNATURE_INSTANTIATION);
    put_arguments(resolver, arguments, 0, &signature);
    uint32_t token = resolver->omission ? 0
                                        : tp_image_method_spec(resolver->image, member,
                                                               tp_buffer_cursor(&signature));
    tp_buffer_free(&signature);
    return token;
}

static void begin(tp_resolver *resolver, uint32_t pid)
{
    resolver->pid = pid;
    resolver->omission = TP_OMISSION_NONE;
    resolver->culprit = "";
    resolver->refusal = NULL;
    resolver->assemblies.count = 0;
}

uint32_t tp_resolver_method(tp_resolver *resolver, const tp_run_method *method)
{
    begin(resolver, method->pid);
    if (!method->module_id && !method->type_id)
        return omit(resolver, TP_OMISSION_UNDESCRIBED);
    if (!is_defined(method->token, TP_MD_METHOD_DEF))
        return omit(resolver, TP_OMISSION_DYNAMIC);
    const tp_metadata *metadata = metadata_of(resolver, method->module_id);
    if (!metadata)
        return 0;
    note_assembly(resolver, metadata);
    uint32_t owner = owner_token(resolver, method, metadata);
    uint32_t member = owner ? member_token(resolver, owner, metadata, method->token) : 0;
    if (!member || method->arguments.count == 0)
        return member;
    return instance_token(resolver, member, method->arguments);
}

uint32_t tp_resolver_type(tp_resolver *resolver, uint32_t pid, uint64_t type_id)
{
    begin(resolver, pid);
    return type_token(resolver, type_id);
}
