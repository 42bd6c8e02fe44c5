#include "tool/symbols/call_targets.h"

#include "tool/base/text.h"
#include "tool/symbols/signature_text.h"

enum {
    MAX_FORWARDS = 4
};

static const char *intern_tail(tp_images *images, const char *text, size_t length,
                               const char *separators)
{
    size_t start = length;
    while (start > 0 && !strchr(separators, text[start - 1]))
        start--;
    return tp_intern_lookup(&images->strings,
                            tp_intern(&images->strings, text + start, length - start));
}

static const char *without_brackets(tp_images *images, const char *name)
{
    tp_buffer *out = &images->key;
    tp_buffer_clear(out);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '[' || *at == ']')
            depth += *at == '[' ? 1 : -1;
        else if (depth == 0)
            tp_buffer_u8(out, (uint8_t)*at);
    }
    return tp_intern_string(&images->strings, tp_buffer_cstring(out));
}

tp_target_names tp_names_of_function(tp_images *images, const char *function)
{
    tp_target_names names = {.function = without_brackets(images, function)};
    size_t length = strlen(names.function);
    names.method = intern_tail(images, names.function, length, ".");
    for (length -= strlen(names.method); length > 0 && names.function[length - 1] == '.';)
        length--;
    names.type = intern_tail(images, names.function, length, ".+");
    return names;
}

const char *tp_name_of_type(tp_images *images, const char *type, bool *is_array)
{
    *is_array = tp_text_ends_with(type, "[]");
    const char *name = without_brackets(images, type);
    return intern_tail(images, name, strlen(name), ".+");
}

tp_binary *tp_assemblies_find(const tp_assemblies *assemblies, const char *name)
{
    const tp_module *module = tp_code_map_assembly(assemblies->code, assemblies->pid, name);
    tp_binary *binary = module ? tp_images_open(assemblies->images, module) : NULL;
    return binary && tp_assembly_of(binary) ? binary : NULL;
}

static void index_type(tp_binary *binary, const char *name, uint32_t token)
{
    if (tp_intern_text(&binary->type_names, name) == binary->types.count)
        TP_PUSH(binary->types, token);
}

static void index_types(tp_binary *binary)
{
    const tp_metadata *metadata = &tp_assembly_of(binary)->metadata;
    tp_buffer name = {0};
    index_type(binary, "", 0);
    for (uint32_t row = 1; row <= tp_metadata_rows(metadata, TP_MD_TYPE_DEF); row++) {
        tp_buffer_clear(&name);
        tp_metadata_type_name(metadata, tp_token(TP_MD_TYPE_DEF, row), &name);
        index_type(binary, tp_buffer_cstring(&name), tp_token(TP_MD_TYPE_DEF, row));
    }
    for (uint32_t row = 1; row <= tp_metadata_rows(metadata, TP_MD_EXPORTED_TYPE); row++) {
        uint32_t type = tp_token(TP_MD_EXPORTED_TYPE, row);
        tp_buffer_clear(&name);
        tp_buffer_printf(&name, "%s.%s",
                         tp_metadata_string(metadata, type, TP_MD_EXPORTED_TYPE_NAMESPACE),
                         tp_metadata_string(metadata, type, TP_MD_EXPORTED_TYPE_NAME));
        index_type(binary, tp_buffer_cstring(&name), type);
    }
    tp_buffer_free(&name);
}

/* A TypeDef, an ExportedType that says where it has moved, or 0. */
static uint32_t find_type(tp_binary *binary, const char *name, size_t length)
{
    if (binary->types.count == 0)
        index_types(binary);
    uint32_t id;
    return tp_intern_find(&binary->type_names, name, length, &id) ? binary->types.items[id] : 0;
}

/* A facade that the trace does not list most likely leads to the core library. */
static tp_binary *follow_reference(const tp_assemblies *assemblies, const tp_metadata *metadata,
                                   uint32_t reference)
{
    tp_binary *binary = tp_assemblies_find(
        assemblies, tp_metadata_string(metadata, reference, TP_MD_ASSEMBLY_REF_NAME));
    return binary ? binary : tp_assemblies_find(assemblies, TP_CORE_LIBRARY);
}

/* The binary that defines the type of a TypeRef whose name is `name`, or NULL. */
static tp_binary *home_of(const tp_assemblies *assemblies, const tp_metadata *metadata,
                          uint32_t type, const char *name)
{
    for (int i = 0; i < TP_SIGNATURE_MAX_NESTING && tp_token_table(type) == TP_MD_TYPE_REF; i++)
        type = tp_metadata_cell(metadata, type, TP_MD_TYPE_REF_SCOPE);
    for (int i = 0; i < MAX_FORWARDS && tp_token_table(type) == TP_MD_ASSEMBLY_REF; i++) {
        tp_binary *binary = follow_reference(assemblies, metadata, type);
        uint32_t outermost = binary ? find_type(binary, name, strcspn(name, "+")) : 0;
        if (tp_token_table(outermost) != TP_MD_EXPORTED_TYPE)
            return binary;
        metadata = &tp_assembly_of(binary)->metadata;
        type = tp_metadata_cell(metadata, outermost, TP_MD_EXPORTED_TYPE_HOME);
    }
    return NULL;
}

static const char *spell_signature(const tp_metadata *metadata, tp_cursor signature, tp_buffer *out)
{
    tp_buffer_clear(out);
    tp_signature_method_text(metadata, &signature, out);
    return tp_buffer_cstring(out);
}

/* Tokens differ between assemblies, so signatures are compared as text. NULL fits any. */
static uint32_t find_method(tp_binary *binary, const char *type_name, const char *name,
                            const char *signature)
{
    const tp_metadata *metadata = &tp_assembly_of(binary)->metadata;
    uint32_t type = find_type(binary, type_name, strlen(type_name));
    if (tp_token_table(type) != TP_MD_TYPE_DEF)
        return 0;
    uint32_t end = tp_metadata_has(metadata, type + 1)
                       ? tp_metadata_cell(metadata, type + 1, TP_MD_TYPE_DEF_METHODS)
                       : UINT32_MAX;
    tp_buffer text = {0};
    uint32_t found = 0;
    for (uint32_t method = tp_metadata_cell(metadata, type, TP_MD_TYPE_DEF_METHODS);
         !found && method < end && tp_metadata_has(metadata, method); method++) {
        if (strcmp(tp_metadata_string(metadata, method, TP_MD_METHOD_DEF_NAME), name) != 0)
            continue;
        tp_cursor own = tp_metadata_blob(metadata, method, TP_MD_METHOD_DEF_SIGNATURE);
        if (!signature || strcmp(spell_signature(metadata, own, &text), signature) == 0)
            found = method;
    }
    tp_buffer_free(&text);
    return found;
}

uint32_t tp_binary_find_method(tp_binary *binary, const char *type, const char *method)
{
    return tp_assembly_of(binary) ? find_method(binary, type, method, NULL) : 0;
}

/* Appends a type's name without its arguments and array brackets, and returns its TypeDef or
 * TypeRef if it has one. */
static uint32_t name_type(const tp_metadata *metadata, uint32_t type, tp_buffer *out)
{
    if (tp_token_table(type) == TP_MD_TYPE_SPEC) {
        tp_cursor signature = tp_metadata_blob(metadata, type, TP_MD_TYPE_SPEC_SIGNATURE);
        uint8_t element;
        do
            element = tp_cursor_u8(&signature);
        while (element == TP_ELEMENT_GENERIC_INSTANCE || element == TP_ELEMENT_VECTOR ||
               element == TP_ELEMENT_ARRAY);
        if (element != TP_ELEMENT_CLASS && element != TP_ELEMENT_VALUE_TYPE) {
            tp_buffer_text(out, tp_element_type_name(element) ? tp_element_type_name(element) : "");
            return 0;
        }
        type = tp_signature_type_token(&signature);
    }
    if (tp_token_table(type) != TP_MD_TYPE_DEF && tp_token_table(type) != TP_MD_TYPE_REF)
        return 0;
    tp_metadata_type_name(metadata, type, out);
    return type;
}

/* Appends the member's name to `name`. */
static tp_method_ref resolve_member(const tp_assemblies *assemblies, tp_binary *binary,
                                    uint32_t member, tp_buffer *name)
{
    const tp_metadata *metadata = &tp_assembly_of(binary)->metadata;
    uint32_t type =
        name_type(metadata, tp_metadata_cell(metadata, member, TP_MD_MEMBER_REF_PARENT), name);
    const char *type_name = tp_buffer_cstring(name);
    const char *method = tp_metadata_string(metadata, member, TP_MD_MEMBER_REF_NAME);
    tp_binary *home = tp_token_table(type) == TP_MD_TYPE_DEF
                          ? binary
                          : home_of(assemblies, metadata, type, type_name);
    tp_buffer text = {0};
    tp_cursor signature = tp_metadata_blob(metadata, member, TP_MD_MEMBER_REF_SIGNATURE);
    uint32_t token =
        home ? find_method(home, type_name, method, spell_signature(metadata, signature, &text))
             : 0;
    tp_buffer_free(&text);
    tp_buffer_printf(name, ".%s", method);
    return (tp_method_ref){token ? home : NULL, token};
}

static tp_call_target resolve(const tp_assemblies *assemblies, tp_binary *binary, uint32_t token)
{
    const tp_metadata *metadata = &tp_assembly_of(binary)->metadata;
    tp_call_target target = {0};
    tp_buffer name = {0};
    if (tp_token_table(token) == TP_MD_METHOD_SPEC)
        token = tp_metadata_cell(metadata, token, TP_MD_METHOD_SPEC_METHOD);
    if (tp_token_table(token) == TP_MD_METHOD_DEF) {
        tp_metadata_method_name(metadata, token, &name);
        target.method = (tp_method_ref){binary, token};
    } else if (tp_token_table(token) == TP_MD_MEMBER_REF) {
        target.method = resolve_member(assemblies, binary, token, &name);
    } else {
        (void)name_type(metadata, token, &name);
        tp_buffer_text(&name, ".");
    }
    target.names = tp_names_of_function(assemblies->images, tp_buffer_cstring(&name));
    tp_buffer_free(&name);
    return target;
}

const tp_call_target *tp_call_target_of(const tp_assemblies *assemblies, tp_binary *binary,
                                        uint32_t token)
{
    if (!tp_map_find(&binary->targets, token)) {
        tp_call_target target = resolve(assemblies, binary, token);
        *tp_map_at(&binary->targets, token) =
            (uintptr_t)tp_arena_copy(&assemblies->images->arena, &target, sizeof target);
    }
    return (const tp_call_target *)(uintptr_t)tp_map_get(&binary->targets, token);
}

const tp_map *tp_delegate_targets(const tp_assemblies *assemblies, tp_binary *binary)
{
    const tp_assembly *assembly = tp_assembly_of(binary);
    if (!assembly || binary->knows_delegates)
        return &binary->delegates;
    binary->knows_delegates = true;
    tp_il_method il = {0};
    for (uint32_t row = 1; row <= tp_metadata_rows(&assembly->metadata, TP_MD_METHOD_DEF); row++) {
        tp_il_method_read(&il, assembly, tp_token(TP_MD_METHOD_DEF, row));
        TP_EACH (instruction, il.instructions) {
            if (instruction->action != TP_IL_TAKES_ADDRESS)
                continue;
            const tp_call_target *target =
                tp_call_target_of(assemblies, binary, instruction->token);
            *tp_map_at(&binary->delegates, (uintptr_t)target->names.function) = (uintptr_t)target;
        }
    }
    tp_il_method_free(&il);
    return &binary->delegates;
}
