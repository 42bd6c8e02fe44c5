#include "tool/record/page/mono_aot_names.h"

#include "tool/base/text.h"
#include "tool/symbols/assembly.h"
#include "tool/symbols/signature.h"

#include <ctype.h>

#define CORE_LIBRARY_PREFIX "corlib"
/* An instance of a generic method is compiled under this name, or that of any assembly using it. */
#define INSTANCES_PREFIX "aot_instances"
/* A method of a value type has a second entry, for boxed values, and may be inlined into that. */
#define UNBOXING_PREFIX "ut_"
/* What follows the assembly in a wrapper's name. */
#define WRAPPER "_wrapper_"
#define SHARED_WRAPPER "_aot_wrapper_"

enum {
    MAX_BYTES = 256 << 20,
    MAX_SYMBOL_BYTES = 1024, /* what follows can only be arguments */
};

/* Mono's own words for types of the core library. */
static const struct {
    const char *type;
    const char *word;
} KEYWORDS[] = {
    {"System.Boolean", "bool"},
    {"System.Byte", "byte"},
    {"System.Char", "char"},
    {"System.Double", "double"},
    {"System.Int16", "int16"},
    {"System.Int32", "int"},
    {"System.Int64", "long"},
    {"System.IntPtr", "intptr"},
    {"System.Object", "object"},
    {"System.SByte", "sbyte"},
    {"System.Single", "single"},
    {"System.String", "string"},
    {"System.UInt16", "uint16"},
    {"System.UInt32", "uint"},
    {"System.UInt64", "ulong"},
    {"System.UIntPtr", "uintptr"},
    {"System.TypedReference", "typedbyref"},
};

void tp_mono_aot_names_free(tp_mono_aot_names *names)
{
    tp_intern_free(&names->prefixes);
    tp_intern_free(&names->keys);
    tp_intern_free(&names->texts);
    TP_VEC_FREE(names->entries);
    *names = (tp_mono_aot_names){0};
}

/* As get_debug_sym in Mono's aot-compiler.c. */
static void put_mangled(tp_buffer *out, const char *name)
{
    for (const char *at = name; *at; at++)
        if (!strchr("()>", *at))
            tp_buffer_u8(out, isalnum((unsigned char)*at) ? (uint8_t)*at : '_');
}

static const char *compiled_type(const char *type)
{
    for (size_t i = 0; i < TP_COUNT_OF(KEYWORDS); i++)
        if (strcmp(type, KEYWORDS[i].type) == 0)
            return KEYWORDS[i].word;
    return type;
}

/* Overloads share a key, and the first stands for all. */
static void add_key(tp_mono_aot_names *names, tp_buffer *key, tp_mono_method entry)
{
    if (tp_intern_text(&names->keys, tp_buffer_cstring(key)) == names->entries.count)
        TP_PUSH(names->entries, entry);
    names->bytes += key->size;
}

static void add_method(tp_mono_aot_names *names, const char *prefix, tp_mono_method method)
{
    tp_buffer key = {0};
    put_mangled(&key, prefix);
    tp_buffer_u8(&key, '_');
    put_mangled(&key, compiled_type(method.type));
    add_key(names, &key, (tp_mono_method){.type = method.type});
    tp_buffer_u8(&key, ':');
    put_mangled(&key, method.name);
    add_key(names, &key, method);
    tp_buffer_free(&key);
}

static void add_prefix(tp_mono_aot_names *names, const char *prefix)
{
    tp_buffer mangled = {0};
    put_mangled(&mangled, prefix);
    tp_intern_text(&names->prefixes, tp_buffer_cstring(&mangled));
    tp_buffer_free(&mangled);
}

static const char *keep(tp_mono_aot_names *names, const char *text)
{
    names->bytes += strlen(text);
    return tp_intern_string(&names->texts, text);
}

void tp_mono_aot_names_add(tp_mono_aot_names *names, tp_cursor assembly)
{
    tp_assembly opened;
    tp_error other_bytes;
    if (!tp_assembly_open(&opened, assembly, "", &other_bytes))
        return;
    const tp_metadata *metadata = &opened.metadata;
    const char *own = keep(names, tp_metadata_assembly_name(metadata));
    const char *prefix = strcmp(own, TP_CORE_LIBRARY) == 0 ? CORE_LIBRARY_PREFIX : own;
    add_prefix(names, prefix);
    add_prefix(names, INSTANCES_PREFIX);
    uint32_t rows = tp_metadata_rows(metadata, TP_MD_METHOD_DEF);
    tp_buffer type = {0};
    for (uint32_t row = 1; row <= rows && names->bytes < MAX_BYTES; row++) {
        uint32_t token = tp_token(TP_MD_METHOD_DEF, row);
        tp_buffer_clear(&type);
        tp_metadata_type_name(metadata, tp_metadata_declaring_type(metadata, token), &type);
        tp_mono_method method = {
            own, keep(names, tp_buffer_cstring(&type)),
            keep(names, tp_metadata_string(metadata, token, TP_MD_METHOD_DEF_NAME))};
        add_method(names, prefix, method);
        add_method(names, "", method);
    }
    tp_buffer_free(&type);
}

static const tp_mono_method *find_key(const tp_mono_aot_names *names, const char *key, size_t size)
{
    uint32_t id = 0;
    return tp_intern_find(&names->keys, key, size, &id) ? &names->entries.items[id] : NULL;
}

typedef struct symbol_parts {
    const char *text;
    size_t size;
    size_t type_end;
} symbol_parts;

/* The type's longest method that follows the underscore at `*at`. Moves `*at` to its end. */
static const tp_mono_method *method_after(const tp_mono_aot_names *names, symbol_parts symbol,
                                          size_t *at)
{
    char key[MAX_SYMBOL_BYTES];
    memcpy(key, symbol.text, symbol.type_end);
    memcpy(key + symbol.type_end, symbol.text + *at, symbol.size - *at);
    key[symbol.type_end] = ':';
    for (size_t end = symbol.size; end > *at; end--) {
        bool ends_word = symbol.text[end] == '_' || symbol.text[end] == '\0';
        const tp_mono_method *method =
            ends_word ? find_key(names, key, symbol.type_end + end - *at) : NULL;
        if (method && method->name) {
            *at = end;
            return method;
        }
    }
    return NULL;
}

/* The type's arguments come before the method, and nothing marks their end. */
static const tp_mono_method *method_of_generic(const tp_mono_aot_names *names, symbol_parts symbol)
{
    const tp_mono_method *found = NULL;
    for (size_t at = symbol.type_end + 1; at < symbol.size;) {
        const tp_mono_method *method =
            symbol.text[at] == '_' ? method_after(names, symbol, &at) : NULL;
        if (method && found && method != found)
            return NULL;
        if (method)
            found = method;
        else
            at++;
    }
    return found;
}

static const tp_mono_method *find_method(const tp_mono_aot_names *names, const char *symbol)
{
    symbol_parts parts = {symbol, strnlen(symbol, MAX_SYMBOL_BYTES), 0};
    const tp_mono_method *method = NULL;
    for (size_t end = parts.size; !method && end-- > 0;) {
        const tp_mono_method *type = symbol[end] == '_' ? find_key(names, symbol, end) : NULL;
        if (!type)
            continue;
        size_t at = parts.type_end = end;
        method = strchr(type->type, '`') ? method_of_generic(names, parts)
                                         : method_after(names, parts, &at);
    }
    return method;
}

const tp_mono_method *tp_mono_aot_names_find(const tp_mono_aot_names *names, const char *symbol)
{
    if (tp_text_starts_with(symbol, UNBOXING_PREFIX))
        symbol += strlen(UNBOXING_PREFIX);
    const tp_mono_method *method = find_method(names, symbol);
    for (size_t end = strnlen(symbol, MAX_SYMBOL_BYTES); !method && end-- > 0;) {
        uint32_t id = 0;
        if (symbol[end] == '_' && tp_intern_find(&names->prefixes, symbol, end, &id))
            method = find_method(names, symbol + end);
    }
    return method;
}

bool tp_mono_aot_names_is_wrapper(const tp_mono_aot_names *names, const char *symbol)
{
    const char *infix = strstr(symbol, SHARED_WRAPPER);
    if (!infix)
        infix = strstr(symbol, WRAPPER);
    uint32_t id = 0;
    return infix && tp_intern_find(&names->prefixes, symbol, (size_t)(infix - symbol), &id);
}
