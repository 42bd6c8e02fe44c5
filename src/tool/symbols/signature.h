/* The signatures of ECMA-335 (partition II, section 23.2), and names made from them. */
#pragma once

#include "tool/symbols/metadata.h"

typedef enum tp_element {
    TP_ELEMENT_POINTER = 0x0F,
    TP_ELEMENT_BYREF = 0x10,
    TP_ELEMENT_VALUE_TYPE = 0x11,
    TP_ELEMENT_CLASS = 0x12,
    TP_ELEMENT_TYPE_VARIABLE = 0x13,
    TP_ELEMENT_ARRAY = 0x14,
    TP_ELEMENT_GENERIC_INSTANCE = 0x15,
    TP_ELEMENT_FUNCTION_POINTER = 0x1B,
    TP_ELEMENT_VECTOR = 0x1D, /* an array of one dimension that counts from 0 */
    TP_ELEMENT_METHOD_VARIABLE = 0x1E,
    TP_ELEMENT_REQUIRED_MODIFIER = 0x1F,
    TP_ELEMENT_OPTIONAL_MODIFIER = 0x20,
} tp_element;

enum {
    TP_SIGNATURE_MAX_NESTING = 64,
    TP_SIGNATURE_MAX_RANK = 32,
    TP_SIGNATURE_INSTANTIATION = 0x0A, /* starts that of a MethodSpec */
};

/* Columns of the tables that refer to other assemblies' members. */
enum {
    TP_MD_TYPE_DEF_BASE = 3,
    TP_MD_MEMBER_REF_PARENT = 0,
    TP_MD_MEMBER_REF_NAME = 1,
    TP_MD_MEMBER_REF_SIGNATURE = 2,
    TP_MD_TYPE_SPEC_SIGNATURE = 0,
    TP_MD_METHOD_SPEC_METHOD = 0,
    TP_MD_METHOD_SPEC_SIGNATURE = 1,
    TP_MD_ASSEMBLY_NAME = 7,
    TP_MD_ASSEMBLY_REF_NAME = 6,
};

static inline const char *tp_metadata_assembly_name(const tp_metadata *metadata)
{
    return tp_metadata_string(metadata, tp_token(TP_MD_ASSEMBLY, 1), TP_MD_ASSEMBLY_NAME);
}

/* The one byte that stands for the core library's System.NAME, or 0 if it has none. */
uint8_t tp_signature_shorthand(const char *name);

void tp_signature_put_unsigned(tp_buffer *out, uint32_t value);
/* A TypeDef, TypeRef or TypeSpec. */
void tp_signature_put_token(tp_buffer *out, uint32_t token);

/* Gives the token that replaces a type's, or 0 if there is none. */
typedef uint32_t tp_token_translator(void *self, uint32_t token);

/* Appends a method's signature with its type tokens replaced. False if that cannot be done. */
bool tp_signature_translate(tp_cursor signature, tp_token_translator *translate, void *self,
                            tp_buffer *out);

/* Appends the name of what a TypeRef, TypeSpec, MemberRef or MethodSpec refers to, such as
 * "Shop.Box`1<int32>.Put<string>(!0,!!0)". False if it is malformed, or longer than 64 KiB. */
bool tp_reference_name(const tp_metadata *metadata, uint32_t token, tp_buffer *out);
