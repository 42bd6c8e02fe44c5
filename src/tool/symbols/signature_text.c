#include "tool/symbols/signature_text.h"

#include "tool/base/memory.h"

enum {
    CONVENTION_GENERIC = 0x10,
    CONVENTION_HAS_THIS = 0x20,
    TYPE_TAG_BITS = 2,
    MAX_RANK = 32,
};

static const struct {
    const char *type_name;
    const char *il_name;
} PRIMITIVES[] = {
    [0x01] = {"System.Void", "void"},
    [0x02] = {"System.Boolean", "bool"},
    [0x03] = {"System.Char", "wchar"},
    [0x04] = {"System.SByte", "int8"},
    [0x05] = {"System.Byte", "unsigned int8"},
    [0x06] = {"System.Int16", "int16"},
    [0x07] = {"System.UInt16", "unsigned int16"},
    [0x08] = {"System.Int32", "int32"},
    [0x09] = {"System.UInt32", "unsigned int32"},
    [0x0A] = {"System.Int64", "int64"},
    [0x0B] = {"System.UInt64", "unsigned int64"},
    [0x0C] = {"System.Single", "float32"},
    [0x0D] = {"System.Double", "float64"},
    [0x0E] = {"System.String", "class System.String"},
    [0x16] = {"System.TypedReference", "refany"},
    [0x18] = {"System.IntPtr", "int"},
    [0x19] = {"System.UIntPtr", "unsigned int"},
    [0x1C] = {"System.Object", "class System.Object"},
};

const char *tp_element_type_name(uint8_t element)
{
    return element < TP_COUNT_OF(PRIMITIVES) ? PRIMITIVES[element].type_name : NULL;
}

uint32_t tp_signature_type_token(tp_cursor *signature)
{
    static const tp_md_table tables[] = {TP_MD_TYPE_DEF, TP_MD_TYPE_REF, TP_MD_TYPE_SPEC,
                                         TP_MD_TYPE_SPEC};
    uint32_t coded = tp_blob_unsigned(signature);
    return tp_token(tables[coded % TP_COUNT_OF(tables)], coded >> TYPE_TAG_BITS);
}

void tp_signature_array_shape(tp_cursor *signature, tp_buffer *out)
{
    uint32_t rank = tp_blob_unsigned(signature);
    for (int list = 0; list < 2; list++) /* sizes, then lower bounds */
        for (uint32_t count = tp_blob_unsigned(signature); count > 0 && !signature->failed; count--)
            (void)tp_blob_unsigned(signature);
    tp_buffer_text(out, "[");
    for (uint32_t i = 1; i < TP_MIN(rank, MAX_RANK); i++)
        tp_buffer_text(out, ",");
    tp_buffer_text(out, "]");
}

typedef struct speller {
    const tp_metadata *metadata;
    tp_cursor *signature;
    tp_buffer *out;
} speller;

static void spell_type(const speller *self, int depth);

/* The runtime leaves out the types around a nested one here. */
static void spell_token(const speller *self, const char *kind)
{
    uint32_t type = tp_signature_type_token(self->signature);
    const char *space = tp_metadata_string(self->metadata, type, TP_MD_TYPE_NAMESPACE);
    tp_buffer_printf(self->out, "%s %s%s%s", kind, space, *space ? "." : "",
                     tp_metadata_string(self->metadata, type, TP_MD_TYPE_NAME));
}

static void spell_list(const speller *self, uint32_t count, const char *brackets, int depth)
{
    tp_buffer_put(self->out, brackets, 1);
    for (uint32_t i = 0; i < count && !self->signature->failed; i++) {
        tp_buffer_text(self->out, i ? "," : "");
        spell_type(self, depth);
    }
    tp_buffer_put(self->out, brackets + 1, 1);
}

static void spell_method(const speller *self, int depth)
{
    uint8_t convention = tp_cursor_u8(self->signature);
    if (convention & CONVENTION_HAS_THIS)
        tp_buffer_text(self->out, "instance ");
    if (convention & CONVENTION_GENERIC) {
        tp_buffer_text(self->out, "generic ");
        (void)tp_blob_unsigned(self->signature);
    }
    uint32_t count = tp_blob_unsigned(self->signature);
    spell_type(self, depth);
    tp_buffer_text(self->out, depth == 0 ? "  " : "");
    spell_list(self, count, "()", depth);
}

static void spell_type(const speller *self, int depth)
{
    uint8_t element = depth++ < TP_SIGNATURE_MAX_NESTING ? tp_cursor_u8(self->signature) : 0;
    switch (element) {
    case TP_ELEMENT_VALUE_TYPE:
    case TP_ELEMENT_CLASS:
        spell_token(self, element == TP_ELEMENT_CLASS ? "class" : "value class");
        break;
    case TP_ELEMENT_POINTER:
    case TP_ELEMENT_BYREF:
        spell_type(self, depth);
        tp_buffer_text(self->out, element == TP_ELEMENT_POINTER ? "*" : "&");
        break;
    case TP_ELEMENT_VECTOR:
        spell_type(self, depth);
        tp_buffer_text(self->out, "[]");
        break;
    case TP_ELEMENT_ARRAY:
        spell_type(self, depth);
        tp_signature_array_shape(self->signature, self->out);
        break;
    case TP_ELEMENT_GENERIC_INSTANCE:
        spell_type(self, depth);
        spell_list(self, tp_blob_unsigned(self->signature), "<>", depth);
        break;
    case TP_ELEMENT_TYPE_VARIABLE:
    case TP_ELEMENT_METHOD_VARIABLE:
        tp_buffer_printf(self->out, "%s%u", element == TP_ELEMENT_TYPE_VARIABLE ? "!" : "!!",
                         tp_blob_unsigned(self->signature));
        break;
    case TP_ELEMENT_FUNCTION_POINTER:
        tp_buffer_text(self->out, "fnptr ");
        spell_method(self, depth);
        break;
    case TP_ELEMENT_REQUIRED_MODIFIER:
    case TP_ELEMENT_OPTIONAL_MODIFIER:
        spell_token(self, element == TP_ELEMENT_REQUIRED_MODIFIER ? "required_modifier"
                                                                  : "optional_modifier");
        tp_buffer_text(self->out, " ");
        spell_type(self, depth);
        break;
    default:
        if (tp_element_type_name(element))
            tp_buffer_text(self->out, PRIMITIVES[element].il_name);
        else
            tp_cursor_fail(self->signature);
    }
}

void tp_signature_method_text(const tp_metadata *metadata, tp_cursor *signature, tp_buffer *out)
{
    spell_method(&(speller){metadata, signature, out}, 0);
}
