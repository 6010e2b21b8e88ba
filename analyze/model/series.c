#include "analyze/model/series.h"

#include <float.h>

#define LEAST_END_SHARE 0.9 /* of its neighbour, for a first or last interval to stand alone */

static const struct {
    size_t size;
    uint32_t unknown; /* for integers */
} storages[] = {
    [STORED_UINT8] = {1, UINT8_MAX},       [STORED_UINT16] = {2, UINT16_MAX},
    [STORED_UINT32] = {4, UINT32_MAX},     [STORED_FLOAT] = {sizeof(float), 0},
    [STORED_DOUBLE] = {sizeof(double), 0},
};

static inline bool fits(const struct column *column, double value)
{
    if (column->storage == STORED_ONCE)
        return value == column->constant || (isnan(value) && isnan(column->constant));
    if (column->storage == STORED_DOUBLE || isnan(value))
        return true;
    if (column->storage == STORED_FLOAT)
        return isinf(value) || (fabs(value) <= FLT_MAX && (double)(float)value == value);
    return value >= 0 && value < storages[column->storage].unknown && (uint32_t)value == value;
}

static inline void store(struct column *column, size_t count, size_t index, double value)
{
    enum column_storage storage = column->storage;
    /* As in array_grow, the capacity is the next power of two. */
    if (index == count && (count & (count - 1)) == 0)
        column->values = xrealloc(column->values, count * 2, storages[storage].size);
    if (storage == STORED_DOUBLE)
        ((double *)column->values)[index] = value;
    else if (storage == STORED_FLOAT)
        ((float *)column->values)[index] = (float)value;
    else if (storage == STORED_UINT32)
        ((uint32_t *)column->values)[index] = isnan(value) ? UINT32_MAX : (uint32_t)value;
    else if (storage == STORED_UINT16)
        ((uint16_t *)column->values)[index] = isnan(value) ? UINT16_MAX : (uint16_t)value;
    else
        ((uint8_t *)column->values)[index] = isnan(value) ? UINT8_MAX : (uint8_t)value;
}

/* Moves the values to the next storage that holds them and `value`. */
__attribute__((noinline)) static void widen(struct column *column, size_t count, double value)
{
    struct column old = *column;
    size_t copied;
    *column = (struct column){.storage = old.storage};
    do {
        column->storage++;
        for (copied = 0; copied < count && fits(column, value); copied++) {
            if (!fits(column, column_at(&old, copied)))
                break;
            store(column, copied, copied, column_at(&old, copied));
        }
    } while (copied < count || !fits(column, value));
    column_free(&old);
}

void column_store(struct column *column, size_t count, size_t index, double value)
{
    if (column->storage == STORED_ONCE && count == 0)
        column->constant = value;
    if (!fits(column, value))
        widen(column, count, value);
    if (column->storage != STORED_ONCE)
        store(column, count, index, value);
}

void column_free(struct column *column)
{
    if (column->storage != STORED_ONCE)
        xfree(column->values);
    *column = (struct column){0};
}

/* Unlike fmin and fmax, an extreme stays unknown once any part of it is. */
static void add_sums(struct sums *into, const struct sums *from, double share, bool first)
{
    into->sum_us = (first ? 0 : into->sum_us) + from->sum_us * share;
    into->sum_squares = (first ? 0 : into->sum_squares) + from->sum_squares * share;
    if (first || isnan(from->min_us) || from->min_us < into->min_us)
        into->min_us = from->min_us;
    if (first || isnan(from->max_us) || from->max_us > into->max_us)
        into->max_us = from->max_us;
}

void point_add(struct point *into, const struct point *from, double share)
{
    if (from->successes * share > 0) {
        add_sums(&into->latency, &from->latency, share, into->successes == 0);
        add_sums(&into->lag, &from->lag, share, into->successes == 0);
    }
    into->successes += from->successes * share;
    into->skipped += from->skipped * share;
    into->failed += from->failed * share;
    into->retried += from->retried * share;
    into->retries += from->retries * share;
}

/* Packed latencies are pairs of varints: how far a bucket in use is past the one before, and its
 * count. A step of 0 ends them. */
static uint64_t take_packed(const uint8_t **at)
{
    uint64_t value;
    varint_take(at, *at + VARINT_MAX_BYTES, &value);
    return value;
}

static void add_packed(const uint8_t *packed, struct histogram *into)
{
    uint32_t after_bucket = 0;
    while (packed != NULL && *packed != 0) {
        after_bucket += (uint32_t)take_packed(&packed);
        histogram_add_to_bucket(into, after_bucket - 1, take_packed(&packed));
    }
}

void latencies_pack(struct latencies *latencies)
{
    struct histogram *all = &latencies->open;
    if (all->total == 0)
        return;
    add_packed(latencies->packed, all);
    uint8_t *roomy = xrealloc(NULL, (size_t)all->length * 2 + 1, VARINT_MAX_BYTES);
    uint8_t *end = roomy;
    uint32_t after_bucket = 0;
    for (uint32_t i = 0; i < all->length; i++) {
        if (all->counts[i] == 0)
            continue;
        end = varint_put(varint_put(end, all->first + i + 1 - after_bucket), all->counts[i]);
        after_bucket = all->first + i + 1;
    }
    size_t size = (size_t)(varint_put(end, 0) - roomy);
    latencies->packed = memcpy(xrealloc(latencies->packed, size, 1), roomy, size);
    xfree(roomy);
    histogram_free(all);
}

void latencies_add_to(const struct latencies *latencies, struct histogram *into)
{
    add_packed(latencies->packed, into);
    histogram_merge(into, &latencies->open);
}

void latencies_free(struct latencies *latencies)
{
    histogram_free(&latencies->open);
    xfree(latencies->packed);
    latencies->packed = NULL;
}

static inline void set_figure(struct series *series, size_t column, size_t index, double value)
{
    column_set(&series->columns[column], series->count, index, value);
}

static void set_sums(struct series *series, size_t column, size_t index, struct sums sums)
{
    set_figure(series, column, index, sums.sum_us);
    set_figure(series, column + 1, index, sums.sum_squares);
    set_figure(series, column + 2, index, sums.min_us);
    set_figure(series, column + 3, index, sums.max_us);
}

void series_set(struct series *series, size_t index, struct point point)
{
    set_figure(series, POINT_START, index, point.start_s);
    set_figure(series, POINT_LENGTH, index, point.length_s);
    set_figure(series, POINT_PARTIAL, index, point.partial);
    set_figure(series, POINT_SUCCESSES, index, point.successes);
    set_figure(series, POINT_SKIPPED, index, point.skipped);
    set_figure(series, POINT_FAILED, index, point.failed);
    set_figure(series, POINT_RETRIED, index, point.retried);
    set_figure(series, POINT_RETRIES, index, point.retries);
    set_sums(series, POINT_LATENCY, index, point.successes > 0 ? point.latency : SUMS_UNKNOWN);
    set_sums(series, POINT_LAG, index, point.successes > 0 ? point.lag : SUMS_UNKNOWN);
}

void series_append(struct series *series, struct point point)
{
    series_set(series, series->count, point);
    if (series->latencies != NULL)
        series->latencies = array_grow(series->latencies, series->count, sizeof(struct latencies));
    series->count++;
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < POINT_COLUMNS; i++)
        column_free(&series->columns[i]);
    for (size_t i = 0; series->latencies != NULL && i < series->count; i++)
        latencies_free(&series->latencies[i]);
    xfree(series->latencies);
    *series = (struct series){0};
}

struct latencies *series_latencies(struct series *series, size_t index)
{
    for (size_t i = series->latencies != NULL ? series->count : 0; i < series->count; i++)
        series->latencies = array_grow(series->latencies, i, sizeof(struct latencies));
    return &series->latencies[index];
}

void series_append_slice(struct series *series, struct point point, struct latencies *latencies)
{
    latencies_pack(latencies);
    series_append(series, point);
    *series_latencies(series, series->count - 1) = *latencies;
    *latencies = (struct latencies){0};
}

void series_append_gap(struct series *series, struct span gap)
{
    if (gap.end_s > gap.start_s)
        series_append(series, (struct point){.start_s = gap.start_s,
                                             .length_s = gap.end_s - gap.start_s,
                                             .partial = true});
}

void series_scale(struct series *series, double factor)
{
    for (size_t i = 0; i < series->count; i++) {
        struct point old = series_at(series, i);
        struct point scaled = {.start_s = old.start_s, .length_s = old.length_s};
        scaled.partial = old.partial;
        point_add(&scaled, &old, factor);
        series_set(series, i, scaled);
    }
}

void series_keep(struct series *series, struct stretch kept)
{
    for (size_t i = 0; i < series->count; i++) {
        if (i < kept.count)
            series_set(series, i, stretch_at(kept, i));
        if (series->latencies == NULL)
            continue;
        if (i < kept.first || i >= kept.first + kept.count)
            latencies_free(&series->latencies[i]);
        else
            series->latencies[i - kept.first] = series->latencies[i];
    }
    series->count = kept.count;
}

struct stretch series_whole(const struct series *series)
{
    struct stretch whole = series_all(series);
    while (whole.count > 0 && stretch_at(whole, whole.count - 1).partial)
        whole.count--;
    while (whole.count > 0 && stretch_at(whole, 0).partial)
        whole = stretch_within(whole, 1, whole.count - 1);
    return whole;
}

struct point series_host(const struct series *series, size_t index)
{
    struct point point = series_at(series, index);
    if (series->count == 1 || (index > 0 && index + 1 < series->count))
        return point;
    struct point neighbour = series_at(series, index > 0 ? index - 1 : 1);
    return point.length_s < LEAST_END_SHARE * neighbour.length_s ? neighbour : point;
}

static size_t count_before(const struct series *series, double time_s)
{
    size_t low = 0;
    for (size_t high = series->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (point_middle_s(series_at(series, middle)) < time_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct stretch series_window(const struct series *series, struct span span)
{
    size_t first = count_before(series, span.start_s);
    size_t end = count_before(series, span.end_s);
    return (struct stretch){series, first, end > first ? end - first : 0};
}

struct stretch stretch_part(struct stretch stretch, size_t index, size_t parts)
{
    size_t first = index * stretch.count / parts;
    return stretch_within(stretch, first, (index + 1) * stretch.count / parts - first);
}

struct point stretch_total(struct stretch stretch)
{
    struct point total = {.latency = SUMS_UNKNOWN, .lag = SUMS_UNKNOWN};
    for (size_t i = 0; i < stretch.count; i++) {
        struct point point = stretch_at(stretch, i);
        if (i == 0)
            total.start_s = point.start_s;
        total.length_s += point.length_s;
        total.partial |= point.partial;
        point_add(&total, &point, 1);
    }
    return total;
}

double stretch_tps(struct stretch stretch)
{
    double successes = 0;
    double length_s = 0;
    for (size_t i = 0; i < stretch.count; i++) {
        struct point point = stretch_at(stretch, i);
        if (point.partial)
            continue;
        successes += point.successes;
        length_s += point.length_s;
    }
    return length_s > 0 ? successes / length_s : NAN;
}

double stretch_latency_mean_us(struct stretch stretch)
{
    double successes = 0;
    double sum_us = 0;
    for (size_t i = 0; i < stretch.count; i++) {
        struct point point = stretch_at(stretch, i);
        if (isnan(point.latency.sum_us))
            continue;
        successes += point.successes;
        sum_us += point.latency.sum_us;
    }
    return successes > 0 ? sum_us / successes : NAN;
}

void stretch_add_latencies(struct stretch stretch, struct histogram *into)
{
    for (size_t i = 0; stretch.series->latencies != NULL && i < stretch.count; i++)
        latencies_add_to(&stretch.series->latencies[stretch.first + i], into);
}

struct histogram series_histogram(const struct series *series, size_t index)
{
    struct histogram histogram = {.precision = PRECISION_SLICE};
    stretch_add_latencies((struct stretch){series, index, 1}, &histogram);
    return histogram;
}
