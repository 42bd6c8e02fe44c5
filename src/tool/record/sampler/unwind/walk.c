#include "tool/record/sampler/unwind/walk.h"

#include "common/own_events.h"

enum {
    MAX_STUB_WORDS = 3,
    CACHE_LINE_BYTES = 64,
    MAX_MOVING_FRAME_BYTES = 4096,
    ARM64_ADDRESS_BITS = 48, /* those above may hold a signature */
};

typedef enum {
    STEP_DONE,
    STEP_BEYOND_COPY,
    STEP_FAILED,
} step_result;

typedef struct {
    const tp_user_sample *sample;
    tp_rule_source rules;
    tp_walk *walk;
    /* Past the leaf, only the registers that a rule names are kept up to date. The others are right
     * unless a callee has changed them, and then the step finds no code. */
    uint64_t registers[TP_REGISTER_COUNT];
    bool knows_sp;
    uint64_t position;   /* of the latest return address */
    tp_unwind_rule rule; /* of the current frame */
} walker;

static step_result read_stack(const tp_user_sample *sample, uint64_t address, uint64_t *value)
{
    uint64_t sp = sample->registers[sample->machine.sp];
    if (address < sp)
        return STEP_FAILED;
    tp_cursor word = tp_cursor_slice(sample->stack, address - sp, sizeof *value);
    *value = tp_cursor_u64(&word);
    return word.failed ? STEP_BEYOND_COPY : STEP_DONE;
}

static uint64_t plus(uint64_t address, int32_t offset)
{
    return address + (uint64_t)(int64_t)offset;
}

static uint64_t code_address(const walker *self, uint64_t word)
{
    return self->sample->machine.is_arm64 ? word & ((UINT64_C(1) << ARM64_ADDRESS_BITS) - 1) : word;
}

static tp_unwind_rule rule_of_caller(const walker *self, uint64_t return_address)
{
    return self->rules.find(self->rules.self, return_address - 1, false);
}

static bool push(walker *self, uint64_t address, uint64_t position)
{
    tp_walk *walk = self->walk;
    if (walk->depth == TP_WALK_MAX_FRAMES)
        return false;
    walk->frames[walk->depth++] = (tp_walked_frame){address, position};
    walk->has_gap |= address == TP_OWN_FRAME_MISSING;
    return true;
}

static step_result find_cfa(const walker *self, const tp_unwind_rule *rule, uint64_t *cfa)
{
    tp_machine machine = self->sample->machine;
    if (rule->cfa_base == machine.sp && !self->knows_sp) {
        /* The frame pointer points at where the caller's is saved. */
        *cfa = self->registers[machine.fp] - (uint64_t)(int64_t)rule->frame_pointer.offset;
        return rule->flags & TP_RULE_HAS_FRAME ? STEP_DONE : STEP_FAILED;
    }
    *cfa = plus(self->registers[rule->cfa_base], rule->cfa_offset) +
           self->registers[rule->cfa_index] * rule->cfa_scale;
    step_result result =
        rule->flags & TP_RULE_CFA_IS_LOADED ? read_stack(self->sample, *cfa, cfa) : STEP_DONE;
    *cfa = plus(*cfa, rule->cfa_addend);
    return result;
}

/* 0 if it is not in memory. */
static uint64_t position_of(const walker *self, tp_saved saved, uint64_t cfa)
{
    if (saved.kind == TP_SAVED_AT_REGISTER)
        return plus(self->registers[saved.base], saved.offset);
    return saved.kind == TP_SAVED_AT_CFA ? plus(cfa, saved.offset) : 0;
}

/* Moves to the caller, or changes nothing. */
static step_result step(walker *self, tp_unwind_rule rule)
{
    tp_machine machine = self->sample->machine;
    uint64_t cfa;
    step_result result = find_cfa(self, &rule, &cfa);
    if (result != STEP_DONE)
        return result;
    uint64_t position = position_of(self, rule.return_address, cfa);
    uint64_t address = self->registers[rule.return_address.base];
    if (position ? position <= self->position : self->walk->depth > 1)
        return STEP_FAILED;
    if (position && (result = read_stack(self->sample, position, &address)) != STEP_DONE)
        return result;

    /* An epilogue's rules may still point at a word that has been popped, and was not copied. */
    uint64_t fp =
        self->registers[rule.frame_pointer.kind == TP_SAVED_IN_REGISTER ? rule.frame_pointer.base
                                                                        : machine.fp];
    if (read_stack(self->sample, position_of(self, rule.frame_pointer, cfa), &fp) ==
        STEP_BEYOND_COPY)
        return STEP_BEYOND_COPY;

    bool was_interrupted = rule.flags & TP_RULE_SIGNAL_FRAME;
    address = code_address(self, address) + was_interrupted;
    tp_unwind_rule next = self->rules.find(self->rules.self, address - 1, was_interrupted);
    if (next.kind == TP_RULE_NOT_CODE)
        return STEP_FAILED;
    self->rule = next;
    uint64_t rbx;
    if (read_stack(self->sample, position_of(self, rule.rbx, cfa), &rbx) == STEP_DONE)
        self->registers[TP_X64_RBX] = rbx;
    self->registers[machine.pc] = address;
    self->registers[machine.sp] = cfa;
    self->registers[machine.fp] = fp;
    self->knows_sp = !(rule.flags & TP_RULE_LOSES_SP);
    self->position = position;
    return STEP_DONE;
}

/* Takes the first of the top `words` words that is a return address. */
static step_result step_out_of_stub(walker *self, int words)
{
    tp_machine machine = self->sample->machine;
    tp_unwind_rule rule = {.cfa_base = machine.sp};
    if (machine.is_arm64) {
        rule.return_address = (tp_saved){TP_SAVED_IN_REGISTER, TP_ARM64_LR, 0};
        return step(self, rule);
    }
    rule.return_address = (tp_saved){TP_SAVED_AT_CFA, 0, -TP_WORD_BYTES};
    step_result result = STEP_FAILED;
    for (; words > 0 && result == STEP_FAILED; words--) {
        rule.cfa_offset += TP_WORD_BYTES;
        result = step(self, rule);
    }
    return result;
}

/* The kernel copies nothing from below the stack pointer. */
static bool keeps_cfa_in_red_zone(const tp_unwind_rule *rule, tp_machine machine)
{
    return rule->flags & TP_RULE_CFA_IS_LOADED && rule->cfa_base == machine.sp &&
           rule->cfa_offset < 0;
}

/* OpenSSL's SHA-2 for AVX2 does so while its frame grows. The word that it copied there is still in
 * the frame, above the hashed data: the first that points up the stack at a return address. */
static step_result step_by_original_cfa(walker *self, tp_unwind_rule rule)
{
    uint64_t sp = self->registers[self->sample->machine.sp];
    for (rule.cfa_offset = 0; rule.cfa_offset < MAX_MOVING_FRAME_BYTES;
         rule.cfa_offset += TP_WORD_BYTES) {
        uint64_t cfa;
        if (find_cfa(self, &rule, &cfa) == STEP_DONE && cfa > plus(sp, rule.cfa_offset) &&
            cfa <= sp + MAX_MOVING_FRAME_BYTES && step(self, rule) == STEP_DONE)
            return STEP_DONE;
    }
    return STEP_FAILED;
}

static step_result step_by_guess(walker *self, bool is_leaf)
{
    tp_machine machine = self->sample->machine;
    /* Some linkers give the PLT no rules. */
    if (is_leaf && !machine.is_arm64 && step_out_of_stub(self, 1) == STEP_DONE)
        return STEP_DONE;
    self->walk->is_unchecked = true;
    return step(self, tp_frame_pointer_rule(machine));
}

static step_result step_out(walker *self, bool is_leaf)
{
    bool has_rule = self->rule.kind == TP_RULE_STEP;
    step_result result = has_rule ? step(self, self->rule) : STEP_FAILED;
    if (result == STEP_FAILED && keeps_cfa_in_red_zone(&self->rule, self->sample->machine))
        result = step_by_original_cfa(self, self->rule);
    if (result != STEP_FAILED)
        return result;
    if (!has_rule && is_leaf && self->rule.kind == TP_RULE_STUB)
        result = step_out_of_stub(self, MAX_STUB_WORDS);
    if (!has_rule)
        return result == STEP_FAILED ? step_by_guess(self, is_leaf) : result;
    /* Rules written by hand can be wrong. The frame pointer may still lead past the fault. */
    if (self->walk->has_gap ||
        step(self, tp_frame_pointer_rule(self->sample->machine)) != STEP_DONE)
        return STEP_FAILED;
    (void)push(self, TP_OWN_FRAME_MISSING, 0);
    return STEP_DONE;
}

/* Where the current frame pointer comes in the kernel's walk, which is repeated here. */
static bool find_in_chain(const walker *self, uint32_t *index)
{
    const tp_user_sample *sample = self->sample;
    uint64_t fp = sample->registers[sample->machine.fp];
    for (*index = 0; *index < sample->chain_depth; ++*index) {
        if (fp == self->registers[sample->machine.fp])
            return true;
        if (read_stack(sample, fp, &fp) != STEP_DONE)
            return false;
    }
    return false;
}

/* Whether the frame saved the caller's frame pointer to use the register for something else. */
static bool ends_chain(const tp_unwind_rule *rule)
{
    return rule->frame_pointer.kind != TP_SAVED_NOWHERE &&
           !(rule->flags & (TP_RULE_HAS_FRAME | TP_RULE_FUNCLET));
}

static tp_walk_end follow_chain(walker *self)
{
    const tp_user_sample *sample = self->sample;
    uint32_t next;
    if (!find_in_chain(self, &next))
        return TP_WALK_CUT;
    for (tp_unwind_rule rule = self->rule; rule.kind != TP_RULE_ROOT; next++) {
        /* The frame record of a replaced body holds an address in the body before it. */
        bool replaces = rule.flags & TP_RULE_REPLACES_FRAME;
        next += replaces;
        if (next >= sample->chain_depth || ends_chain(&rule))
            return TP_WALK_CUT;
        self->walk->is_unchecked |= rule.kind != TP_RULE_STEP;
        bool hides_caller = replaces || (rule.kind == TP_RULE_STEP &&
                                         !(rule.flags & (TP_RULE_HAS_FRAME | TP_RULE_FUNCLET)));
        uint64_t address = code_address(self, sample->chain[next]);
        rule = rule_of_caller(self, address);
        if (rule.kind == TP_RULE_NOT_CODE ||
            (hides_caller && !push(self, TP_OWN_FRAME_MISSING, 0)) || !push(self, address, 0))
            return TP_WALK_CUT;
    }
    return TP_WALK_ROOT;
}

/* Returns TP_WALK_CUT where the copy ends. */
static tp_walk_end follow_rules(walker *self)
{
    tp_machine machine = self->sample->machine;
    for (bool is_leaf = true; self->rule.kind != TP_RULE_ROOT;) {
        bool is_guess = self->rule.kind != TP_RULE_STEP;
        /* A thread begins with a null frame pointer, whether or not its code has unwind data. */
        if (self->rule.kind == TP_RULE_UNKNOWN && !is_leaf && self->registers[machine.fp] == 0)
            break;
        bool is_signal = self->rule.flags & TP_RULE_SIGNAL_FRAME;
        step_result result = step_out(self, is_leaf);
        if (result == STEP_FAILED)
            return TP_WALK_BROKEN;
        uint32_t index;
        if (result == STEP_BEYOND_COPY)
            return !is_guess || find_in_chain(self, &index) ? TP_WALK_CUT : TP_WALK_BROKEN;
        /* A finally block stands for its method. */
        if (!(self->rule.flags & TP_RULE_CALLS_FUNCLET) &&
            !push(self, self->registers[machine.pc], self->position))
            return TP_WALK_CUT;
        is_leaf = is_signal;
    }
    return TP_WALK_ROOT;
}

/* Each step waits for a word that the one before located, so the misses would come one by one. */
static void prefetch(tp_cursor stack)
{
    for (size_t at = 0; at < tp_cursor_left(&stack); at += CACHE_LINE_BYTES)
        __builtin_prefetch(stack.at + at);
}

void tp_walk_stack(const tp_user_sample *sample, tp_rule_source rules, tp_walk *walk)
{
    walker self = {.sample = sample, .rules = rules, .walk = walk, .knows_sp = true};
    prefetch(sample->stack);
    memcpy(self.registers, sample->registers, sizeof self.registers);
    uint64_t leaf = sample->registers[sample->machine.pc];
    self.rule = rules.find(rules.self, leaf, true);
    walk->has_gap = walk->is_unchecked = walk->is_inferred = false;
    walk->depth = 0;
    (void)push(&self, leaf, 0);
    walk->end = follow_rules(&self);
    walk->copied_depth = walk->depth;
    if (walk->end == TP_WALK_CUT)
        walk->end = follow_chain(&self);
    bool is_deep = sample->stack_is_cut || walk->depth > walk->copied_depth ||
                   walk->depth == TP_WALK_MAX_FRAMES;
    if (walk->end == TP_WALK_CUT && !is_deep)
        walk->end = TP_WALK_BROKEN;
}
