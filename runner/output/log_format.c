#include "runner/output/run_files.h"

#include <inttypes.h>
#include <string.h>

#include "units.h"

bool row_has_lag(const struct settings *settings)
{
    return settings->rate > 0;
}

bool row_has_retries(const struct settings *settings)
{
    return settings->max_tries != 1;
}

static size_t count_digits(uint64_t value)
{
    size_t digits = 1;
    for (; value >= 10000; value /= 10000)
        digits += 4;
    return digits + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* printf would cost as much as compressing the row does. */
static inline char *put_number(char *out, int64_t number)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint64_t value = (uint64_t)number;
    char *end = out + count_digits(value);
    char *digits = end;
    for (; value >= 10; value /= 100) {
        digits -= 2;
        memcpy(digits, pairs + value % 100 * 2, 2);
    }
    if (digits > out)
        *out = (char)('0' + value);
    *end = ' ';
    return end + 1;
}

static char *put_outcome(char *out, enum outcome outcome, bool failures_detailed)
{
    bool named = outcome == OUTCOME_SKIPPED || failures_detailed;
    char *end = stpcpy(out, outcome_word(named ? outcome : OUTCOME_FAILED));
    *end = ' ';
    return end + 1;
}

char *row_format(char *out, const struct record *record, const struct settings *settings)
{
    bool success = record->outcome == OUTCOME_SUCCESS;
    out = put_number(out, record->client);
    out = put_number(out, record->number);
    out = success ? put_number(out, record->latency_us)
                  : put_outcome(out, record->outcome, settings->failures_detailed);
    out = put_number(out, record->script);
    out = put_number(out, record->end_unix_us / US_PER_S);
    out = put_number(out, record->end_unix_us % US_PER_S);
    if (row_has_lag(settings))
        out = put_number(out, success ? record->lag_us : 0);
    if (row_has_retries(settings))
        out = put_number(out, record->retries);
    out[-1] = '\n';
    return out;
}

void aggregator_init(struct aggregator *aggregator, const struct settings *settings,
                     int64_t run_start_unix_us)
{
    *aggregator = (struct aggregator){
        .settings = settings,
        .start_unix_us = run_start_unix_us / US_PER_S * US_PER_S,
    };
}

static void add_moments(struct text *rows, const struct moments *moments)
{
    text_printf(rows, " %.0f %.0f %" PRId64 " %" PRId64, moments->sum_us, moments->sum_squares,
                moments->min_us, moments->max_us);
}

static void close_interval(struct aggregator *aggregator)
{
    static const enum counter columns[] = {COUNTER_SKIPPED,  COUNTER_RETRIED,
                                           COUNTER_RETRIES,  COUNTER_SERIALIZATION,
                                           COUNTER_DEADLOCK, COUNTER_OTHER_FAILURES};
    struct tally *open = &aggregator->open;
    struct text *rows = &aggregator->rows;
    text_printf(rows, "%" PRId64 " %" PRId64, aggregator->start_unix_us / US_PER_S,
                tally_successes(open));
    add_moments(rows, &open->moments[MEASURE_LATENCY]);
    add_moments(rows, &open->moments[MEASURE_LAG]);
    /* The last column came with --continue-on-error, in pgbench 19. */
    size_t count =
        COUNT_OF(columns) - (settings_allow_other_failures(aggregator->settings) ? 0 : 1);
    for (size_t i = 0; i < count; i++)
        text_printf(rows, " %" PRId64, open->counters[columns[i]]);
    text_add_char(rows, '\n');
    tally_clear(open);
    aggregator->start_unix_us += aggregator->settings->aggregate_interval_us;
}

void aggregator_advance(struct aggregator *aggregator, int64_t unix_us)
{
    while (unix_us - aggregator->start_unix_us >= aggregator->settings->aggregate_interval_us)
        close_interval(aggregator);
}

void aggregator_add(struct aggregator *aggregator, const struct record *record)
{
    aggregator_advance(aggregator, record->end_unix_us);
    tally_count_outcome(&aggregator->open, record);
    if (record->outcome == OUTCOME_SUCCESS) {
        moments_add(&aggregator->open.moments[MEASURE_LATENCY], record->latency_us);
        moments_add(&aggregator->open.moments[MEASURE_LAG], record->lag_us);
    }
}

void aggregator_finish(struct aggregator *aggregator, int64_t end_unix_us)
{
    aggregator_advance(aggregator, end_unix_us - 1);
    close_interval(aggregator);
}
