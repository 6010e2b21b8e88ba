#include "histogram.h"

#include <math.h>
#include <string.h>

#include "alloc.h"

/* How many low bits the values in a bucket differ in. */
static unsigned width_bits(struct precision precision, uint32_t bucket)
{
    uint32_t exact = 1U << precision.exact_bits;
    if (bucket < exact)
        return 0;
    return ((bucket - exact) >> precision.split_bits) + precision.exact_bits - precision.split_bits;
}

int64_t histogram_bucket_low(struct precision precision, uint32_t bucket)
{
    if (bucket < 1U << precision.exact_bits)
        return bucket;
    uint64_t splits = UINT64_C(1) << precision.split_bits;
    return (int64_t)((splits + (bucket & (splits - 1))) << width_bits(precision, bucket));
}

int64_t histogram_bucket_high(struct precision precision, uint32_t bucket)
{
    int64_t width = INT64_C(1) << width_bits(precision, bucket);
    return histogram_bucket_low(precision, bucket) + (width - 1);
}

int64_t histogram_bucket_middle(struct precision precision, uint32_t bucket)
{
    int64_t width = INT64_C(1) << width_bits(precision, bucket);
    return histogram_bucket_low(precision, bucket) + width / 2;
}

uint64_t histogram_count_in(const struct histogram *histogram, uint32_t bucket)
{
    for (uint32_t low = 0, high = histogram->length; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (histogram_bucket_at(histogram, middle) == bucket)
            return histogram->counts[middle];
        if (histogram_bucket_at(histogram, middle) < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

void histogram_shrink(struct histogram *histogram)
{
    uint32_t used = 0;
    for (uint32_t i = 0; i < histogram->length; i++)
        used += histogram->counts[i] > 0;
    if (used == 0 || used > histogram->length / 2)
        return;
    uint64_t *counts = xcalloc(used, sizeof(uint64_t) + sizeof(uint32_t));
    uint32_t *buckets = (uint32_t *)(counts + used);
    for (uint32_t i = 0, kept = 0; kept < used; i++) {
        counts[kept] = histogram->counts[i];
        buckets[kept] = histogram_bucket_at(histogram, i);
        kept += counts[kept] > 0;
    }
    xfree(histogram->counts);
    *histogram =
        (struct histogram){histogram->precision, HISTOGRAM_SPARSE, used, counts, histogram->total};
}

void histogram_reach(struct histogram *histogram, uint32_t bucket)
{
    /* Whole doublings at a time, so that a drifting value seldom reallocates. */
    uint32_t step = 1U << histogram->precision.split_bits;
    uint32_t first = bucket / step * step;
    uint32_t end = first + step;
    if (histogram->length > 0) {
        uint32_t old_first = histogram_bucket_at(histogram, 0) / step * step;
        uint32_t old_end =
            (histogram_bucket_at(histogram, histogram->length - 1) / step + 1) * step;
        first = first < old_first ? first : old_first;
        end = end > old_end ? end : old_end;
    }
    uint64_t *counts = xcalloc(end - first, sizeof *counts);
    if (histogram->first == HISTOGRAM_SPARSE)
        for (uint32_t i = 0; i < histogram->length; i++)
            counts[histogram_bucket_at(histogram, i) - first] = histogram->counts[i];
    else if (histogram->length > 0)
        memcpy(counts + (histogram->first - first), histogram->counts,
               histogram->length * sizeof *counts);
    xfree(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->length = end - first;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    bool same = into->precision.exact_bits == from->precision.exact_bits &&
                into->precision.split_bits == from->precision.split_bits;
    uint32_t start = 0;
    uint32_t end = from->length;
    while (end > 0 && from->counts[end - 1] == 0)
        end--;
    while (start < end && from->counts[start] == 0)
        start++;
    if (same && from->first != HISTOGRAM_SPARSE && start < end) {
        /* Once the stored span holds both ends, the loop needs no bounds check. */
        histogram_add_to_bucket(into, from->first + start, 0);
        histogram_add_to_bucket(into, from->first + end - 1, 0);
        uint64_t total = 0;
        for (uint32_t i = start; i < end; i++) {
            total += from->counts[i];
            into->counts[from->first + i - into->first] += from->counts[i];
        }
        into->total += total;
        return;
    }
    for (uint32_t i = start; i < end; i++)
        if (from->counts[i] > 0)
            histogram_add(into,
                          histogram_bucket_middle(from->precision, histogram_bucket_at(from, i)),
                          from->counts[i]);
}

void histogram_merge_thinned(struct histogram *into, const struct histogram *from, double thinning)
{
    if (thinning >= 1) {
        histogram_merge(into, from);
        return;
    }
    /* Rounding the running total, not each count, keeps the sparse tail. */
    uint64_t seen = 0;
    uint64_t kept = 0;
    for (uint32_t i = 0; i < from->length; i++) {
        seen += from->counts[i];
        uint64_t more = (uint64_t)round((double)seen * thinning) - kept;
        if (more > 0)
            histogram_add(
                into, histogram_bucket_middle(from->precision, histogram_bucket_at(from, i)), more);
        kept += more;
    }
}

uint64_t histogram_rank(uint64_t total, double percent)
{
    /* In integers: as doubles, 99.9% of 1000 comes out above 999 and rounds up to 1000. */
    const uint64_t whole = 1000000000;
    uint64_t parts = (uint64_t)llround(fmin(fmax(percent, 0), 100) * 1e7);
    uint64_t rank = total / whole * parts + (total % whole * parts + whole - 1) / whole;
    return rank > 0 ? rank : 1;
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    uint64_t rank = histogram_rank(histogram->total, percent);
    uint64_t seen = 0;
    uint32_t i = 0;
    while (i + 1 < histogram->length && (seen += histogram->counts[i]) < rank)
        i++;
    return histogram_bucket_middle(histogram->precision, histogram_bucket_at(histogram, i));
}

void histogram_clear(struct histogram *histogram)
{
    if (histogram->total > 0)
        memset(histogram->counts, 0, histogram->length * sizeof *histogram->counts);
    histogram->total = 0;
}

void histogram_free(struct histogram *histogram)
{
    xfree(histogram->counts);
    *histogram = (struct histogram){.precision = histogram->precision};
}
