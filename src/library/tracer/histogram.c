#include "library/tracer/histogram.h"

#include "common/cursor.h"

/* The top bits of a positive double, exponent then fraction, are its logarithm in bucket steps. */
enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
    STEP_SHIFT = FRACTION_BITS - TP_HISTOGRAM_STEP_BITS,
    STEP_OF_BUCKET_0 =
        ((EXPONENT_BIAS + TP_HISTOGRAM_LOWEST_EXPONENT) << TP_HISTOGRAM_STEP_BITS) - 1,
    ROOT_ITERATIONS = 100
};

const double tp_histogram_quantiles[TP_HISTOGRAM_QUANTILES] = {0.5, 0.95, 0.99};

void tp_histogram_add(atomic_uint *buckets, double value)
{
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int64_t bucket = value > 0 ? (bits >> STEP_SHIFT) - STEP_OF_BUCKET_0 : 0;
    bucket = TP_MIN(TP_MAX(bucket, 0), TP_HISTOGRAM_BUCKETS - 1);
    atomic_fetch_add_explicit(&buckets[bucket], 1, memory_order_relaxed);
}

static double middle_of(size_t bucket)
{
    uint64_t bits = (2 * (uint64_t)(bucket + STEP_OF_BUCKET_0) + 1) << (STEP_SHIFT - 1);
    double value = 0;
    if (bucket > 0)
        memcpy(&value, &bits, sizeof value);
    return value;
}

/* Newton's method, which spares every program a link with libm. */
static double square_root(double value)
{
    double root = value > 0 ? value + 1 : 0;
    for (int step = 0; step < ROOT_ITERATIONS && root > 0; step++)
        root = (root + value / root) / 2;
    return root;
}

tp_histogram_summary tp_histogram_take(const atomic_uint *buckets, uint32_t *seen)
{
    uint32_t added[TP_HISTOGRAM_BUCKETS];
    tp_histogram_summary summary = {0};
    double sum = 0;
    for (size_t at = 0; at < TP_HISTOGRAM_BUCKETS; at++) {
        added[at] = atomic_load_explicit(&buckets[at], memory_order_relaxed) - seen[at];
        seen[at] += added[at];
        summary.count += added[at];
        sum += added[at] * middle_of(at);
    }
    double count = (double)summary.count;
    double squares = 0;
    uint64_t passed = 0;
    size_t quantile = 0;
    for (size_t at = 0; at < TP_HISTOGRAM_BUCKETS; at++) {
        if (added[at] == 0)
            continue;
        double value = summary.highest = middle_of(at);
        if (passed == 0)
            summary.lowest = value;
        passed += added[at];
        squares += added[at] * (value - sum / count) * (value - sum / count);
        while (quantile < TP_HISTOGRAM_QUANTILES &&
               (double)passed >= tp_histogram_quantiles[quantile] * count)
            summary.quantiles[quantile++] = value;
    }
    summary.deviation = passed ? square_root(squares / count) : 0;
    return summary;
}
