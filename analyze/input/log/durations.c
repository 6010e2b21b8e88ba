#include "analyze/input/log/durations.h"

static void add_to_squares(struct durations *durations, uint64_t high, uint64_t low)
{
    durations->squares_high +=
        high + __builtin_add_overflow(durations->squares_low, low, &durations->squares_low);
}

void durations_add_large(struct durations *durations, int64_t value_us)
{
    histogram_add(&durations->histogram, value_us, 1);
    moments_add(&durations->large, value_us);
    uint64_t high = (uint64_t)value_us >> 32;
    uint64_t low = (uint32_t)value_us;
    add_to_squares(durations, high * high, low * low);
    add_to_squares(durations, high * low >> 31, high * low << 33);
}

struct durations durations_copy(const struct durations *durations)
{
    struct durations copy = *durations;
    copy.histogram = (struct histogram){.precision = durations->histogram.precision};
    histogram_merge(&copy.histogram, &durations->histogram);
    return copy;
}

struct distribution durations_finish(struct durations *durations)
{
    const struct histogram *histogram = &durations->histogram;
    struct moments all = durations->large;
    all.sum_squares = (double)durations->squares_high * 0x1p64 + (double)durations->squares_low;
    int64_t exact_end = INT64_C(1) << histogram->precision.exact_bits;
    for (uint32_t i = 0; i < histogram->length && histogram->first + i < exact_end; i++) {
        int64_t value_us = histogram->first + i;
        double sum_us = (double)histogram->counts[i] * (double)value_us;
        moments_merge(&all, &(struct moments){(int64_t)histogram->counts[i], value_us, value_us,
                                              sum_us, sum_us * (double)value_us});
    }
    return distribution_of(&all, &durations->histogram);
}
