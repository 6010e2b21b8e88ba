#include "runner/engine/schedule.h"

#include <math.h>

#define MAX_COUNTED_SLOTS 10000000
/* Longer than any run, and short enough to add to a clock. */
#define MAX_GAP_US 1e17
#define MAX_COUNT 1e15

struct schedule schedule_create(double rate, struct random_stream random, int64_t start_us)
{
    struct schedule schedule = {start_us, 0, fmin(1e6 / rate, MAX_GAP_US), random};
    schedule_advance(&schedule);
    return schedule;
}

void schedule_advance(struct schedule *schedule)
{
    double gap_us = random_gap(&schedule->random, schedule->mean_gap_us) + schedule->fraction_us;
    int64_t whole_us = (int64_t)gap_us;
    schedule->due_us += whole_us;
    schedule->fraction_us = gap_us - (double)whole_us;
}

void schedule_drop_before(struct schedule *schedule, int64_t time_us)
{
    if (schedule->due_us >= time_us)
        return;
    /* A Poisson process has no memory, so it can start afresh at any instant. */
    schedule->due_us = time_us;
    schedule->fraction_us = 0;
    schedule_advance(schedule);
}

int64_t schedule_count_before(struct schedule schedule, int64_t time_us)
{
    int64_t count = 0;
    for (; schedule.due_us < time_us; count++) {
        if (count == MAX_COUNTED_SLOTS)
            return count + llround(fmin((double)(time_us - schedule.due_us) / schedule.mean_gap_us,
                                        MAX_COUNT));
        schedule_advance(&schedule);
    }
    return count;
}
