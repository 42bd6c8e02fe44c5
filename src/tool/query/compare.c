#include "tool/query/compare.h"

#include "tool/base/text.h"
#include "tool/model/reshape.h"

#include <math.h>

static const double SIGNIFICANT_DEVIATIONS = 3;
/* Few functions can be this large, so chance has few tries, and less proves a change in one. */
static const double LARGE_SHARE = 0.2;
static const double LARGE_SIGNIFICANT_DEVIATIONS = 2.6;
/* Beyond this share, what sampling no longer explains is left for the machine's changing speed. */
static const double MOST_BINOMIAL_SHARE = 1.0 / 3;
static const double AGREEING_DEVIATIONS = 2;
/* Start-up and compilation vary from run to run by about this much, whatever the sampling rate. */
static const double RUN_DEVIATION_NS = 15e6;
/* The kernel zeroes a page when it is first used. In a virtual machine that is up to twenty times
 * slower if the host must first find the memory. */
static const double PAGE_CLEARING_NOISE_NS = 120e6;
/* Summed under one caller, all of start-up can double on a busy machine. */
static const double LEAST_SPREAD_NOISE_NS = 90e6;
/* What a small .NET program takes to start and to compile its hot code, on a busy machine. */
static const double START_UP_NS = 600e6;
static const double SMALLEST_GATED_SHARE = 0.01;
/* Only functions with this much on both sides have a say in the scale. */
static const double SMALLEST_VOTING_SHARE = 0.002;
/* At a high rate, the many small functions of start-up would else outvote the work. */
static const double LEAST_VOTING_NS = 30e6;
enum {
    FEWEST_VOTING_SAMPLES = 30,
    MOST_SPREAD_CHANGES = 16
};

typedef struct amounts {
    double weight[TP_SIDES];
    double count[TP_SIDES];
} amounts;

typedef struct comparer {
    tp_comparison result;
    amounts whole;
    double scale_variance; /* relative */
    double start_up_ns;    /* that both runs may hold, whatever work they did; or 0 */
    bool by_timer;
    amounts *self;   /* by function */
    bool *explained; /* by stack: a significant change already accounts for its samples */
} comparer;

static void add_sample(amounts *sum, const tp_sample *sample)
{
    sum->weight[sample->thread] += sample->weight;
    sum->count[sample->thread] += (double)sample->count;
}

static void add_amounts(amounts *sum, const amounts *more)
{
    for (int side = 0; side < TP_SIDES; side++) {
        sum->weight[side] += more->weight[side];
        sum->count[side] += more->count[side];
    }
}

static void merge_side(comparer *self, const tp_profile *profile, uint32_t side)
{
    tp_profile *merged = self->result.merged;
    uint32_t *stacks = tp_profile_copy_paths(merged, profile);
    TP_PUSH(merged->threads, (tp_thread){.id = side, .name = ""});
    TP_EACH (sample, profile->samples) {
        tp_sample copy = {.stack = stacks[sample->stack],
                          .thread = side,
                          .count = sample->count,
                          .weight = sample->weight};
        TP_PUSH(merged->samples, copy);
        add_sample(&self->whole, &copy);
    }
    free(stacks);
}

static double ratio_of(const amounts *sum)
{
    return sum->weight[TP_BEFORE] / sum->weight[TP_AFTER];
}

static double relative_variance(const amounts *sum)
{
    return 1 / sum->count[TP_BEFORE] + 1 / sum->count[TP_AFTER];
}

static double deviations_from(const amounts *sum, double scale)
{
    return fabs(log(ratio_of(sum) / scale)) / sqrt(relative_variance(sum));
}

static bool is_time(const comparer *self)
{
    return self->result.merged->unit == TP_UNIT_NANOSECONDS;
}

static bool has_vote(const comparer *self, const amounts *sum)
{
    for (int side = 0; side < TP_SIDES; side++)
        if (sum->count[side] < FEWEST_VOTING_SAMPLES ||
            (is_time(self) && sum->weight[side] < LEAST_VOTING_NS) ||
            sum->weight[side] < SMALLEST_VOTING_SHARE * self->whole.weight[side])
            return false;
    return true;
}

/* Adds up the functions that `scale` would leave unchanged, and returns how many they are. */
static size_t pool_agreeing(const comparer *self, double scale, amounts *pool)
{
    size_t votes = 0;
    *pool = (amounts){0};
    for (size_t i = 0; i < self->result.merged->functions.count; i++) {
        if (has_vote(self, &self->self[i]) &&
            deviations_from(&self->self[i], scale) <= AGREEING_DEVIATIONS) {
            add_amounts(pool, &self->self[i]);
            votes++;
        }
    }
    return votes;
}

static bool is_mostly_unchanged(const comparer *self)
{
    amounts pool;
    return pool_agreeing(self, 1, &pool) >= 2 &&
           2 * pool.weight[TP_BEFORE] >= self->whole.weight[TP_BEFORE] &&
           2 * pool.weight[TP_AFTER] >= self->whole.weight[TP_AFTER];
}

/* Takes the scale under which the fewest functions changed. One function alone cannot show that the
 * whole recording differs, and in a tie the weights stand as recorded. */
static void choose_common_scale(comparer *self)
{
    amounts best;
    size_t most_votes = pool_agreeing(self, 1, &best);
    for (size_t i = 0; i < self->result.merged->functions.count; i++) {
        if (!has_vote(self, &self->self[i]))
            continue;
        amounts pool;
        size_t votes = pool_agreeing(self, ratio_of(&self->self[i]), &pool);
        if (votes > most_votes) {
            most_votes = votes;
            best = pool;
        }
    }
    if (most_votes >= 2 && deviations_from(&best, 1) > SIGNIFICANT_DEVIATIONS) {
        self->result.scale = ratio_of(&best);
        self->scale_variance = relative_variance(&best);
    }
}

static double weight_per_sample(const comparer *self, const amounts *sum, int side)
{
    const amounts *known = sum->count[side] > 0 ? sum : &self->whole;
    return known->weight[side] / known->count[side];
}

static double growth_of(const comparer *self, const amounts *sum)
{
    return sum->weight[TP_AFTER] * self->result.scale - sum->weight[TP_BEFORE];
}

/* Of the growth, if nothing changed. */
static double sampling_variance(const comparer *self, const amounts *sum)
{
    double scale = self->result.scale;
    double mean = (sum->weight[TP_BEFORE] + sum->weight[TP_AFTER] * scale) / 2;
    return mean * weight_per_sample(self, sum, TP_BEFORE) +
           mean * weight_per_sample(self, sum, TP_AFTER) * scale;
}

/* Start-up costs the same however long the run, so scaling makes a change out of it. */
static double run_variance(const comparer *self, const amounts *sum)
{
    if (!is_time(self))
        return 0;
    double scale = self->result.scale;
    double fixed_ns = fmin(fmin(sum->weight[TP_BEFORE], sum->weight[TP_AFTER]), RUN_DEVIATION_NS);
    return RUN_DEVIATION_NS * RUN_DEVIATION_NS * (1 + scale * scale) / 2 +
           fixed_ns * fixed_ns * (scale - 1) * (scale - 1);
}

/* Scaling takes everything for work. That makes start-up seem to change one way, and so the work
 * the other. Returns how much of `growth` that could be, as it is unknown which a function is. */
static double start_up_allowance(const comparer *self, const amounts *sum, double growth)
{
    double excess = self->result.scale - 1;
    int busier = excess < 0 ? TP_AFTER : TP_BEFORE;
    double displaced_ns = self->start_up_ns * sum->weight[busier] / self->whole.weight[busier];
    double own_ns = fmin(fmin(sum->weight[TP_BEFORE], sum->weight[TP_AFTER]), self->start_up_ns);
    return fabs(excess) * (growth * excess > 0 ? fmax(own_ns - displaced_ns, 0) : displaced_ns);
}

/* Events are a Poisson count. A timer's samples are binomial, since their total is no matter of
 * chance; a `share` of 0 makes no allowance for that, nor for a function's size. */
static tp_change judge(const comparer *self, uint32_t function, const amounts *sum, double share)
{
    double scale = self->result.scale;
    tp_change change = {.function = function,
                        .before = sum->weight[TP_BEFORE],
                        .after = sum->weight[TP_AFTER] * scale};
    double mean = (change.before + change.after) / 2;
    double variance = sampling_variance(self, sum) * (1 - fmin(share, MOST_BINOMIAL_SHARE)) +
                      mean * mean * self->scale_variance + run_variance(self, sum);
    change.noise = sqrt(variance) *
                   (share >= LARGE_SHARE ? LARGE_SIGNIFICANT_DEVIATIONS : SIGNIFICANT_DEVIATIONS);
    change.noise += start_up_allowance(self, sum, change.after - change.before);
    change.significant = fabs(change.after - change.before) > change.noise;
    return change;
}

static void raise_noise(const comparer *self, tp_change *change, double least_ns)
{
    if (is_time(self))
        change->noise = fmax(change->noise, least_ns * fmax(1, self->result.scale));
    change->significant = fabs(change->after - change->before) > change->noise;
}

static tp_change own_change(const comparer *self, uint32_t function)
{
    const amounts *sum = &self->self[function];
    double share = (sum->count[TP_BEFORE] + sum->count[TP_AFTER]) /
                   (self->whole.count[TP_BEFORE] + self->whole.count[TP_AFTER]);
    tp_change change = judge(self, function, sum, self->by_timer ? share : 0);
    const tp_function *about = &self->result.merged->functions.items[function];
    if (about->kind == TP_FUNCTION_KERNEL && tp_text_starts_with(about->name, "clear_page"))
        raise_noise(self, &change, PAGE_CLEARING_NOISE_NS);
    return change;
}

static tp_change spread_change(const comparer *self, uint32_t function, const amounts *sum)
{
    tp_change change = judge(self, function, sum, 0);
    raise_noise(self, &change, LEAST_SPREAD_NOISE_NS);
    return change;
}

/* By stack, whether `function` is on it. The caller frees the result. */
static bool *stacks_with(const tp_profile *profile, uint32_t function)
{
    bool *has = tp_alloc(profile->stacks.count, sizeof *has);
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
        has[stack] = has[profile->stacks.items[stack].parent] ||
                     tp_profile_frame(profile, stack)->function == function;
    return has;
}

/* The samples at or below `caller` that no change accounts for yet, and the rest, by their leaf. */
typedef struct leaf_amounts {
    amounts below;
    amounts elsewhere;
} leaf_amounts;

static leaf_amounts *split_leaves(const comparer *self, const amounts *by_stack, uint32_t caller)
{
    const tp_profile *merged = self->result.merged;
    leaf_amounts *leaves = tp_alloc(merged->functions.count, sizeof *leaves);
    bool *is_below = stacks_with(merged, caller);
    for (uint32_t stack = 1; stack < merged->stacks.count; stack++) {
        leaf_amounts *leaf = &leaves[tp_profile_frame(merged, stack)->function];
        add_amounts(is_below[stack] && !self->explained[stack] ? &leaf->below : &leaf->elsewhere,
                    &by_stack[stack]);
    }
    free(is_below);
    return leaves;
}

/* Whether the same callees make up for the change under other callers. Who runs the rest of an
 * async method, for one, is a matter of timing. */
static bool has_only_moved(const comparer *self, const amounts *by_stack, const tp_change *change)
{
    leaf_amounts *leaves = split_leaves(self, by_stack, change->function);
    double growth_elsewhere = 0;
    double variance = 0;
    for (size_t i = 0; i < self->result.merged->functions.count; i++) {
        /* A callee can make up for no more than its own part, however busy it is elsewhere. */
        double most = fabs(growth_of(self, &leaves[i].below));
        growth_elsewhere += fmax(-most, fmin(growth_of(self, &leaves[i].elsewhere), most));
        variance += fmin(sampling_variance(self, &leaves[i].elsewhere), most * most);
    }
    free(leaves);
    double growth = change->after - change->before;
    double moved = growth > 0 ? -growth_elsewhere : growth_elsewhere;
    return moved > AGREEING_DEVIATIONS * sqrt(variance) && fabs(growth) - moved <= change->noise;
}

typedef struct unexplained {
    amounts total;
    uint32_t last_stack; /* so that recursion counts once */
    bool was_tried;
    bool has_only_moved;
} unexplained;

/* By function, the samples at or below it that no change accounts for yet. */
static unexplained *sum_unexplained(const comparer *self, const amounts *by_stack)
{
    const tp_profile *merged = self->result.merged;
    unexplained *sums = tp_alloc(merged->functions.count, sizeof *sums);
    for (uint32_t leaf = 1; leaf < merged->stacks.count; leaf++) {
        if (self->explained[leaf] || by_stack[leaf].count[0] + by_stack[leaf].count[1] == 0)
            continue;
        for (uint32_t at = leaf; at != TP_ROOT_STACK; at = merged->stacks.items[at].parent) {
            unexplained *sum = &sums[tp_profile_frame(merged, at)->function];
            if (sum->last_stack != leaf)
                add_amounts(&sum->total, &by_stack[leaf]);
            sum->last_stack = leaf;
        }
    }
    return sums;
}

/* Finds the function under which a change stands out most. Its callers have the same change in
 * more noise; if they have nothing else, the callee wins by coming later among the stacks. */
static bool find_spread_change(const comparer *self, const amounts *by_stack, tp_change *best)
{
    const tp_profile *merged = self->result.merged;
    unexplained *sums = sum_unexplained(self, by_stack);
    double clearest = 0;
    for (uint32_t stack = 1; stack < merged->stacks.count; stack++) {
        uint32_t function = tp_profile_frame(merged, stack)->function;
        unexplained *sum = &sums[function];
        tp_change change = spread_change(self, function, &sum->total);
        if (!change.significant || self->result.changes.items[function].significant)
            continue;
        double clarity = fabs(change.after - change.before) / change.noise;
        if (clarity < clearest)
            continue;
        if (!sum->was_tried)
            sum->has_only_moved = has_only_moved(self, by_stack, &change);
        sum->was_tried = true;
        if (!sum->has_only_moved) {
            clearest = clarity;
            *best = change;
        }
    }
    free(sums);
    return clearest > 0;
}

/* A method can get slower through many callees, of which none changes enough to show. */
static void add_spread_changes(comparer *self)
{
    const tp_profile *merged = self->result.merged;
    tp_change *changes = self->result.changes.items;
    amounts *by_stack = tp_alloc(merged->stacks.count, sizeof *by_stack);
    self->explained = tp_alloc(merged->stacks.count, sizeof *self->explained);
    TP_EACH (sample, merged->samples) {
        add_sample(&by_stack[sample->stack], sample);
        self->explained[sample->stack] =
            changes[tp_profile_frame(merged, sample->stack)->function].significant;
    }
    tp_change found = {0};
    for (int i = 0; i < MOST_SPREAD_CHANGES && find_spread_change(self, by_stack, &found); i++) {
        found.with_callees = true;
        changes[found.function] = found;
        bool *is_below = stacks_with(merged, found.function);
        for (uint32_t stack = 1; stack < merged->stacks.count; stack++)
            self->explained[stack] |= is_below[stack];
        free(is_below);
    }
    free(self->explained);
    free(by_stack);
}

static int rank_of(const tp_change *change)
{
    if (change->significant)
        return change->after > change->before ? 0 : 1;
    return change->before + change->after > 0 ? 2 : 3;
}

static int by_importance(const void *left, const void *right)
{
    const tp_change *a = left;
    const tp_change *b = right;
    if (rank_of(a) != rank_of(b))
        return TP_COMPARE(rank_of(a), rank_of(b));
    int order = TP_COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
    return order ? order : TP_COMPARE(a->function, b->function);
}

static void list_changes(comparer *self)
{
    tp_comparison *result = &self->result;
    result->whole = judge(self, 0, &self->whole, 0);
    for (uint32_t i = 0; i < result->merged->functions.count; i++)
        TP_PUSH(result->changes, own_change(self, i));
    if (result->changes.count == 0)
        return;
    add_spread_changes(self);
    TP_SORT(result->changes, by_importance);
    while (result->changes.count > 0) {
        const tp_change *last = &result->changes.items[result->changes.count - 1];
        if (last->before + last->after > 0)
            break;
        result->changes.count--;
    }
}

tp_comparison tp_compare(const tp_profile *before, const tp_profile *after, tp_scaling scaling)
{
    tp_profile *merged = tp_profile_new(before->unit);
    comparer self = {.result = {.merged = merged, .scale = 1},
                     .by_timer = before->state_basis != TP_STATES_NONE};
    merge_side(&self, before, TP_BEFORE);
    merge_side(&self, after, TP_AFTER);
    self.self = tp_alloc(merged->functions.count, sizeof *self.self);
    TP_EACH (sample, merged->samples)
        add_sample(&self.self[tp_profile_frame(merged, sample->stack)->function], sample);

    self.result.is_mostly_unchanged = is_mostly_unchanged(&self);
    if (scaling == TP_SCALING_AUTO)
        choose_common_scale(&self);
    else if (scaling != TP_SCALING_NONE)
        self.result.scale = ratio_of(&self.whole);
    if (scaling == TP_SCALING_WORK && is_time(&self))
        self.start_up_ns = START_UP_NS;
    list_changes(&self);

    TP_EACH (sample, merged->samples)
        if (sample->thread == TP_AFTER)
            sample->weight *= self.result.scale;
    merged->count = before->count + after->count;
    merged->weight = self.result.whole.before + self.result.whole.after;
    free(self.self);
    return self.result;
}

void tp_comparison_free(tp_comparison *comparison)
{
    tp_profile_free(comparison->merged);
    TP_VEC_FREE(comparison->changes);
}

bool tp_change_exceeds(const tp_comparison *comparison, const tp_change *change, double limit)
{
    double growth = change->after - change->before;
    return change->significant && growth > limit * change->before &&
           growth >= fmin(limit, SMALLEST_GATED_SHARE) * comparison->whole.before;
}

const char *tp_comparison_unit(const tp_comparison *comparison)
{
    static const char *const NAMES[] = {
        [TP_UNIT_NANOSECONDS] = "ns", [TP_UNIT_BYTES] = "bytes", [TP_UNIT_COUNT] = "count"};
    return NAMES[comparison->merged->unit];
}
