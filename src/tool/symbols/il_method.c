#include "tool/symbols/il_method.h"

#include "tool/model/mibc_format.h"
#include "tool/symbols/signature_text.h"

enum {
    FAT_HAS_SECTIONS = 0x08,
    SECTION_ALIGNMENT = 4,
    SECTION_IS_HANDLERS = 0x01,
    SECTION_IS_FAT = 0x40,
    SECTION_HEADER_BYTES = 4,
    SECTION_SIZE_SHIFT = 8,
    CLAUSE_IS_FINALLY = 2,
    MAX_CLAUSES = 1024,

    CONVENTION_GENERIC = 0x10,
    CONVENTION_HAS_THIS = 0x20,
    ELEMENT_VOID = 0x01,

    OPCODE_RETURN = 0x2A,
    OPCODE_SWITCH = 0x45,
    OPCODE_PREFIX = 0xFE,
    PREFIXED = 0x100, /* added to the byte that follows the prefix */
    OPCODE_CONSTRAINED = PREFIXED + 0x16,
    MAX_STACK = 0xFFFF,
};

/* Where an instruction leads. */
enum {
    NEXT,
    BRANCH, /* or to the next */
    JUMP,
    LEAVE, /* a jump that empties the stack */
    OUT_OF_METHOD,
};

typedef struct opcode_range {
    uint16_t first;
    uint16_t last;
    uint8_t operand_bytes;
    int8_t stack_change; /* of a call, besides its arguments and result */
    uint8_t action;
    uint8_t flow;
} opcode_range;

static const opcode_range OPCODES[] = {
    {0x00, 0x01, 0, 0, TP_IL_TRIVIAL, NEXT},          /* nop, break */
    {0x02, 0x09, 0, 1, TP_IL_TRIVIAL, NEXT},          /* ldarg.N, ldloc.N */
    {0x0A, 0x0D, 0, -1, TP_IL_STORES_LOCAL, NEXT},    /* stloc.N */
    {0x0E, 0x0F, 1, 1, TP_IL_TRIVIAL, NEXT},          /* ldarg.s, ldarga.s */
    {0x10, 0x10, 1, -1, TP_IL_STORES_LOCAL, NEXT},    /* starg.s */
    {0x11, 0x12, 1, 1, TP_IL_TRIVIAL, NEXT},          /* ldloc.s, ldloca.s */
    {0x13, 0x13, 1, -1, TP_IL_STORES_LOCAL, NEXT},    /* stloc.s */
    {0x14, 0x1E, 0, 1, TP_IL_TRIVIAL, NEXT},          /* ldnull, ldc.i4.N */
    {0x1F, 0x1F, 1, 1, TP_IL_TRIVIAL, NEXT},          /* ldc.i4.s */
    {0x20, 0x20, 4, 1, TP_IL_TRIVIAL, NEXT},          /* ldc.i4 */
    {0x21, 0x21, 8, 1, TP_IL_TRIVIAL, NEXT},          /* ldc.i8 */
    {0x22, 0x22, 4, 1, TP_IL_TRIVIAL, NEXT},          /* ldc.r4 */
    {0x23, 0x23, 8, 1, TP_IL_TRIVIAL, NEXT},          /* ldc.r8 */
    {0x25, 0x25, 0, 1, TP_IL_TRIVIAL, NEXT},          /* dup */
    {0x26, 0x26, 0, -1, TP_IL_TRIVIAL, NEXT},         /* pop */
    {0x27, 0x27, 4, 0, TP_IL_CALLS, OUT_OF_METHOD},   /* jmp */
    {0x28, 0x28, 4, 0, TP_IL_CALLS, NEXT},            /* call */
    {0x29, 0x29, 4, -1, TP_IL_CALLS_POINTER, NEXT},   /* calli */
    {0x2A, 0x2A, 0, 0, TP_IL_TRIVIAL, OUT_OF_METHOD}, /* ret */
    {0x2B, 0x2B, 1, 0, TP_IL_TRIVIAL, JUMP},          /* br.s */
    {0x2C, 0x2D, 1, -1, TP_IL_TRIVIAL, BRANCH},       /* brfalse.s, brtrue.s */
    {0x2E, 0x37, 1, -2, TP_IL_TRIVIAL, BRANCH},       /* beq.s and so on */
    {0x38, 0x38, 4, 0, TP_IL_TRIVIAL, JUMP},          /* br */
    {0x39, 0x3A, 4, -1, TP_IL_TRIVIAL, BRANCH},       /* brfalse, brtrue */
    {0x3B, 0x44, 4, -2, TP_IL_TRIVIAL, BRANCH},       /* beq and so on */
    {0x45, 0x45, 4, -1, TP_IL_TRIVIAL, NEXT},         /* switch */
    {0x46, 0x50, 0, 0, TP_IL_COMPUTES, NEXT},         /* ldind */
    {0x51, 0x57, 0, -2, TP_IL_COMPUTES, NEXT},        /* stind */
    {0x58, 0x64, 0, -1, TP_IL_COMPUTES, NEXT},        /* add and so on */
    {0x65, 0x66, 0, 0, TP_IL_COMPUTES, NEXT},         /* neg, not */
    {0x67, 0x6E, 0, 0, TP_IL_TRIVIAL, NEXT},          /* conv */
    {0x6F, 0x6F, 4, 0, TP_IL_CALLS_VIRTUAL, NEXT},    /* callvirt */
    {0x70, 0x70, 4, -2, TP_IL_COMPUTES, NEXT},        /* cpobj */
    {0x71, 0x71, 4, 0, TP_IL_COMPUTES, NEXT},         /* ldobj */
    {0x72, 0x72, 4, 1, TP_IL_TRIVIAL, NEXT},          /* ldstr */
    {0x73, 0x73, 4, 2, TP_IL_NEW_OBJECT, NEXT},       /* newobj, which takes no `this` */
    {0x74, 0x75, 4, 0, TP_IL_COMPUTES, NEXT},         /* castclass, isinst */
    {0x76, 0x76, 0, 0, TP_IL_TRIVIAL, NEXT},          /* conv.r.un */
    {0x79, 0x79, 4, 0, TP_IL_COMPUTES, NEXT},         /* unbox */
    {0x7A, 0x7A, 0, 0, TP_IL_THROWS, OUT_OF_METHOD},  /* throw */
    {0x7B, 0x7C, 4, 0, TP_IL_COMPUTES, NEXT},         /* ldfld, ldflda */
    {0x7D, 0x7D, 4, -2, TP_IL_COMPUTES, NEXT},        /* stfld */
    {0x7E, 0x7F, 4, 1, TP_IL_COMPUTES, NEXT},         /* ldsfld, ldsflda */
    {0x80, 0x80, 4, -1, TP_IL_COMPUTES, NEXT},        /* stsfld */
    {0x81, 0x81, 4, -2, TP_IL_COMPUTES, NEXT},        /* stobj */
    {0x82, 0x8B, 0, 0, TP_IL_COMPUTES, NEXT},         /* conv.ovf.un */
    {0x8C, 0x8C, 4, 0, TP_IL_BOXES, NEXT},            /* box */
    {0x8D, 0x8D, 4, 0, TP_IL_NEW_ARRAY, NEXT},        /* newarr */
    {0x8E, 0x8E, 0, 0, TP_IL_TRIVIAL, NEXT},          /* ldlen */
    {0x8F, 0x8F, 4, -1, TP_IL_COMPUTES, NEXT},        /* ldelema */
    {0x90, 0x9A, 0, -1, TP_IL_COMPUTES, NEXT},        /* ldelem.T */
    {0x9B, 0xA2, 0, -3, TP_IL_COMPUTES, NEXT},        /* stelem.T */
    {0xA3, 0xA3, 4, -1, TP_IL_COMPUTES, NEXT},        /* ldelem */
    {0xA4, 0xA4, 4, -3, TP_IL_COMPUTES, NEXT},        /* stelem */
    {0xA5, 0xA5, 4, 0, TP_IL_COMPUTES, NEXT},         /* unbox.any */
    {0xB3, 0xBA, 0, 0, TP_IL_COMPUTES, NEXT},         /* conv.ovf */
    {0xC2, 0xC2, 4, 0, TP_IL_COMPUTES, NEXT},         /* refanyval */
    {0xC3, 0xC3, 0, 0, TP_IL_COMPUTES, NEXT},         /* ckfinite */
    {0xC6, 0xC6, 4, 0, TP_IL_COMPUTES, NEXT},         /* mkrefany */
    {0xD0, 0xD0, 4, 1, TP_IL_TRIVIAL, NEXT},          /* ldtoken */
    {0xD1, 0xD5, 0, 0, TP_IL_TRIVIAL, NEXT},          /* conv */
    {0xD6, 0xDB, 0, -1, TP_IL_COMPUTES, NEXT},        /* add.ovf and so on */
    {0xDC, 0xDC, 0, 0, TP_IL_TRIVIAL, OUT_OF_METHOD}, /* endfinally */
    {0xDD, 0xDD, 4, 0, TP_IL_TRIVIAL, LEAVE},         /* leave */
    {0xDE, 0xDE, 1, 0, TP_IL_TRIVIAL, LEAVE},         /* leave.s */
    {0xDF, 0xDF, 0, -2, TP_IL_COMPUTES, NEXT},        /* stind.i */
    {0xE0, 0xE0, 0, 0, TP_IL_TRIVIAL, NEXT},          /* conv.u */

    {0x100, 0x100, 0, 1, TP_IL_TRIVIAL, NEXT},          /* arglist */
    {0x101, 0x105, 0, -1, TP_IL_COMPUTES, NEXT},        /* ceq and so on */
    {0x106, 0x106, 4, 1, TP_IL_TAKES_ADDRESS, NEXT},    /* ldftn */
    {0x107, 0x107, 4, 0, TP_IL_TAKES_ADDRESS, NEXT},    /* ldvirtftn */
    {0x109, 0x10A, 2, 1, TP_IL_TRIVIAL, NEXT},          /* ldarg, ldarga */
    {0x10B, 0x10B, 2, -1, TP_IL_STORES_LOCAL, NEXT},    /* starg */
    {0x10C, 0x10D, 2, 1, TP_IL_TRIVIAL, NEXT},          /* ldloc, ldloca */
    {0x10E, 0x10E, 2, -1, TP_IL_STORES_LOCAL, NEXT},    /* stloc */
    {0x10F, 0x10F, 0, 0, TP_IL_COMPUTES, NEXT},         /* localloc */
    {0x111, 0x111, 0, 0, TP_IL_TRIVIAL, OUT_OF_METHOD}, /* endfilter */
    {0x112, 0x112, 1, 0, TP_IL_TRIVIAL, NEXT},          /* unaligned. */
    {0x113, 0x114, 0, 0, TP_IL_TRIVIAL, NEXT},          /* volatile., tail. */
    {0x115, 0x115, 4, -1, TP_IL_STORES_LOCAL, NEXT},    /* initobj */
    {0x116, 0x116, 4, 0, TP_IL_TRIVIAL, NEXT},          /* constrained. */
    {0x117, 0x118, 0, -3, TP_IL_COMPUTES, NEXT},        /* cpblk, initblk */
    {0x119, 0x119, 1, 0, TP_IL_TRIVIAL, NEXT},          /* no. */
    {0x11A, 0x11A, 0, 0, TP_IL_THROWS, OUT_OF_METHOD},  /* rethrow */
    {0x11C, 0x11C, 4, 1, TP_IL_TRIVIAL, NEXT},          /* sizeof */
    {0x11D, 0x11E, 0, 0, TP_IL_TRIVIAL, NEXT},          /* refanytype, readonly. */
};

static int compare_opcode(const void *opcode, const void *entry)
{
    const opcode_range *range = entry;
    return *(const unsigned *)opcode < range->first ? -1 : *(const unsigned *)opcode > range->last;
}

static tp_cursor signature_of_call(const tp_metadata *metadata, uint32_t token)
{
    if (tp_token_table(token) == TP_MD_METHOD_SPEC)
        token = tp_metadata_cell(metadata, token, TP_MD_METHOD_SPEC_METHOD);
    return tp_metadata_blob(metadata, token,
                            tp_token_table(token) == TP_MD_METHOD_DEF ? TP_MD_METHOD_DEF_SIGNATURE
                            : tp_token_table(token) == TP_MD_MEMBER_REF
                                ? TP_MD_MEMBER_REF_SIGNATURE
                                : TP_MD_STAND_ALONE_SIG_SIGNATURE);
}

static int64_t stack_change_of_call(const tp_metadata *metadata, uint32_t token)
{
    tp_cursor signature = signature_of_call(metadata, token);
    uint8_t convention = tp_cursor_u8(&signature);
    if (convention & CONVENTION_GENERIC)
        (void)tp_blob_unsigned(&signature);
    int64_t arguments = tp_blob_unsigned(&signature) + ((convention & CONVENTION_HAS_THIS) != 0);
    uint8_t result;
    while ((result = tp_cursor_u8(&signature)) == TP_ELEMENT_REQUIRED_MODIFIER ||
           result == TP_ELEMENT_OPTIONAL_MODIFIER)
        (void)tp_signature_type_token(&signature);
    return (result != ELEMENT_VOID) - arguments;
}

/* The standard promises that one pass in order finds the depth of the stack everywhere. */
typedef struct il_decoder {
    tp_il_method *il;
    const tp_metadata *metadata;
    tp_cursor code;
    int64_t depth;
    tp_map depths;    /* by the target of a forward branch, where it is not 0 */
    size_t run_start; /* the instruction that last had an empty stack */
    bool run_has_branched;
    bool is_constrained;
} il_decoder;

static uint32_t position_of(const il_decoder *self)
{
    return self->il->code_bytes - (uint32_t)tp_cursor_left(&self->code);
}

static int32_t read_operand(tp_cursor *code, unsigned bytes)
{
    tp_cursor operand = tp_cursor_split(code, bytes);
    return bytes == 1 ? (int8_t)tp_cursor_u8(&operand) : tp_cursor_i32(&operand);
}

static void follow_branch(il_decoder *self, int32_t distance)
{
    uint32_t next = position_of(self);
    uint32_t target = next + (uint32_t)distance;
    if (target < next)
        TP_PUSH(self->il->loops, (tp_il_span){target, next});
    else if (self->depth > 0)
        *tp_map_at(&self->depths, target) = (uint64_t)self->depth;
    if (self->depth > 0 && !self->run_has_branched)
        for (size_t i = self->run_start; i < self->il->instructions.count; i++)
            self->il->instructions.items[i].is_pending = true;
    self->run_has_branched = true;
}

static void follow_flow(il_decoder *self, const opcode_range *kind, int32_t operand)
{
    if (kind->flow == LEAVE)
        self->depth = 0;
    if (kind->flow != NEXT && kind->flow != OUT_OF_METHOD)
        follow_branch(self, operand);
    if (kind->flow != NEXT && kind->flow != BRANCH)
        self->depth = (int64_t)tp_map_get(&self->depths, position_of(self));
}

static void decode_instruction(il_decoder *self)
{
    tp_il_instruction found = {.offset = position_of(self), .starts_run = self->depth == 0};
    unsigned opcode = tp_cursor_u8(&self->code);
    if (opcode == OPCODE_PREFIX)
        opcode = PREFIXED + tp_cursor_u8(&self->code);
    const opcode_range *kind =
        bsearch(&opcode, OPCODES, TP_COUNT_OF(OPCODES), sizeof *OPCODES, compare_opcode);
    if (!kind) {
        tp_cursor_fail(&self->code);
        return;
    }
    int32_t operand = read_operand(&self->code, kind->operand_bytes);
    if (opcode == OPCODE_SWITCH)
        tp_cursor_skip(&self->code, (uint64_t)(uint32_t)operand * sizeof(int32_t));
    if (found.starts_run) {
        self->run_start = self->il->instructions.count;
        self->run_has_branched = false;
    }

    /* A static method of an interface is called so. */
    found.action = self->is_constrained && kind->action == TP_IL_CALLS ? TP_IL_CALLS_VIRTUAL
                                                                       : (tp_il_action)kind->action;
    found.token = found.action >= TP_IL_TAKES_ADDRESS ? (uint32_t)operand : 0;
    found.ends_flow = kind->flow != NEXT && kind->flow != BRANCH;
    TP_PUSH(self->il->instructions, found);
    self->il->returns |= opcode == OPCODE_RETURN;
    self->is_constrained = opcode == OPCODE_CONSTRAINED;

    self->depth += kind->stack_change;
    if (found.action >= TP_IL_CALLS && found.action <= TP_IL_NEW_OBJECT)
        self->depth += stack_change_of_call(self->metadata, found.token);
    /* A catch block starts by taking an exception that nothing here has pushed. */
    self->depth = TP_MIN(TP_MAX(self->depth, 0), MAX_STACK);
    follow_flow(self, kind, operand);
}

static void mark_catch(tp_il_method *il, tp_il_span handler)
{
    size_t first = tp_il_method_index(il, handler.start);
    for (size_t i = tp_il_method_index(il, handler.end);
         i-- > first && !il->instructions.items[first].is_in_catch;)
        il->instructions.items[i].is_in_catch = true;
}

static void read_handlers(tp_il_method *il, tp_cursor section)
{
    uint32_t header = tp_cursor_u32(&section);
    bool fat = header & SECTION_IS_FAT;
    uint32_t size = fat ? header >> SECTION_SIZE_SHIFT : (uint8_t)(header >> SECTION_SIZE_SHIFT);
    if (!(header & SECTION_IS_HANDLERS) || size < SECTION_HEADER_BYTES)
        return;
    unsigned count = 0;
    for (tp_cursor clauses = tp_cursor_split(&section, size - SECTION_HEADER_BYTES);
         tp_cursor_left(&clauses) > 0;) {
        uint32_t flags = fat ? tp_cursor_u32(&clauses) : tp_cursor_u16(&clauses);
        tp_il_span spans[2]; /* the try block and its handler */
        for (size_t i = 0; i < TP_COUNT_OF(spans); i++) {
            spans[i].start = fat ? tp_cursor_u32(&clauses) : tp_cursor_u16(&clauses);
            spans[i].end =
                spans[i].start + (fat ? tp_cursor_u32(&clauses) : tp_cursor_u8(&clauses));
        }
        tp_cursor_skip(&clauses, sizeof(uint32_t)); /* what it catches */
        if (clauses.failed || ++count > MAX_CLAUSES)
            return;
        if (flags == CLAUSE_IS_FINALLY)
            TP_PUSH(il->finallys, (tp_il_finally){spans[0].start, spans[1]});
        else
            mark_catch(il, spans[1]);
    }
}

/* Leaves `body` at the sections that follow the code, or empty if there are none. */
static tp_cursor split_code(tp_cursor *body)
{
    tp_cursor start = *body;
    uint8_t first = tp_cursor_u8(body);
    if ((first & TP_IL_FORMAT_MASK) == TP_IL_TINY) {
        tp_cursor code = tp_cursor_split(body, first >> TP_IL_TINY_SIZE_SHIFT);
        *body = tp_cursor_over(NULL, 0);
        return code;
    }
    tp_cursor field = tp_cursor_slice(start, TP_IL_FAT_SIZE_OFFSET, sizeof(uint32_t));
    uint32_t size = tp_cursor_u32(&field);
    tp_cursor_skip(body, TP_IL_FAT_HEADER_BYTES - 1);
    tp_cursor code = tp_cursor_split(body, size);
    tp_cursor_skip(body, (0U - size) % SECTION_ALIGNMENT);
    if (!(first & FAT_HAS_SECTIONS))
        *body = tp_cursor_over(NULL, 0);
    return code;
}

static tp_cursor body_of(const tp_assembly *assembly, uint32_t method)
{
    bool is_definition = tp_token_table(method) == TP_MD_METHOD_DEF;
    uint32_t rva = tp_metadata_cell(&assembly->metadata, method, TP_MD_METHOD_DEF_RVA);
    tp_cursor body = tp_assembly_at(assembly, rva);
    if (!is_definition || rva == 0)
        tp_cursor_fail(&body);
    return body;
}

tp_cursor tp_il_code(const tp_assembly *assembly, uint32_t method)
{
    tp_cursor body = body_of(assembly, method);
    return split_code(&body);
}

void tp_il_method_decode(tp_il_method *il, const tp_metadata *metadata, tp_cursor body)
{
    il_decoder self = {.il = il, .metadata = metadata, .code = split_code(&body)};
    il->instructions.count = il->loops.count = il->finallys.count = 0;
    il->returns = false;
    il->code_bytes = (uint32_t)tp_cursor_left(&self.code);
    while (tp_cursor_left(&self.code) > 0)
        decode_instruction(&self);
    tp_map_free(&self.depths);
    if (self.code.failed)
        il->instructions.count = il->loops.count = 0;
    else
        read_handlers(il, body);
}

void tp_il_method_read(tp_il_method *il, const tp_assembly *assembly, uint32_t method)
{
    tp_il_method_decode(il, &assembly->metadata, body_of(assembly, method));
}

void tp_il_method_free(tp_il_method *il)
{
    TP_VEC_FREE(il->instructions);
    TP_VEC_FREE(il->loops);
    TP_VEC_FREE(il->finallys);
}

size_t tp_il_method_index(const tp_il_method *il, uint32_t offset)
{
    size_t index = 0;
    for (size_t high = il->instructions.count; index < high;) {
        size_t middle = index + (high - index) / 2;
        if (il->instructions.items[middle].offset < offset)
            index = middle + 1;
        else
            high = middle;
    }
    return index;
}
