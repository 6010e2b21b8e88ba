#include "tally.h"

#include <math.h>
#include <string.h>

#include "units.h"

void tally_init(struct tally *tally, struct precision precision)
{
    *tally = (struct tally){0};
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        tally->histograms[measure].precision = precision;
}

void tally_clear(struct tally *tally)
{
    memset(tally->counters, 0, sizeof tally->counters);
    memset(tally->moments, 0, sizeof tally->moments);
    tally->failed_service_us = 0;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        histogram_clear(&tally->histograms[measure]);
}

void tally_free(struct tally *tally)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        histogram_free(&tally->histograms[measure]);
    tally_clear(tally);
}

void tally_count_outcome(struct tally *tally, const struct record *record)
{
    static const enum counter counter_of[OUTCOME_COUNT] = {
        [OUTCOME_SKIPPED] = COUNTER_SKIPPED,       [OUTCOME_SERIALIZATION] = COUNTER_SERIALIZATION,
        [OUTCOME_DEADLOCK] = COUNTER_DEADLOCK,     [OUTCOME_OTHER] = COUNTER_OTHER_FAILURES,
        [OUTCOME_FAILED] = COUNTER_OTHER_FAILURES,
    };
    tally->counters[COUNTER_RETRIED] += record->retries > 0;
    tally->counters[COUNTER_RETRIES] += record->retries;
    if (record->outcome == OUTCOME_SUCCESS)
        return;
    tally->counters[counter_of[record->outcome]]++;
    if (record->outcome != OUTCOME_SKIPPED)
        tally->failed_service_us += (double)(record->latency_us - record->lag_us);
}

void tally_merge_sums(struct tally *into, const struct tally *from)
{
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        into->counters[counter] += from->counters[counter];
    into->failed_service_us += from->failed_service_us;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        moments_merge(&into->moments[measure], &from->moments[measure]);
}

void tally_merge(struct tally *into, const struct tally *from)
{
    tally_merge_sums(into, from);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if (from->histograms[measure].total > 0)
            histogram_merge(&into->histograms[measure], &from->histograms[measure]);
}

int64_t tally_successes(const struct tally *tally)
{
    return tally->moments[MEASURE_LATENCY].count;
}

int64_t tally_failures(const struct tally *tally)
{
    return tally->counters[COUNTER_SERIALIZATION] + tally->counters[COUNTER_DEADLOCK] +
           tally->counters[COUNTER_OTHER_FAILURES];
}

int64_t tally_transactions(const struct tally *tally)
{
    return tally_successes(tally) + tally_failures(tally) + tally->counters[COUNTER_SKIPPED];
}

bool tally_is_empty(const struct tally *tally)
{
    return tally_transactions(tally) == 0 && tally->moments[MEASURE_CONNECT].count == 0;
}

double tally_connected_s(const struct tally *tally, double duration_s, int64_t clients)
{
    double client_us_per_s = (double)clients * US_PER_S;
    bool throttled = tally->moments[MEASURE_SERVICE].count > 0;
    double service_us = tally->moments[throttled ? MEASURE_SERVICE : MEASURE_LATENCY].sum_us;
    double working_s = (service_us + tally->failed_service_us) / client_us_per_s;
    /* Where connecting is nearly all of the time, subtracting it leaves mostly noise. A client
     * without a rate is never idle, so its working time is the same figure, measured directly. */
    if (!throttled)
        return working_s;
    return fmax(working_s, duration_s - tally->moments[MEASURE_CONNECT].sum_us / client_us_per_s);
}

struct statement_tally *statement_tallies_create(size_t count)
{
    struct statement_tally *tallies = xcalloc(count, sizeof *tallies);
    for (size_t i = 0; i < count; i++) {
        tallies[i].histogram.precision = PRECISION_SLICE;
        tallies[i].by_service.precision = PRECISION_TAIL;
    }
    return tallies;
}

void statement_tallies_free(struct statement_tally *tallies, size_t count)
{
    for (size_t i = 0; tallies != NULL && i < count; i++) {
        histogram_free(&tallies[i].histogram);
        histogram_free(&tallies[i].by_service);
    }
    xfree(tallies);
}

void statement_tally_merge(struct statement_tally *into, const struct statement_tally *from)
{
    moments_merge(&into->moments, &from->moments);
    histogram_merge(&into->histogram, &from->histogram);
    histogram_merge(&into->by_service, &from->by_service);
}
