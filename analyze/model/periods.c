/* A logged statement's sums by period. Periods last a power of two of microseconds and count from
 * the Unix epoch, so those of two threads or of two files can always be added. */
#include "analyze/model/breakdown.h"

#include <math.h>

static int64_t period_start_us(const struct entry *entry, size_t index)
{
    return (entry->first_period + (int64_t)index) * (INT64_C(1) << entry->period_bits);
}

void entry_reach_time(struct entry *entry, int64_t time_us)
{
    int64_t first = time_us >> entry->period_bits;
    int64_t last = first;
    int64_t old_first = entry->first_period;
    int64_t old_count = (int64_t)entry->period_count;
    if (old_count > 0) {
        first = old_first < first ? old_first : first;
        last = old_first + old_count > last ? old_first + old_count - 1 : last;
    }
    int doublings = 0;
    while ((last >> doublings) - (first >> doublings) >= MAX_PERIODS)
        doublings++;
    struct period *periods = xcalloc(MAX_PERIODS, sizeof *periods);
    entry->period_bits += doublings;
    entry->first_period = first >> doublings;
    entry->period_count = (size_t)((last >> doublings) - entry->first_period + 1);
    for (int64_t i = 0; i < old_count; i++) {
        struct period *into = &periods[((old_first + i) >> doublings) - entry->first_period];
        into->count += entry->periods[i].count;
        into->sum_us += entry->periods[i].sum_us;
    }
    xfree(entry->periods);
    entry->periods = periods;
}

void entry_add_periods(struct entry *into, const struct entry *from, double scale)
{
    if (from->period_count == 0)
        return;
    /* After this, no period of `into` is shorter than those of `from`. */
    entry_add_to_period(into, period_start_us(from, 0), (struct period){0});
    entry_add_to_period(into, period_start_us(from, from->period_count) - 1, (struct period){0});
    for (size_t i = 0; i < from->period_count; i++) {
        struct period period = from->periods[i];
        if (scale != 1 && period.count > 0) {
            double count = round((double)period.count * scale);
            period.sum_us =
                llround(fmin((double)period.sum_us * count / (double)period.count, 0x1p55));
            period.count = llround(fmin(count, 0x1p55));
        }
        entry_add_to_period(into, period_start_us(from, i), period);
    }
}

void breakdown_align_periods(struct breakdown *breakdown)
{
    struct entry all = {0};
    for (size_t i = 0; i < breakdown->count; i++)
        entry_add_periods(&all, &breakdown->items[i], 0);
    for (size_t i = 0; i < breakdown->count; i++)
        entry_add_periods(&breakdown->items[i], &all, 0);
    xfree(all.periods);
}
