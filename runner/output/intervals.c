#include "runner/output/intervals.h"

#include <inttypes.h>

#include "units.h"

void intervals_init(struct intervals *intervals, const struct settings *settings,
                    int64_t run_start_unix_us)
{
    *intervals = (struct intervals){
        .settings = settings,
        .start_unix_us = run_start_unix_us / US_PER_S * US_PER_S,
    };
}

static void add_moments(struct text *rows, const struct moments *moments)
{
    text_printf(rows, " %.0f %.0f %" PRId64 " %" PRId64, moments->sum_us, moments->sum_squares,
                moments->min_us, moments->max_us);
}

static void close_interval(struct intervals *intervals)
{
    static const enum counter columns[] = {COUNTER_SKIPPED,  COUNTER_RETRIED,
                                           COUNTER_RETRIES,  COUNTER_SERIALIZATION,
                                           COUNTER_DEADLOCK, COUNTER_OTHER_FAILURES};
    struct tally *open = &intervals->open;
    struct text *rows = &intervals->rows;
    text_printf(rows, "%" PRId64 " %" PRId64, intervals->start_unix_us / US_PER_S,
                tally_successes(open));
    add_moments(rows, &open->moments[MEASURE_LATENCY]);
    add_moments(rows, &open->moments[MEASURE_LAG]);
    /* The last column came with --continue-on-error, in pgbench 19. */
    size_t count = COUNT_OF(columns) - (intervals->settings->continue_on_error ? 0 : 1);
    for (size_t i = 0; i < count; i++)
        text_printf(rows, " %" PRId64, open->counters[columns[i]]);
    text_add_char(rows, '\n');
    tally_clear(open);
    intervals->start_unix_us += intervals->settings->aggregate_interval_us;
}

void intervals_advance(struct intervals *intervals, int64_t unix_us)
{
    while (unix_us - intervals->start_unix_us >= intervals->settings->aggregate_interval_us)
        close_interval(intervals);
}

void intervals_add(struct intervals *intervals, const struct record *record)
{
    intervals_advance(intervals, record->end_unix_us);
    tally_count_outcome(&intervals->open, record);
    if (record->outcome == OUTCOME_SUCCESS) {
        moments_add(&intervals->open.moments[MEASURE_LATENCY], record->latency_us);
        moments_add(&intervals->open.moments[MEASURE_LAG], record->lag_us);
    }
}

void intervals_finish(struct intervals *intervals, int64_t end_unix_us)
{
    intervals_advance(intervals, end_unix_us - 1);
    close_interval(intervals);
}
