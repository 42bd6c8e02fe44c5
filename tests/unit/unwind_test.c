#include "common/own_events.h"
#include "tool/record/sampler/unwind/inference.h"
#include "tool/record/sampler/unwind/managed_rules.h"

#include "unit.h"

enum {
    CODE = 0x10000,
    STACK = 0x7000000,
    MAX_DEPTH = 60,
    STACK_WORDS = 1024,
};

static size_t read_bytes(void *self, uint64_t address, void *out, size_t size)
{
    tp_cursor bytes = *(const tp_cursor *)self;
    tp_cursor_skip(&bytes, address);
    size = TP_MIN(size, tp_cursor_left(&bytes));
    tp_cursor_copy(&bytes, out, size);
    return size;
}

static void each_instruction_of_an_x64_method_has_its_rule(void **state)
{
    (void)state;
    static const uint8_t image[] = {
        0x55,                                                 /*  0 push rbp */
        0x41, 0x57,                                           /*  1 push r15 */
        0x48, 0x83, 0xEC, 0x28,                               /*  3 sub rsp, 40 */
        0x48, 0x8D, 0x6C, 0x24, 0x30,                         /*  7 lea rbp, [rsp + 48] */
        0xFF, 0xE0,                                           /* 12 jmp rax, for a switch */
        0x48, 0x83, 0xC4, 0x28,                               /* 14 add rsp, 40 */
        0x41, 0x5F,                                           /* 18 pop r15 */
        0x5D,                                                 /* 20 pop rbp */
        0x48, 0xFF, 0xE0,                                     /* 21 jmp rax, as a tail call */
        1,    7,    3,    0,    7,    0x42, 3, 0xF0, 1, 0x50, /* 24 its unwind codes */
    };
    static const struct {
        uint64_t address;
        int32_t cfa_offset;
        bool rbp_is_saved;
    } expected[] = {{0, 8, false},  {1, 16, true},  {3, 24, true},  {7, 64, true}, {12, 64, true},
                    {14, 64, true}, {18, 24, true}, {20, 16, true}, {21, 8, false}};
    tp_cursor bytes = tp_cursor_over(image, sizeof image);
    tp_function_row row = {0, 24, 24};
    tp_function_table table = {.code = {&bytes, read_bytes}, .rows = &row, .count = 1};
    for (size_t i = 0; i < TP_COUNT_OF(expected); i++) {
        tp_unwind_rule rule = tp_x64_managed_rule(&table, expected[i].address, true);
        assert_int_equal(rule.cfa_offset, expected[i].cfa_offset);
        assert_int_equal(rule.frame_pointer.offset, expected[i].rbp_is_saved ? -16 : 0);
    }
    assert_int_equal(tp_x64_managed_rule(&table, 30, true).kind, TP_RULE_STUB);
}

static void each_instruction_of_an_arm64_method_has_its_rule(void **state)
{
    (void)state;
    static const struct {
        uint32_t instruction;
        bool has_frame;
    } method[] = {
        {0xA9BE7BFD, false}, /* stp x29, x30, [sp, #-32]! */
        {0xF9000FF3, false}, /* str x19, [sp, #24] */
        {0x910003FD, false}, /* mov x29, sp */
        {0x8B020021, true},  /* add x1, x1, x2 */
        {0xD61F0020, true},  /* br x1, for a switch */
        {0xD63F0040, true},  /* blr x2 */
        {0xF9400FF3, true},  /* ldr x19, [sp, #24] */
        {0xA8C27BFD, true},  /* ldp x29, x30, [sp], #32 */
        {0xD65F03C0, false}, /* ret */
        {0x5800004B, false}, /* ldr x11, a literal: a stub */
        {0xD61F0160, false}, /* br x11 */
    };
    uint32_t code[TP_COUNT_OF(method)];
    for (size_t i = 0; i < TP_COUNT_OF(method); i++)
        code[i] = method[i].instruction;
    tp_cursor bytes = tp_cursor_over(code, sizeof code);
    for (size_t i = 0; i < TP_COUNT_OF(method); i++) {
        tp_unwind_rule rule =
            tp_arm64_managed_rule((tp_byte_source){&bytes, read_bytes}, i * sizeof *code, true);
        assert_int_equal(rule.return_address.kind,
                         method[i].has_frame ? TP_SAVED_AT_CFA : TP_SAVED_IN_REGISTER);
    }
}

/* A made-up thread. Function i has the address CODE + i, and calls function i - 1. */
typedef struct {
    uint32_t depth;
    tp_unwind_rule rules[MAX_DEPTH];
    uint64_t words[STACK_WORDS];
    uint64_t chain[MAX_DEPTH];
    tp_user_sample sample;
} made_thread;

static tp_unwind_rule made_rule(void *self, uint64_t address, bool is_leaf)
{
    const made_thread *thread = self;
    uint64_t index = address + !is_leaf - CODE;
    return index < thread->depth ? thread->rules[index] : (tp_unwind_rule){0};
}

/* On x86-64 a third of the functions have no frame. On arm64 all have one, at the bottom, and half
 * have rules that need the stack pointer, which the other half lose. */
static void make_thread(made_thread *thread, tp_machine machine, uint64_t *seed)
{
    *thread = (made_thread){.depth = 8 + (uint32_t)random_below(seed, MAX_DEPTH - 8),
                            .sample.machine = machine};
    thread->rules[thread->depth - 1].kind = TP_RULE_ROOT;
    size_t top = STACK_WORDS;
    uint64_t fp = 0;
    for (uint32_t i = thread->depth - 1; i-- > 0;) {
        size_t size = 2 + random_below(seed, 10);
        size_t record = machine.is_arm64 ? top - size : top - 2;
        int32_t offset = -(int32_t)(top - record) * TP_WORD_BYTES;
        tp_unwind_rule *rule = &thread->rules[i];
        *rule = (tp_unwind_rule){.kind = TP_RULE_STEP,
                                 .cfa_base = machine.sp,
                                 .cfa_offset = (int32_t)size * TP_WORD_BYTES,
                                 .return_address = {TP_SAVED_AT_CFA, 0, offset + TP_WORD_BYTES}};
        thread->words[record + 1] = CODE + i + 1;
        if (machine.is_arm64 || i + 2 == thread->depth || random_below(seed, 3)) {
            rule->flags = TP_RULE_HAS_FRAME;
            rule->frame_pointer = (tp_saved){TP_SAVED_AT_CFA, 0, offset};
            thread->words[record] = fp;
            fp = STACK + record * TP_WORD_BYTES;
            if (random_below(seed, 2))
                *rule = tp_frame_pointer_rule(machine);
        }
        top -= size;
    }
    tp_user_sample *sample = &thread->sample;
    sample->registers[machine.pc] = CODE;
    sample->registers[machine.sp] = STACK + top * TP_WORD_BYTES;
    sample->registers[machine.fp] = fp;
    sample->stack = tp_cursor_over(thread->words + top, (STACK_WORDS - top) * TP_WORD_BYTES);
    sample->chain = thread->chain;
    for (; fp; fp = thread->words[(fp - STACK) / TP_WORD_BYTES])
        thread->chain[sample->chain_depth++] = thread->words[(fp - STACK) / TP_WORD_BYTES + 1];
}

static void assert_whole(const made_thread *thread, const tp_walk *walk)
{
    assert_int_equal(walk->end, TP_WALK_ROOT);
    assert_int_equal(walk->depth, thread->depth);
    for (uint32_t i = 0; i < walk->depth; i++)
        assert_int_equal(walk->frames[i].address, CODE + i);
}

/* Wherever the copy ends, no caller is left out without a frame that says so. */
static void a_walk_is_right_or_says_what_it_lacks(void **state)
{
    (void)state;
    static made_thread thread;
    static tp_walk walk;
    uint64_t seed = 1;
    int gaps = 0;
    int inferences = 0;
    for (int round = 0; round < 2000; round++) {
        make_thread(&thread, round % 2 ? TP_MACHINE_ARM64 : TP_MACHINE_X64, &seed);
        tp_rule_source rules = {&thread, made_rule};
        tp_known_stack known = {0};
        tp_map entry_calls = {0};
        tp_walk_stack(&thread.sample, rules, &walk);
        assert_whole(&thread, &walk);
        tp_infer_callers(&walk, &known, &entry_calls);

        tp_cursor *stack = &thread.sample.stack;
        *stack = tp_cursor_slice(*stack, 0, random_below(&seed, tp_cursor_left(stack)));
        thread.sample.stack_is_cut = true;
        tp_walk_stack(&thread.sample, rules, &walk);
        assert_int_equal(walk.end, TP_WALK_ROOT);
        for (uint32_t i = 1; i < walk.depth; i++) {
            uint64_t callee = walk.frames[i - 1].address;
            uint64_t caller = walk.frames[i].address;
            assert_true(
                caller == callee + 1 || caller == TP_OWN_FRAME_MISSING ||
                (callee == TP_OWN_FRAME_MISSING && caller > walk.frames[i - 2].address + 1));
        }
        gaps += walk.has_gap;
        tp_infer_callers(&walk, &known, &entry_calls);
        inferences += walk.is_inferred;
        if (!walk.has_gap)
            assert_whole(&thread, &walk);
        TP_VEC_FREE(known);
        tp_map_free(&entry_calls);
    }
    assert_true(gaps > 500 && inferences > gaps / 2);
}

static void another_stack_at_the_same_place_proves_nothing(void **state)
{
    (void)state;
    static tp_walk walk;
    tp_known_stack known = {0};
    tp_map entry_calls = {0};
    for (uint32_t i = 0; i < 20; i++)
        TP_PUSH(known, (tp_walked_frame){CODE + i, STACK + i * 64});
    for (uint32_t changed = 5; changed < 10; changed++) {
        walk = (tp_walk){.end = TP_WALK_CUT, .depth = 10, .copied_depth = 8};
        memcpy(walk.frames, known.items, walk.depth * sizeof *known.items);
        walk.frames[changed].address += 100;
        tp_infer_callers(&walk, &known, &entry_calls);
        assert_int_equal(walk.end, TP_WALK_CUT);
    }
    TP_VEC_FREE(known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_of_an_x64_method_has_its_rule),
        cmocka_unit_test(each_instruction_of_an_arm64_method_has_its_rule),
        cmocka_unit_test(a_walk_is_right_or_says_what_it_lacks),
        cmocka_unit_test(another_stack_at_the_same_place_proves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
