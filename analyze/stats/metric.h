/* The figures of a run that can be compared, and their intervals within one run. */
#ifndef PGTALLY_ANALYZE_STATS_METRIC_H
#define PGTALLY_ANALYZE_STATS_METRIC_H

#include "analyze/model/factor.h"
#include "analyze/model/run.h"
#include "analyze/stats/estimate.h"
#include "units.h"

/* ---- metric.c ----
 * The figures that can be read from a run and compared: tps, means and percentiles. */

/* Logs and pgbench's output both give times in whole microseconds. */
#define RESOLUTION_MS 0.001

#define MAX_PERCENTILES 32

/* Rising, without repeats. */
struct percentiles {
    double percents[MAX_PERCENTILES];
    size_t count;
};

#define PERCENTILES_DEFAULT ((struct percentiles){{50, 90, 95, 99, 99.9, 99.99}, 6})
#define PERCENTILES_IN_OVERVIEW ((struct percentiles){{99}, 1})

/* Reads a list such as "50,99,p99.9". */
bool percentiles_parse(const char *list, struct percentiles *percentiles, struct error *error);

/* Fails if the list is full. */
bool percentiles_add(struct percentiles *percentiles, double percent, struct error *error);

/* Whether at least ten of the values seen lie beyond a percentile; with fewer it is mostly luck. */
bool percentile_is_supported(const struct histogram *histogram, double percent);
bool count_supports_percentile(uint64_t count, double percent);

/* The first rows of metric_kinds. */
enum statistic {
    STATISTIC_TPS,
    STATISTIC_MEAN,
    STATISTIC_PERCENTILE,
    STATISTIC_CAPACITY,
};

struct metric {
    int statistic;        /* its row in metric_kinds */
    enum measure measure; /* of a mean or a percentile */
    double percent;
    const struct match *of; /* for the tps or latency of one entry of a breakdown; or NULL */
};

#define METRIC_OF(row) ((struct metric){.statistic = (row)})
#define METRIC_CAPACITY METRIC_OF(STATISTIC_CAPACITY)
#define METRIC_TPS METRIC_OF(STATISTIC_TPS)
#define METRIC_MEAN(of) ((struct metric){.statistic = STATISTIC_MEAN, .measure = (of)})
#define METRIC_PERCENTILE(of, p)                                                                   \
    ((struct metric){.statistic = STATISTIC_PERCENTILE, .measure = (of), .percent = (p)})

/* One row adds a metric to comparisons, gates, JSON and `export runs`. */
struct metric_kind {
    const char *name;   /* "wal_bytes" */
    const char *phrase; /* for a sentence: "WAL per transaction" */
    const char *unit;   /* "bytes", "us"; "" if the phrase says it */
    bool higher_is_better;
    bool decides; /* the verdict rests on it whenever both sides know it */
    double (*value)(const struct run *run); /* NAN if unknown; NULL for a statistic of a measure */
};

/* A row without a name ends it. */
extern const struct metric_kind metric_kinds[];

static inline const struct metric_kind *metric_kind(struct metric metric)
{
    return &metric_kinds[metric.statistic];
}

/* Whether it is a mean or a percentile. */
static inline bool metric_has_measure(struct metric metric)
{
    return metric_kind(metric)->value == NULL;
}

/* What a mean or percentile is of; NULL if the run lacks the entry. */
const struct distribution *metric_distribution(const struct run *run, struct metric metric);

/* In the metric's unit; NAN if the run cannot tell. */
double metric_value(const struct run *run, struct metric metric);

/* The largest step that the value is rounded to in runs that know it; 0 if too fine to matter. */
double metric_resolution(const struct run **runs, size_t count, struct metric metric);

/* "tps", "mean", "p99.9", "lag_mean", "service_p50" */
struct short_text metric_name(struct metric metric);

/* "tps", "mean" or "p99.9", whatever the measure. */
struct short_text metric_statistic_name(struct metric metric);
struct short_text percentile_name(double percent);

/* For a sentence: "tps", "mean latency", "p99 lag" */
struct short_text metric_phrase(struct metric metric);

/* The reverse of metric_name. */
bool metric_parse(const char *name, struct metric *metric, struct error *error);

bool metric_equals(struct metric a, struct metric b);

/* The client's user and system time for each transaction that ran; NAN if unknown. */
double run_client_cpu_us(const struct run *run);

/* What the whole server spent, for each transaction that ran; NAN if unknown. Less than a byte of
 * WAL is the server's own housekeeping, and counts as none. */
double run_server_cpu_us(const struct run *run);
double run_wal_bytes(const struct run *run);
struct cpu_time run_server_cpu(const struct run *run);

/* Whether it fell behind its rate, by its own account or by its figures. */
bool run_is_overloaded(const struct run *run);

/* ---- within.c ----
 * Intervals within one run, from batches of time: neighbouring transactions are too alike to count
 * as independent. They say how well this run's figure is known, not how a rerun would differ.
 * A run too short for five batches has no intervals. */

/* Intervals exist for tps, and for the mean and the supported percentiles of latency. */
struct estimate within_estimate(const struct run *run, struct metric metric);

/* The same for each of these percentiles of latency, in little more time than one takes. */
void within_estimate_each(const struct run *run, const struct percentiles *percentiles,
                          struct estimate *estimates);

/* Whether the run may have missed a whole cycle of the server's, which makes its intervals too
 * narrow. */
bool within_is_too_short(const struct run *run);

/* The logarithms of `count` latency percentiles, in milliseconds, with their standard errors. */
void within_log_percentiles(const struct run *run, const double *percents, size_t count,
                            struct mean *logs);

/* The logarithm of an entry's mean latency, with its standard error over the periods of its log.
 * It is zero if the entry ran in too few of them. */
struct mean within_log_mean(const struct entry *entry);

/* ---- per_transaction.c ----
 * What the server spent on a transaction, from a track's readings and the run's points. */

/* The total of the rate with this name, over the transactions that ran in the same time. NAN unless
 * both are known for half of the run. */
double per_transaction(const struct run *run, const char *track_name);

#endif
