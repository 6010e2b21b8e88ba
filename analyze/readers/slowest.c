#include "analyze/readers/rows.h"

#include <stdlib.h>

static int slowest_first(const void *left, const void *right)
{
    const struct record *a = left;
    const struct record *b = right;
    return ORDER_OF(b->latency_us, a->latency_us) ?: ORDER_OF(a->end_unix_us, b->end_unix_us) ?: ORDER_OF(a->client, b->client) ?: ORDER_OF(a->number, b->number);
}

static void keep_only_wanted(struct slowest *slowest)
{
    qsort(slowest->candidates, slowest->count, sizeof *slowest->candidates, slowest_first);
    if (slowest->count >= slowest->wanted) {
        slowest->count = slowest->wanted;
        slowest->slow_enough_us = slowest->candidates[slowest->count - 1].latency_us;
    }
}

void slowest_add(struct slowest *slowest, const struct record *record)
{
    if (slowest->wanted == 0 || record->outcome != OUTCOME_SUCCESS ||
        record->latency_us < slowest->slow_enough_us)
        return;
    *APPEND(slowest->candidates, slowest->count) = *record;
    if (slowest->count / 2 >= slowest->wanted)
        keep_only_wanted(slowest);
}

void slowest_finish(struct slowest *slowest, struct run *run)
{
    if (slowest->count > 0)
        keep_only_wanted(slowest);
    run->slowest = slowest->candidates;
    run->slowest_count = slowest->count;
    *slowest = (struct slowest){.wanted = slowest->wanted};
}
