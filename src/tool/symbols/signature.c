#include "tool/symbols/signature.h"

#include "tool/base/memory.h"

enum {
    GENERIC_METHOD = 0x10, /* in a calling convention */
    TAG_BITS = 2,
    TAG_MASK = 0x3,
    ONE_BYTE_LIMIT = 0x80,
    TWO_BYTE_LIMIT = 0x4000,
    TWO_BYTE_MARK = 0x8000,
    MAX_NAME_BYTES = 64 * 1024,
};

static const uint32_t FOUR_BYTE_MARK = 0xC0000000;

static const tp_md_table TAGGED_TABLES[] = {TP_MD_TYPE_DEF, TP_MD_TYPE_REF, TP_MD_TYPE_SPEC,
                                            TP_MD_MODULE /* no such tag */};

static const struct shorthand {
    const char *type;
    const char *keyword;
} SHORTHANDS[] = {
    [0x01] = {"Void", "void"},
    [0x02] = {"Boolean", "bool"},
    [0x03] = {"Char", "char"},
    [0x04] = {"SByte", "int8"},
    [0x05] = {"Byte", "uint8"},
    [0x06] = {"Int16", "int16"},
    [0x07] = {"UInt16", "uint16"},
    [0x08] = {"Int32", "int32"},
    [0x09] = {"UInt32", "uint32"},
    [0x0A] = {"Int64", "int64"},
    [0x0B] = {"UInt64", "uint64"},
    [0x0C] = {"Single", "float32"},
    [0x0D] = {"Double", "float64"},
    [0x0E] = {"String", "string"},
    [0x16] = {"TypedReference", "typedref"},
    [0x18] = {"IntPtr", "nint"},
    [0x19] = {"UIntPtr", "nuint"},
    [0x1C] = {"Object", "object"},
};

uint8_t tp_signature_shorthand(const char *name)
{
    for (size_t element = 0; element < TP_COUNT_OF(SHORTHANDS); element++)
        if (SHORTHANDS[element].type && strcmp(SHORTHANDS[element].type, name) == 0)
            return (uint8_t)element;
    return 0;
}

void tp_signature_put_unsigned(tp_buffer *out, uint32_t value)
{
    if (value < ONE_BYTE_LIMIT)
        tp_buffer_u8(out, (uint8_t)value);
    else if (value < TWO_BYTE_LIMIT)
        tp_buffer_u16(out, __builtin_bswap16((uint16_t)(value | TWO_BYTE_MARK)));
    else
        tp_buffer_u32(out, __builtin_bswap32(value | FOUR_BYTE_MARK));
}

void tp_signature_put_token(tp_buffer *out, uint32_t token)
{
    uint32_t tag = 0;
    while (tag < TAG_MASK && TAGGED_TABLES[tag] != tp_token_table(token))
        tag++;
    tp_signature_put_unsigned(out, tp_token_row(token) << TAG_BITS | tag);
}

/* One pass over a signature, which either names it or translates it. */
typedef struct signature_walk {
    tp_cursor blob;
    unsigned depth;

    const tp_metadata *metadata;
    tp_buffer *name; /* NULL while translating */
    bool muted;

    tp_token_translator *translate;
    void *self;
    tp_buffer *copy;
    const uint8_t *copied_to;
} signature_walk;

static bool is_naming(const signature_walk *at)
{
    return at->name && !at->muted;
}

static void say(signature_walk *at, const char *text)
{
    if (is_naming(at))
        tp_buffer_text(at->name, text);
}

static void copy_up_to(signature_walk *at, const uint8_t *end)
{
    tp_buffer_put(at->copy, at->copied_to, (size_t)(end - at->copied_to));
    at->copied_to = at->blob.at;
}

static void walk_token(signature_walk *at, bool is_shown)
{
    const uint8_t *start = at->blob.at;
    uint32_t coded = tp_blob_unsigned(&at->blob);
    uint32_t token = tp_token(TAGGED_TABLES[coded & TAG_MASK], coded >> TAG_BITS);
    if (at->translate) {
        copy_up_to(at, start);
        token = at->translate(at->self, token);
        tp_signature_put_token(at->copy, token);
    } else if (is_shown && is_naming(at)) {
        bool has_name = (coded & TAG_MASK) <= 1 && tp_metadata_has(at->metadata, token);
        token = has_name ? token : 0;
        tp_metadata_type_name(at->metadata, token, at->name);
    }
    if (token == 0)
        tp_cursor_fail(&at->blob);
}

/* NOLINTBEGIN(misc-no-recursion): walk_type limits the depth */
static void walk_type(signature_walk *at);

static void walk_list(signature_walk *at, uint32_t count, const char *open, const char *close)
{
    say(at, open);
    for (uint32_t i = 0; i < count && !at->blob.failed; i++) {
        say(at, i > 0 ? "," : "");
        walk_type(at);
    }
    say(at, close);
}

/* Names only the parameters. */
static void walk_method(signature_walk *at)
{
    if (tp_cursor_u8(&at->blob) & GENERIC_METHOD)
        (void)tp_blob_unsigned(&at->blob);
    uint32_t parameters = tp_blob_unsigned(&at->blob);
    bool was_muted = at->muted;
    at->muted = true;
    walk_type(at);
    at->muted = was_muted;
    walk_list(at, parameters, "(", ")");
}

static void walk_array_shape(signature_walk *at)
{
    uint32_t rank = tp_blob_unsigned(&at->blob);
    if (rank > TP_SIGNATURE_MAX_RANK)
        tp_cursor_fail(&at->blob);
    say(at, rank == 1 ? "[*" : "[");
    for (uint32_t i = 1; i < rank && !at->blob.failed; i++)
        say(at, ",");
    say(at, "]");
    for (int list = 0; list < 2; list++) /* the sizes, then the lower bounds */
        for (uint32_t left = tp_blob_unsigned(&at->blob); left > 0 && !at->blob.failed; left--)
            (void)tp_blob_unsigned(&at->blob);
}

static void walk_variable(signature_walk *at, const char *mark)
{
    uint32_t number = tp_blob_unsigned(&at->blob);
    if (is_naming(at))
        tp_buffer_printf(at->name, "%s%u", mark, number);
}

static void walk_element(signature_walk *at, uint8_t element)
{
    switch (element) {
    case TP_ELEMENT_POINTER:
    case TP_ELEMENT_BYREF:
        walk_type(at);
        say(at, element == TP_ELEMENT_POINTER ? "*" : "&");
        break;
    case TP_ELEMENT_VECTOR:
        walk_type(at);
        say(at, "[]");
        break;
    case TP_ELEMENT_ARRAY:
        walk_type(at);
        walk_array_shape(at);
        break;
    case TP_ELEMENT_VALUE_TYPE:
    case TP_ELEMENT_CLASS:
        walk_token(at, true);
        break;
    case TP_ELEMENT_GENERIC_INSTANCE:
        walk_type(at);
        walk_list(at, tp_blob_unsigned(&at->blob), "<", ">");
        break;
    case TP_ELEMENT_TYPE_VARIABLE:
    case TP_ELEMENT_METHOD_VARIABLE:
        walk_variable(at, element == TP_ELEMENT_TYPE_VARIABLE ? "!" : "!!");
        break;
    case TP_ELEMENT_FUNCTION_POINTER:
        say(at, "method");
        walk_method(at);
        break;
    case TP_ELEMENT_REQUIRED_MODIFIER:
    case TP_ELEMENT_OPTIONAL_MODIFIER:
        walk_token(at, false);
        walk_type(at);
        break;
    default:
        if (element < TP_COUNT_OF(SHORTHANDS) && SHORTHANDS[element].keyword)
            say(at, SHORTHANDS[element].keyword);
        else
            tp_cursor_fail(&at->blob);
    }
}

static void walk_type(signature_walk *at)
{
    if (at->depth == TP_SIGNATURE_MAX_NESTING || (at->name && at->name->size > MAX_NAME_BYTES)) {
        tp_cursor_fail(&at->blob);
        return;
    }
    at->depth++;
    walk_element(at, tp_cursor_u8(&at->blob));
    at->depth--;
}
/* NOLINTEND(misc-no-recursion) */

bool tp_signature_translate(tp_cursor signature, tp_token_translator *translate, void *self,
                            tp_buffer *out)
{
    signature_walk at = {.blob = signature,
                         .translate = translate,
                         .self = self,
                         .copy = out,
                         .copied_to = signature.at};
    walk_method(&at);
    copy_up_to(&at, at.blob.at);
    return !at.blob.failed;
}

static signature_walk start_naming(const tp_metadata *metadata, uint32_t token, unsigned column,
                                   tp_buffer *out)
{
    return (signature_walk){
        .blob = tp_metadata_blob(metadata, token, column), .metadata = metadata, .name = out};
}

static bool name_type(const tp_metadata *metadata, uint32_t token, tp_buffer *out)
{
    if (tp_token_table(token) == TP_MD_TYPE_REF && tp_metadata_has(metadata, token)) {
        tp_metadata_type_name(metadata, token, out);
        return true;
    }
    if (tp_token_table(token) != TP_MD_TYPE_SPEC)
        return false;
    signature_walk at = start_naming(metadata, token, TP_MD_TYPE_SPEC_SIGNATURE, out);
    walk_type(&at);
    return !at.blob.failed;
}

static bool name_type_arguments(const tp_metadata *metadata, uint32_t instance, tp_buffer *out)
{
    signature_walk at = start_naming(metadata, instance, TP_MD_METHOD_SPEC_SIGNATURE, out);
    bool is_marked = tp_cursor_u8(&at.blob) == TP_SIGNATURE_INSTANTIATION;
    walk_list(&at, tp_blob_unsigned(&at.blob), "<", ">");
    return is_marked && !at.blob.failed;
}

static bool name_method(const tp_metadata *metadata, uint32_t token, tp_buffer *out)
{
    bool is_instance = tp_token_table(token) == TP_MD_METHOD_SPEC;
    uint32_t member =
        is_instance ? tp_metadata_cell(metadata, token, TP_MD_METHOD_SPEC_METHOD) : token;
    if (tp_token_table(member) != TP_MD_MEMBER_REF ||
        !name_type(metadata, tp_metadata_cell(metadata, member, TP_MD_MEMBER_REF_PARENT), out))
        return false;
    tp_buffer_text(out, ".");
    tp_buffer_text(out, tp_metadata_string(metadata, member, TP_MD_MEMBER_REF_NAME));
    if (is_instance && !name_type_arguments(metadata, token, out))
        return false;
    signature_walk at = start_naming(metadata, member, TP_MD_MEMBER_REF_SIGNATURE, out);
    walk_method(&at);
    return !at.blob.failed;
}

bool tp_reference_name(const tp_metadata *metadata, uint32_t token, tp_buffer *out)
{
    uint32_t table = tp_token_table(token);
    bool is_method = table == TP_MD_MEMBER_REF || table == TP_MD_METHOD_SPEC;
    bool named = is_method ? name_method(metadata, token, out) : name_type(metadata, token, out);
    return named && out->size <= MAX_NAME_BYTES;
}
