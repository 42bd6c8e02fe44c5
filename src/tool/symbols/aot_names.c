#include "tool/symbols/aot_names.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"
#include "tool/symbols/assembly.h"

#include <ctype.h>

#define CORE_PREFIX "S_P_CoreLib_"
#define PRIVATE_PREFIX "S_P_"
#define ARRAY_PREFIX "__Array<"
#define DIGITS "0123456789"

enum {
    MAX_SYMBOL_BYTES = 4096,
    MAX_NESTING = 16,
};

bool tp_aot_is_telltale(const char *symbol)
{
    return tp_text_starts_with(symbol, CORE_PREFIX) || strcmp(symbol, "__managed__Main") == 0 ||
           tp_text_ends_with(symbol, "__Module___StartupCodeMain");
}

bool tp_aot_is_generated(const char *symbol)
{
    return strstr(symbol, "__Module___") || strstr(symbol, "Internal_CompilerGenerated") ||
           tp_text_starts_with(symbol, "unbox_") || tp_text_starts_with(symbol, "__Delegate") ||
           tp_text_starts_with(symbol, "__managed__");
}

void tp_aot_name_free(tp_aot_name *name)
{
    tp_buffer_free(&name->name);
    tp_buffer_free(&name->assembly);
}

static void put_dotted(tp_buffer *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        tp_buffer_u8(out, text[i] == '_' ? '.' : (uint8_t)text[i]);
}

static bool starts_with_program(const char *symbol, const char *program)
{
    size_t i = 0;
    while (program[i] && symbol[i] == (isalnum((unsigned char)program[i]) ? program[i] : '_'))
        i++;
    return i > 0 && !program[i] && symbol[i] == '_';
}

/* A library's namespaces nearly always start as its name does: "Polly_Core_Polly_Retry_...". */
static const char *find_namespace(const char *symbol, const char *type_end)
{
    bool is_private = tp_text_starts_with(symbol, PRIVATE_PREFIX);
    size_t word = strcspn(symbol, "_") + 1;
    for (const char *at = symbol + word; at < type_end; at++)
        if (at[-1] == '_' && (strncmp(at, symbol, word) == 0 ||
                              (is_private && (tp_text_starts_with(at, "System_") ||
                                              tp_text_starts_with(at, "Internal_")))))
            return at;
    return symbol;
}

/* Returns where the namespace starts. */
static const char *take_assembly(const char *symbol, const char *type_end, const char *program,
                                 tp_buffer *assembly)
{
    tp_buffer_clear(assembly);
    if (tp_text_starts_with(symbol, CORE_PREFIX)) {
        tp_buffer_text(assembly, TP_CORE_LIBRARY);
        return symbol + strlen(CORE_PREFIX);
    }
    if (starts_with_program(symbol, program)) {
        tp_buffer_text(assembly, program);
        return symbol + strlen(program) + 1;
    }
    const char *space = find_namespace(symbol, type_end);
    if (space > symbol + strlen(PRIVATE_PREFIX) && tp_text_starts_with(symbol, PRIVATE_PREFIX)) {
        tp_buffer_text(assembly, "System.Private.");
        symbol += strlen(PRIVATE_PREFIX);
    }
    if (space > symbol)
        put_dotted(assembly, symbol, (size_t)(space - 1 - symbol));
    return space;
}

static void put_builtin(tp_buffer *out, const char *name, size_t length)
{
    static const char *const SPELLINGS[][2] = {
        {"UInt8", "Byte"}, {"Int8", "SByte"}, {"Bool", "Boolean"}};
    for (size_t i = 0; i < TP_COUNT_OF(SPELLINGS); i++) {
        if (strlen(SPELLINGS[i][0]) == length && memcmp(name, SPELLINGS[i][0], length) == 0) {
            name = SPELLINGS[i][1];
            length = strlen(name);
        }
    }
    tp_buffer_printf(out, "System.%.*s", (int)length, name);
}

/* Appends the type that `symbol` starts with, up to `end`. */
static void put_type(const char *symbol, const char *end, const char *program, tp_aot_name *out)
{
    /* The built-in types go by their bare names. */
    if (!memchr(symbol, '_', (size_t)(end - symbol))) {
        tp_buffer_clear(&out->assembly);
        tp_buffer_text(&out->assembly, TP_CORE_LIBRARY);
        put_builtin(&out->name, symbol, (size_t)(end - symbol));
        return;
    }
    bool is_nested = false;
    for (const char *at = take_assembly(symbol, end, program, &out->assembly); at < end; at++) {
        if (at[0] == '_' && at[1] == '_') { /* the compiler named the rest */
            tp_buffer_put(&out->name, at, (size_t)(end - at));
            return;
        }
        size_t digits = *at == '_' ? strspn(at + 1, DIGITS) : 0;
        bool is_arity = digits > 0 && (at + 1 + digits == end || at[1 + digits] == '_');
        bool separates = *at == '_' && at > symbol && at[-1] != '_' && at + 1 < end;
        tp_buffer_u8(&out->name, is_arity    ? '`'
                                 : separates ? (is_nested ? '+' : '.')
                                             : (uint8_t)*at);
        is_nested |= is_arity;
    }
}

static char *without_arguments(const char *symbol)
{
    char *bare = tp_strdup(symbol);
    char *out = bare;
    int depth = 0;
    for (const char *at = symbol; *at; at++) {
        depth += *at == '<';
        if (depth == 0)
            *out++ = *at;
        depth -= *at == '>' && depth > 0;
    }
    *out = '\0';
    return bare;
}

static void put_method(tp_buffer *out, const char *method, const char *end)
{
    if (tp_text_starts_with(method, "_ctor") || tp_text_starts_with(method, "_cctor")) {
        tp_buffer_u8(out, '.');
        method++;
    } else if (end - method > 2 && end[-1] == '_' && end[-2] == '_') { /* <Main>$ */
        method += strspn(method, "_");
        end = TP_MAX(end - 2, method);
    }
    tp_buffer_put(out, method, (size_t)(end - method));
}

/* Overloads are numbered. */
static const char *end_of_method(const char *method)
{
    const char *last = strrchr(method, '_');
    bool is_numbered = last && last > method && last[1] && !last[1 + strspn(last + 1, DIGITS)];
    return is_numbered ? last : method + strlen(method);
}

/* Where the letter is that tells what the C# compiler made, as in "Total_b__0"; or NULL. */
static const char *find_made_letter(const char *rest)
{
    for (const char *at = rest; (at = strchr(at, '_')); at++)
        if (at[1] && strchr("bdg", at[1]) && tp_text_starts_with(at + 2, "__"))
            return at + 1;
    return NULL;
}

/* Restores the brackets of a lambda, a local function or a state machine. */
static void put_made_method(tp_buffer *out, const char *rest, const char *letter)
{
    if (tp_text_starts_with(rest, "_c__")) { /* the class of closures */
        rest += strlen("_c__");
        rest += tp_text_starts_with(rest, "DisplayClass") ? strlen("DisplayClass") : 0;
    }
    rest = TP_MIN(rest + strspn(rest, DIGITS "_"), letter - 1);
    tp_buffer_text(out, *letter == 'd' ? "+<" : ".<");
    put_method(out, rest, letter - 1);
    const char *detail = letter + strlen("b__");
    tp_buffer_printf(out, ">%c__", *letter);
    if (*letter == 'g') {
        size_t length = 1;
        while (detail[length - 1] &&
               !(detail[length - 1] == '_' && isdigit((unsigned char)detail[length])))
            length++;
        tp_buffer_printf(out, "%.*s|0", (int)length - 1, detail);
        return;
    }
    size_t numbers = strspn(detail, DIGITS "_");
    const char *member = detail + numbers;
    while (numbers > 0 && detail[numbers - 1] == '_')
        numbers--;
    tp_buffer_put(out, detail, numbers);
    if (*letter == 'd')
        tp_buffer_printf(out, ".%s", member);
}

bool tp_aot_demangle_method(const char *symbol, const char *program, tp_aot_name *out)
{
    if (*symbol == '_' || strlen(symbol) > MAX_SYMBOL_BYTES || strpbrk(symbol, ":. "))
        return false;
    char *bare = without_arguments(symbol);
    const char *type_end = strstr(bare, "__");
    /* The type of module-level code is <Module>. */
    if (type_end && tp_text_starts_with(type_end, "__Module___"))
        type_end += strlen("__Module_");
    bool is_method = type_end && type_end[2];
    tp_buffer_clear(&out->name);
    if (is_method) {
        put_type(bare, type_end, program, out);
        const char *rest = type_end + 2;
        const char *letter = find_made_letter(rest);
        if (letter) {
            put_made_method(&out->name, rest, letter);
        } else {
            tp_buffer_u8(&out->name, '.');
            put_method(&out->name, rest, end_of_method(rest));
        }
    }
    free(bare);
    return is_method;
}

/* The end of one type in a list, whose separator is two underscores. A name has two together where
 * it is nested and starts with a bracket, so the next must start as a type does. */
static const char *end_of_argument(const char *at, const char *end, const char *program)
{
    const char *start = at;
    for (int depth = 0; at < end; at++) {
        depth += (*at == '<') - (*at == '>');
        if (depth > 0 || at == start || !tp_text_starts_with(at, "__"))
            continue;
        const char *next = at + 2;
        size_t word = strcspn(next, "_<>");
        bool is_bare = isupper((unsigned char)*next) &&
                       (next + word == end || tp_text_starts_with(next + word, "__"));
        if (is_bare || starts_with_program(next, program) || at[-1] == '>' ||
            tp_text_starts_with(next, PRIVATE_PREFIX) || tp_text_starts_with(next, "System_") ||
            tp_text_starts_with(next, ARRAY_PREFIX))
            return at;
    }
    return end;
}

static void put_whole_type(const char *type, const char *end, const char *program, tp_aot_name *out,
                           int depth)
{
    const char *open = memchr(type, '<', (size_t)(end - type));
    if (!open || end[-1] != '>' || depth > MAX_NESTING) {
        put_type(type, open ? open : end, program, out);
    } else if (tp_text_starts_with(type, ARRAY_PREFIX)) {
        put_whole_type(open + 1, end - 1, program, out, depth + 1);
        tp_buffer_text(&out->name, "[]");
    } else {
        put_type(type, open, program, out);
        for (const char *at = open + 1; at < end - 1;) {
            const char *next = end_of_argument(at, end - 1, program);
            tp_buffer_u8(&out->name, at == open + 1 ? '[' : ',');
            put_whole_type(at, next, program, out, depth + 1);
            at = TP_MIN(next + 2, end - 1);
        }
        tp_buffer_u8(&out->name, ']');
    }
}

bool tp_aot_demangle_type(const char *symbol, const char *program, tp_aot_name *out)
{
    if (!tp_text_starts_with(symbol, "_ZTV") || strlen(symbol) > MAX_SYMBOL_BYTES)
        return false;
    const char *type = symbol + strlen("_ZTV");
    type += strspn(type, DIGITS);
    type += tp_text_starts_with(type, "Boxed_") ? strlen("Boxed_") : 0;
    tp_buffer_clear(&out->name);
    if (*type)
        put_whole_type(type, type + strlen(type), program, out, 0);
    return *type != '\0';
}
