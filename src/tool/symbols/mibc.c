#include "tool/symbols/mibc.h"

#include "common/utf.h"
#include "tool/model/mibc_format.h"
#include "tool/symbols/il_method.h"
#include "tool/symbols/signature.h"

typedef struct reader {
    tp_mibc *mibc;
    tp_assembly assembly;
    tp_buffer scratch;
    size_t code_allowance; /* bodies that share bytes must not multiply the work */
    const char *problem;
} reader;

typedef struct instruction {
    uint8_t opcode; /* every constant is given as TP_IL_LDC_I8 */
    int64_t integer;
    double real;
    const char *text; /* of a string, or the name of a token */
} instruction;

static void fail(reader *read, const char *problem)
{
    if (!read->problem)
        read->problem = problem;
}

static bool has_more(const reader *read, const tp_cursor *code)
{
    return !read->problem && tp_cursor_left(code) > 0;
}

static uint32_t find_method(const tp_metadata *metadata, const char *name)
{
    for (uint32_t row = 1; row <= tp_metadata_rows(metadata, TP_MD_METHOD_DEF); row++) {
        uint32_t method = tp_token(TP_MD_METHOD_DEF, row);
        if (strcmp(tp_metadata_string(metadata, method, TP_MD_METHOD_DEF_NAME), name) == 0)
            return method;
    }
    return 0;
}

static tp_cursor body_of(reader *read, uint32_t method)
{
    tp_cursor code = tp_il_code(&read->assembly, method);
    if (code.failed || tp_cursor_left(&code) > read->code_allowance)
        fail(read, "a list of methods lies outside the file");
    else
        read->code_allowance -= tp_cursor_left(&code);
    return code;
}

/* The text of a string, or the name of a type or method. */
static const char *text_of(reader *read, uint32_t token, bool is_string)
{
    const tp_metadata *metadata = &read->assembly.metadata;
    uint64_t *known = tp_map_at(&read->mibc->names, (uint64_t)is_string << 32 | token);
    if (*known)
        return (const char *)(uintptr_t)*known;
    tp_buffer_clear(&read->scratch);
    if (is_string)
        tp_utf16_to_utf8(&read->scratch, tp_metadata_user_string(metadata, token));
    else if (tp_token_table(token) != TP_MD_METHOD_DEF &&
             !tp_reference_name(metadata, token, &read->scratch))
        fail(read, "a type or method has a malformed signature");
    if (read->mibc->texts.total_bytes > TP_MIBC_MAX_BYTES)
        fail(read, "its names exceed the limit of 256 MiB");
    const char *text = tp_arena_text(&read->mibc->texts, tp_buffer_cstring(&read->scratch));
    *known = (uintptr_t)text;
    return text;
}

static instruction integer(int64_t value)
{
    return (instruction){.opcode = TP_IL_LDC_I8, .integer = value, .real = (double)value};
}

static instruction decode(reader *read, tp_cursor *code)
{
    instruction next = {.opcode = tp_cursor_u8(code), .text = ""};
    if (next.opcode >= TP_IL_LDC_I4_M1 && next.opcode <= TP_IL_LDC_I4_8)
        return integer(next.opcode - TP_IL_LDC_I4_0);
    switch (next.opcode) {
    case TP_IL_LDC_I4_S:
        return integer((int8_t)tp_cursor_u8(code));
    case TP_IL_LDC_I4:
        return integer(tp_cursor_i32(code));
    case TP_IL_LDC_I8:
        return integer(tp_cursor_i64(code));
    case TP_IL_LDC_R4:
        return (instruction){.opcode = TP_IL_LDC_I8, .real = tp_cursor_f32(code)};
    case TP_IL_LDC_R8:
        return (instruction){.opcode = TP_IL_LDC_I8, .real = tp_cursor_f64(code)};
    case TP_IL_LDSTR:
    case TP_IL_LDTOKEN:
        next.integer = tp_cursor_u32(code);
        next.text = text_of(read, (uint32_t)next.integer, next.opcode == TP_IL_LDSTR);
        return next;
    case TP_IL_POP:
    case TP_IL_RET:
        return next;
    default:
        tp_cursor_fail(code);
        return next;
    }
}

/* `wanted` is an opcode, or 0 for any. */
static instruction take(reader *read, tp_cursor *code, uint8_t wanted)
{
    instruction next = decode(read, code);
    if (code->failed || (wanted && next.opcode != wanted)) {
        fail(read, "a list of methods is cut short or holds an unexpected instruction");
        return (instruction){.opcode = TP_IL_POP, .text = ""};
    }
    return next;
}

static void read_calls(reader *read, tp_cursor *code, tp_mibc_method *method)
{
    for (int64_t left = take(read, code, TP_IL_LDC_I8).integer; left > 0 && !read->problem;
         left--) {
        tp_mibc_call call = {.callee = take(read, code, TP_IL_LDTOKEN).text};
        call.weight = take(read, code, TP_IL_LDC_I8).integer;
        TP_PUSH(method->calls, call);
    }
}

static void read_records(reader *read, tp_cursor *code, tp_mibc_method *method)
{
    TP_VEC(int64_t) numbers = {0};
    instruction next;
    while ((next = take(read, code, 0)).opcode == TP_IL_LDC_I8 || next.opcode == TP_IL_LDTOKEN)
        TP_PUSH(numbers, next.integer);
    tp_pgo_free(&method->records);
    if (strcmp(next.text, TP_MIBC_COUNTS_END) != 0 ||
        !tp_pgo_from_numbers(numbers.items, numbers.count, &method->records))
        fail(read, "the instrumentation data of a method is malformed");
    TP_VEC_FREE(numbers);
}

/* Like the compilers, this passes over tags that it does not know. */
static void read_method(reader *read, tp_cursor *code, const char *group)
{
    tp_mibc_method method = {.name = take(read, code, TP_IL_LDTOKEN).text, .group = group};
    for (instruction next; !read->problem && (next = take(read, code, 0)).opcode != TP_IL_POP;) {
        if (next.opcode != TP_IL_LDSTR)
            continue;
        if (strcmp(next.text, TP_MIBC_WEIGHT) == 0)
            method.weight = take(read, code, TP_IL_LDC_I8).real;
        else if (strcmp(next.text, TP_MIBC_CALLS) == 0)
            read_calls(read, code, &method);
        else if (strcmp(next.text, TP_MIBC_COUNTS) == 0)
            read_records(read, code, &method);
    }
    TP_PUSH(read->mibc->methods, method);
}

static void read_groups(reader *read, tp_cursor dictionary)
{
    const char *group = "";
    while (has_more(read, &dictionary)) {
        instruction next = take(read, &dictionary, 0);
        if (next.opcode == TP_IL_LDSTR)
            group = next.text;
        if (next.opcode == TP_IL_LDTOKEN)
            for (tp_cursor code = body_of(read, (uint32_t)next.integer); has_more(read, &code);)
                read_method(read, &code, group);
    }
}

static void read_settings(reader *read, tp_cursor code)
{
    while (has_more(read, &code)) {
        instruction next = take(read, &code, 0);
        if (next.opcode != TP_IL_LDSTR)
            continue;
        tp_mibc_setting setting = {next.text, take(read, &code, TP_IL_LDSTR).text};
        TP_PUSH(read->mibc->settings, setting);
    }
}

bool tp_mibc_read(tp_mibc *mibc, tp_cursor bytes, const char *path, tp_error *error)
{
    *mibc = (tp_mibc){0};
    reader read = {.mibc = mibc, .code_allowance = tp_cursor_left(&bytes)};
    if (!tp_assembly_open(&read.assembly, bytes, path, error))
        return false;
    uint32_t dictionary = find_method(&read.assembly.metadata, TP_MIBC_DICTIONARY);
    if (!dictionary)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is an ordinary assembly, not a profile. `tracepipe mibc create` makes "
                       "one from a trace.",
                       path);
    uint32_t config = find_method(&read.assembly.metadata, TP_MIBC_CONFIG);
    if (config)
        read_settings(&read, body_of(&read, config));
    read_groups(&read, body_of(&read, dictionary));
    tp_buffer_free(&read.scratch);
    if (read.problem)
        return tp_fail(error, TP_EXIT_FAILED, "%s is damaged: %s. Make it again from the trace.",
                       path, read.problem);
    return true;
}

void tp_mibc_free(tp_mibc *mibc)
{
    TP_EACH (method, mibc->methods) {
        TP_VEC_FREE(method->calls);
        tp_pgo_free(&method->records);
    }
    TP_VEC_FREE(mibc->methods);
    TP_VEC_FREE(mibc->settings);
    tp_arena_free(&mibc->texts);
    tp_map_free(&mibc->names);
}

const char *tp_mibc_handle_name(const tp_mibc *mibc, int64_t value)
{
    uint64_t name = value == (uint32_t)value ? tp_map_get(&mibc->names, (uint64_t)value) : 0;
    if (name)
        return (const char *)(uintptr_t)name;
    return value ? "[unknown]" : NULL;
}
