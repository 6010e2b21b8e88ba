#include "analyze/assemble/merge/merge.h"

#include <math.h>

#include "analyze/model/run.h"
#include "tally.h"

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

static struct histogram histograms_merged(const struct weighted_distribution *parts, size_t count)
{
    struct histogram merged = {.precision = PRECISION_ROWS};
    for (size_t i = 0; i < count; i++) {
        const struct histogram *histogram = &parts[i].distribution->histogram;
        if (parts[i].count == 0)
            continue;
        if (histogram->total == 0)
            return merged;
        if (histogram->precision.split_bits < merged.precision.split_bits)
            merged.precision = histogram->precision;
    }
    for (size_t i = 0; i < count; i++)
        histogram_merge_thinned(&merged, &parts[i].distribution->histogram, parts[i].thinning);
    return merged;
}

struct distribution distributions_merged(const struct weighted_distribution *parts, size_t count)
{
    double total = 0;
    double sum_us = 0;
    for (size_t i = 0; i < count; i++) {
        total += parts[i].count;
        sum_us += parts[i].count != 0 ? parts[i].count * parts[i].distribution->mean_us : 0;
    }
    if (!(total > 0))
        return distribution_unknown();
    struct distribution merged = {.mean_us = sum_us / total,
                                  .min_us = INFINITY,
                                  .histogram = histograms_merged(parts, count)};
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        const struct distribution *part = parts[i].distribution;
        if (parts[i].count == 0)
            continue;
        double offset_us = part->mean_us - merged.mean_us;
        variance +=
            parts[i].count / total * (part->stddev_us * part->stddev_us + offset_us * offset_us);
        if (isnan(part->min_us) || part->min_us < merged.min_us)
            merged.min_us = part->min_us;
        if (isnan(part->max_us) || part->max_us > merged.max_us)
            merged.max_us = part->max_us;
    }
    merged.stddev_us = sqrt(variance);
    return merged;
}
