/* A run over time, and the columns that store it. */
#ifndef PGTALLY_ANALYZE_MODEL_SERIES_H
#define PGTALLY_ANALYZE_MODEL_SERIES_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "event.h"
#include "histogram.h"

/* A column is a growing array of numbers, kept exactly and in as little memory as that allows: none
 * while all are equal, and otherwise from one to eight bytes each. One thread at a time. */

/* A column only ever moves down this list. An integer's highest value stands for NAN. */
enum column_storage {
    STORED_ONCE,
    STORED_UINT8,
    STORED_UINT16,
    STORED_UINT32,
    STORED_FLOAT,
    STORED_DOUBLE,
};

/* Zero is the empty column. Its owner keeps the count. */
struct column {
    enum column_storage storage;
    union {
        double constant; /* while it is STORED_ONCE */
        void *values;
    };
};

static inline double column_integer(uint32_t value, uint32_t unknown)
{
    return value != unknown ? (double)value : NAN;
}

static inline double column_at(const struct column *column, size_t index)
{
    if (column->storage == STORED_ONCE)
        return column->constant;
    if (column->storage == STORED_DOUBLE)
        return ((const double *)column->values)[index];
    if (column->storage == STORED_UINT8)
        return column_integer(((const uint8_t *)column->values)[index], UINT8_MAX);
    if (column->storage == STORED_UINT16)
        return column_integer(((const uint16_t *)column->values)[index], UINT16_MAX);
    if (column->storage == STORED_UINT32)
        return column_integer(((const uint32_t *)column->values)[index], UINT32_MAX);
    return ((const float *)column->values)[index];
}

void column_store(struct column *column, size_t count, size_t index, double value);

/* Sets one of `count` values, or appends one if `index` is `count`. */
static inline void column_set(struct column *column, size_t count, size_t index, double value)
{
    if (column->storage != STORED_ONCE ||
        !(value == column->constant || (isnan(value) && isnan(column->constant))))
        column_store(column, count, index, value);
}

void column_free(struct column *column);

/* The time series: stretches of time in order, each with a tally of the transactions that ended in
 * it. Tallies hold sums and never means, so they can be added. One thread at a time. */

#ifdef __OPTIMIZE__
#define INLINE_WHEN_OPTIMIZED __attribute__((always_inline)) static inline
#else
#define INLINE_WHEN_OPTIMIZED static inline
#endif

/* Over the durations of successes. What is not known is NAN. */
struct sums {
    double sum_us;
    double sum_squares;
    double min_us;
    double max_us;
};

#define SUMS_UNKNOWN ((struct sums){NAN, NAN, NAN, NAN})

/* A second, an aggregation interval, a progress interval, or several of them. Zero is empty. Counts
 * and sums are scaled up if only a sample is known, and a count that is not known is NAN. */
struct point {
    double start_s;
    double length_s;
    bool partial; /* the run covers it only in part: leave it out of rates and stalls */
    double successes;
    double skipped;
    double failed;
    double retried;
    double retries;
    struct sums latency; /* a series gives SUMS_UNKNOWN for both where nothing succeeded */
    struct sums lag;
};

/* Adds `share` of the tally, and leaves the times and `partial` alone. */
void point_add(struct point *into, const struct point *from, double share);

static inline double point_end_s(struct point point)
{
    return point.start_s + point.length_s;
}

static inline struct span point_span(struct point point)
{
    return (struct span){point.start_s, point_end_s(point)};
}

static inline double point_middle_s(struct point point)
{
    return point.start_s + point.length_s / 2;
}

static inline double point_tps(struct point point)
{
    return point.successes / point.length_s;
}

/* Both are NAN if nothing succeeded. */
static inline double point_latency_mean_us(struct point point)
{
    return point.successes > 0 ? point.latency.sum_us / point.successes : NAN;
}

static inline double point_lag_mean_us(struct point point)
{
    return point.successes > 0 ? point.lag.sum_us / point.successes : NAN;
}

/* A point's latencies at PRECISION_SLICE, not scaled up. Zero is none. */
struct latencies {
    struct histogram open;
    uint8_t *packed; /* in a tenth of the memory */
};

/* The histogram to add more to. */
static inline struct histogram *latencies_open(struct latencies *latencies)
{
    latencies->open.precision = PRECISION_SLICE;
    return &latencies->open;
}

/* Frees the open histogram, and keeps what it held. More may be added afterwards. */
void latencies_pack(struct latencies *latencies);
void latencies_add_to(const struct latencies *latencies, struct histogram *into);
void latencies_free(struct latencies *latencies);

/* A series stores each figure of its points in a column, and so needs four for sums. */
enum point_column {
    POINT_START,
    POINT_LENGTH,
    POINT_PARTIAL,
    POINT_SUCCESSES,
    POINT_SKIPPED,
    POINT_FAILED,
    POINT_RETRIED,
    POINT_RETRIES,
    POINT_LATENCY,
    POINT_LAG = POINT_LATENCY + 4,
    POINT_COLUMNS = POINT_LAG + 4,
};

/* Zero is the empty series. */
struct series {
    size_t count;
    struct column columns[POINT_COLUMNS]; /* private, like the next */
    struct latencies *latencies;          /* NULL until any point has some */
};

INLINE_WHEN_OPTIMIZED struct sums sums_in(const struct column *columns, size_t index)
{
    return (struct sums){column_at(&columns[0], index), column_at(&columns[1], index),
                         column_at(&columns[2], index), column_at(&columns[3], index)};
}

/* Inline, so that a caller pays only for the figures that it uses. */
INLINE_WHEN_OPTIMIZED struct point series_at(const struct series *series, size_t index)
{
    const struct column *columns = series->columns;
    return (struct point){
        .start_s = column_at(&columns[POINT_START], index),
        .length_s = column_at(&columns[POINT_LENGTH], index),
        .partial = column_at(&columns[POINT_PARTIAL], index) != 0,
        .successes = column_at(&columns[POINT_SUCCESSES], index),
        .skipped = column_at(&columns[POINT_SKIPPED], index),
        .failed = column_at(&columns[POINT_FAILED], index),
        .retried = column_at(&columns[POINT_RETRIED], index),
        .retries = column_at(&columns[POINT_RETRIES], index),
        .latency = sums_in(&columns[POINT_LATENCY], index),
        .lag = sums_in(&columns[POINT_LAG], index),
    };
}

void series_set(struct series *series, size_t index, struct point point);
void series_append(struct series *series, struct point point);
void series_free(struct series *series);

/* A point's latencies, to add to. Appending may move them. */
struct latencies *series_latencies(struct series *series, size_t index);

/* Appends a point that takes over these latencies, and leaves them empty. */
void series_append_slice(struct series *series, struct point point, struct latencies *latencies);

/* Appends a partial point for a time of which nothing is known, unless the span is empty. */
void series_append_gap(struct series *series, struct span gap);

/* Multiplies counts and sums, as for a sample. */
void series_scale(struct series *series, double factor);

/* Neighbouring points of a series, which must outlive it. */
struct stretch {
    const struct series *series;
    size_t first;
    size_t count;
};

static inline struct stretch series_all(const struct series *series)
{
    return (struct stretch){series, 0, series->count};
}

/* Drops all points but these, which are its own. */
void series_keep(struct series *series, struct stretch kept);

/* Without the partial points at either end. */
struct stretch series_whole(const struct series *series);

/* A run often begins or ends within an interval, and such a fragment is too short to be drawn
 * alone. Returns the interval that a point is drawn in: its neighbour if it is a fragment, or else
 * itself. */
struct point series_host(const struct series *series, size_t index);

/* The points whose middle lies in the span, its end excluded. */
struct stretch series_window(const struct series *series, struct span span);

INLINE_WHEN_OPTIMIZED struct point stretch_at(struct stretch stretch, size_t index)
{
    return series_at(stretch.series, stretch.first + index);
}

static inline struct stretch stretch_within(struct stretch stretch, size_t first, size_t count)
{
    return (struct stretch){stretch.series, stretch.first + first, count};
}

/* From the start of its first point to the end of its last. It must not be empty. */
static inline struct span stretch_span(struct stretch stretch)
{
    return (struct span){stretch_at(stretch, 0).start_s,
                         point_end_s(stretch_at(stretch, stretch.count - 1))};
}

/* Part `index` of `parts` that are as equal as can be. */
struct stretch stretch_part(struct stretch stretch, size_t index, size_t parts);

/* All its points as one, which is partial if any is. */
struct point stretch_total(struct stretch stretch);

/* Over the points that are not partial, and those that know it. NAN if there are none. */
double stretch_tps(struct stretch stretch);
double stretch_latency_mean_us(struct stretch stretch);

void stretch_add_latencies(struct stretch stretch, struct histogram *into);

/* Of one point. A loop over points frees each one. */
struct histogram series_histogram(const struct series *series, size_t index);

#endif
