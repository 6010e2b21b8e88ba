/* Gathers a distribution whose every figure is the same in whatever order the values come, and so
 * with any number of threads. One thread at a time. */
#ifndef PGTALLY_ANALYZE_INPUT_LOG_DURATIONS_H
#define PGTALLY_ANALYZE_INPUT_LOG_DURATIONS_H

#include "distribution.h"

/* Empty with only the histogram's precision set. Values that the histogram holds exactly need no
 * sums of their own, which makes the usual case one increment. */
struct durations {
    struct histogram histogram; /* its total is not kept up to date */
    uint32_t exact_length;      /* how many of its stored buckets hold one value each */
    struct moments large;       /* of the other values; its sum_squares is unused */
    uint64_t squares_low;       /* their sum of squares, in 128 bits */
    uint64_t squares_high;
};

void durations_add_slowly(struct durations *durations, int64_t value_us);

static inline void durations_add(struct durations *durations, int64_t value_us)
{
    uint64_t index = (uint64_t)value_us - durations->histogram.first;
    if (__builtin_expect(index < durations->exact_length, 1))
        durations->histogram.counts[index]++;
    else
        durations_add_slowly(durations, value_us);
}

/* A copy that owns its memory. */
struct durations durations_copy(const struct durations *durations);

/* Moves the histogram to the distribution. */
struct distribution durations_finish(struct durations *durations);

#endif
