/* One worker's Poisson schedule under -R. It never catches up with the present: a transaction that
 * starts late is still measured from when it was due. */
#ifndef PGTALLY_RUNNER_ENGINE_SCHEDULE_H
#define PGTALLY_RUNNER_ENGINE_SCHEDULE_H

#include "runner/script/random.h"

struct schedule {
    int64_t due_us; /* of the next slot */
    /* What rounding due_us left over. Without it, high rates would come out wrong. */
    double fraction_us;
    double mean_gap_us;
    struct random_stream random;
};

/* `rate` is in slots a second. */
struct schedule schedule_create(double rate, struct random_stream random, int64_t start_us);

void schedule_advance(struct schedule *schedule);

/* Forgets the slots that are due before `time_us`. */
void schedule_drop_before(struct schedule *schedule, int64_t time_us);

/* How many slots are due before `time_us`: exact up to ten million, and the mean beyond. */
int64_t schedule_count_before(struct schedule schedule, int64_t time_us);

#endif
