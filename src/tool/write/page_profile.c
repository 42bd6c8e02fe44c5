#include "tool/write/page_profile.h"

#include "tool/model/reshape.h"
#include "tool/write/runs.h"

#include <math.h>

enum {
    MOST_BUCKETS = 2000,
    FEWEST_BUCKETS = 20,
    MOST_ROWS = 400000, /* of all profiles together; a row takes about six bytes of the page */
};

/* The samples of one thread and stack in one bucket. */
typedef struct row {
    uint32_t thread;
    uint32_t bucket;
    uint32_t stack;
    uint32_t group; /* of requests */
    uint64_t count;
    double weight;
} row;

typedef TP_VEC(row) rows;

static uint32_t bucket_of(const tp_page *page, const tp_sample *sample, int64_t bucket_ns)
{
    int64_t time_ns = sample->time_ns > page->start_ns ? sample->time_ns - page->start_ns : 0;
    return (uint32_t)((time_ns < page->duration_ns ? time_ns : page->duration_ns) / bucket_ns);
}

static uint32_t group_of(const tp_page *page, const tp_profile *profile, const tp_sample *sample)
{
    return page->requests ? tp_page_requests_group(page->requests, &profile->labels, sample->labels)
                          : 0;
}

/* Most requests have no rows of their own, though their labels differ. */
static uint64_t hash_labels(const tp_page *page, const tp_profile *profile, const tp_sample *sample)
{
    if (!page->requests)
        return sample->labels;
    uint64_t hash = group_of(page, profile, sample);
    for (const char *type = tp_labels_get(&profile->labels, sample->labels, TP_LABEL_TYPE);
         type && *type; type++)
        hash = tp_hash_mix(hash, (uint8_t)*type);
    return hash;
}

/* An estimate will do, so each row sets one bit, which is far faster than a set of them. The number
 * of rows follows from how many bits stay clear. */
static bool rows_fit(const tp_page *page, int64_t bucket_ns)
{
    enum {
        BITS = 1 << 21,
        WORD_BITS = 64
    };
    uint64_t *seen = tp_alloc(BITS / WORD_BITS, sizeof *seen);
    size_t most_set = (size_t)(-BITS * expm1(-(double)MOST_ROWS / BITS));
    size_t set = 0;
    TP_EACH (entry, page->profiles) {
        TP_EACH (sample, entry->profile->samples) {
            uint64_t hash = tp_hash_mix((uint64_t)(entry - page->profiles.items),
                                        hash_labels(page, entry->profile, sample));
            hash = tp_hash_mix(tp_hash_mix(hash, sample->stack), sample->thread);
            size_t bit = (size_t)(tp_hash_mix(hash, bucket_of(page, sample, bucket_ns)) % BITS);
            set += !(seen[bit / WORD_BITS] >> bit % WORD_BITS & 1);
            seen[bit / WORD_BITS] |= (uint64_t)1 << bit % WORD_BITS;
            if (set > most_set)
                break;
        }
    }
    free(seen);
    return set <= most_set;
}

int64_t tp_page_bucket_ns(const tp_page *page)
{
    static const int64_t factors[] = {1, 2, 5};
    for (int64_t power = page->time_slice_ns > 0 ? page->time_slice_ns : 1;; power *= 10) {
        for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
            int64_t bucket_ns = power * factors[i];
            int64_t buckets = page->duration_ns / bucket_ns;
            if (buckets <= FEWEST_BUCKETS || (buckets <= MOST_BUCKETS && rows_fit(page, bucket_ns)))
                return bucket_ns;
        }
    }
}

static int by_place(const void *left, const void *right)
{
    const row *a = left;
    const row *b = right;
    if (a->thread != b->thread)
        return TP_COMPARE(a->thread, b->thread);
    return a->bucket != b->bucket ? TP_COMPARE(a->bucket, b->bucket)
                                  : TP_COMPARE(a->stack, b->stack);
}

static rows sum_rows(const tp_page *page, const tp_profile *profile, int64_t bucket_ns)
{
    rows sums = {0};
    tp_intern_table places = {0};
    TP_EACH (sample, profile->samples) {
        uint32_t place[] = {sample->thread, bucket_of(page, sample, bucket_ns), sample->stack,
                            group_of(page, profile, sample)};
        uint32_t index = tp_intern(&places, place, sizeof place);
        TP_EXTEND(sums, (size_t)index + 1);
        row *sum = &sums.items[index];
        *sum = (row){place[0],
                     place[1],
                     place[2],
                     place[3],
                     sum->count + sample->count,
                     sum->weight + sample->weight};
    }
    tp_intern_free(&places);
    TP_SORT(sums, by_place);
    return sums;
}

static void write_functions(tp_json *json, const tp_profile *profile)
{
    tp_json_begin_object(json, "functions");
    TP_PAGE_COLUMN(json, "name", tp_json_string, function, profile->functions, function->name);
    TP_PAGE_COLUMN(json, "module", tp_json_string, function, profile->functions, function->module);
    TP_PAGE_COLUMN(json, "symbols", tp_json_string, function, profile->functions,
                   function->symbols);
    TP_PAGE_COLUMN(json, "managed", tp_json_uint, function, profile->functions,
                   function->kind == TP_FUNCTION_MANAGED);
    TP_PAGE_COLUMN(json, "mine", tp_json_uint, function, profile->functions, function->mine);
    TP_PAGE_COLUMN(json, "unnamed", tp_json_uint, function, profile->functions, function->unnamed);
    tp_json_end_object(json);
}

static void write_frames(tp_json *json, const tp_profile *profile)
{
    tp_intern_table files = {0};
    tp_json_begin_object(json, "frames");
    TP_PAGE_COLUMN(json, "function", tp_json_uint, frame, profile->frames, frame->function);
    TP_PAGE_COLUMN(json, "file", tp_json_uint, frame, profile->frames,
                   tp_intern_text(&files, frame->file));
    TP_PAGE_COLUMN(json, "line", tp_json_uint, frame, profile->frames, frame->line);
    TP_PAGE_COLUMN(json, "last_line", tp_json_uint, frame, profile->frames, frame->last_line);
    tp_json_end_object(json);
    TP_PAGE_COLUMN(json, "files", tp_json_string, file, files.entries, file->bytes);
    tp_intern_free(&files);
}

/* Writes only the stacks that samples use, and returns their new numbers. Free the array. */
static uint32_t *write_stacks(tp_json *json, const tp_profile *profile)
{
    const tp_stack_node *stacks = profile->stacks.items;
    uint32_t *numbers = tp_alloc(profile->stacks.count, sizeof *numbers);
    TP_EACH (sample, profile->samples)
        for (uint32_t at = sample->stack; at != TP_ROOT_STACK && !numbers[at];
             at = stacks[at].parent)
            numbers[at] = 1;

    TP_VEC(tp_stack_node) used = {0};
    TP_PUSH(used, (tp_stack_node){0});
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        if (!numbers[stack])
            continue;
        numbers[stack] = (uint32_t)used.count;
        TP_PUSH(used, (tp_stack_node){numbers[stacks[stack].parent], stacks[stack].frame});
    }
    tp_json_begin_object(json, "stacks");
    TP_PAGE_COLUMN(json, "parent", tp_json_uint, node, used, node->parent);
    TP_PAGE_COLUMN(json, "frame", tp_json_uint, node, used, node->frame);
    tp_json_end_object(json);
    TP_VEC_FREE(used);
    return numbers;
}

static void write_threads(tp_json *json, const tp_profile *profile)
{
    tp_json_begin_array(json, "threads");
    TP_EACH (thread, profile->threads) {
        char *title = tp_thread_title(thread);
        tp_json_string(json, NULL, title);
        free(title);
    }
    tp_json_end_array(json);
    TP_PAGE_COLUMN(json, "thread_pids", tp_json_uint, thread, profile->threads, thread->pid);
    TP_PAGE_COLUMN(json, "thread_processes", tp_json_uint, thread, profile->threads,
                   thread->process);
}

static void write_rows(tp_json *json, const rows *sums, const uint32_t *stack_numbers)
{
    tp_json_begin_object(json, "samples");
    TP_PAGE_COLUMN(json, "thread", tp_json_uint, sum, *sums, sum->thread);
    TP_PAGE_COLUMN(json, "bucket", tp_json_uint, sum, *sums, sum->bucket);
    TP_PAGE_COLUMN(json, "stack", tp_json_uint, sum, *sums, stack_numbers[sum->stack]);
    TP_PAGE_COLUMN(json, "group", tp_json_uint, sum, *sums, sum->group);
    TP_PAGE_COLUMN(json, "count", tp_json_uint, sum, *sums, sum->count);
    TP_PAGE_COLUMN(json, "weight", tp_json_int, sum, *sums, llround(sum->weight));
    tp_json_end_object(json);
}

void tp_page_profile_write(tp_json *json, const tp_page *page, tp_profile *profile,
                           int64_t bucket_ns)
{
    tp_json_uint(json, "first_label", tp_profile_append_labels(profile));
    write_functions(json, profile);
    write_frames(json, profile);
    write_threads(json, profile);
    uint32_t *stack_numbers = write_stacks(json, profile);
    rows sums = sum_rows(page, profile, bucket_ns);
    write_rows(json, &sums, stack_numbers);
    TP_VEC_FREE(sums);
    free(stack_numbers);
}
