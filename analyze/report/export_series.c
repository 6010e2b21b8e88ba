/* export series */
#include <math.h>
#include <stdlib.h>

#include "analyze/report/csv.h"
#include "analyze/report/export.h"
#include "analyze/slice.h"
#include "analyze/stats/series.h"

static double middle_s(const struct point *point)
{
    return point->start_s + point->length_s / 2;
}

/* Several points as one. */
static struct point join_points(struct series series)
{
    struct point joined = {.start_s = series.points[0].start_s,
                           .latency_mean_us = series_latency_mean_us(series),
                           .latency_max_us = NAN,
                           .lag_max_us = NAN};
    double lag_sum_us = 0;
    for (const struct point *point = series.points; series.count-- > 0; point++) {
        joined.length_s += point->length_s;
        joined.transactions += point->transactions;
        joined.skipped += point->skipped;
        joined.failed += point->failed;
        joined.latency_max_us = fmax(joined.latency_max_us, point->latency_max_us);
        joined.lag_max_us = fmax(joined.lag_max_us, point->lag_max_us);
        if (point->transactions > 0)
            lag_sum_us += point->lag_mean_us * point->transactions;
    }
    joined.lag_mean_us = lag_sum_us / joined.transactions;
    return joined;
}

static void print_row(struct series series, const struct slice *slice,
                      const struct percentiles *percentiles, FILE *out)
{
    struct point row = join_points(series);
    csv_print_number(row.start_s, 6, out);
    csv_print_number(row.length_s, 6, out);
    csv_print_number(row.transactions, 1, out);
    csv_print_number(series_tps(series), 3, out);
    csv_print_number(row.skipped, 1, out);
    csv_print_number(row.failed, 1, out);
    csv_print_ms(row.latency_mean_us, out);
    struct distribution latency = distribution_unknown();
    latency.max_us = row.latency_max_us;
    if (slice != NULL)
        latency.histogram = slice_latencies(slice);
    for (size_t i = 0; i < percentiles->count; i++)
        csv_print_ms(distribution_percentile_us(&latency, percentiles->percents[i]), out);
    histogram_free(&latency.histogram);
    csv_print_ms(row.latency_max_us, out);
    csv_print_ms(row.lag_mean_us, out);
    csv_print_ms(row.lag_max_us, out);
}

/* The slice that holds a time, searching on from `*next`; NULL if none does. */
static const struct slice *slice_at(const struct result *run, double time_s, size_t *next)
{
    for (; *next < run->slice_count; ++*next) {
        const struct slice *slice = &run->slices[*next];
        if (time_s < slice->start_s + slice->length_s)
            return time_s >= slice->start_s ? slice : NULL;
    }
    return NULL;
}

/* Where there are slices they set the rows, so that percentiles and counts cover the same time. */
static void print_run(const struct result *run, const char *name,
                      const struct export_options *options, FILE *out)
{
    size_t next_slice = 0;
    for (size_t first = 0; first < run->point_count && !ferror(out);) {
        struct series row = {&run->points[first], 1};
        double time_s = middle_s(row.points);
        const struct slice *slice = slice_at(run, time_s, &next_slice);
        double intervals = floor((time_s - run->points[0].start_s) / options->interval_s);
        double end_s = slice != NULL
                           ? slice->start_s + slice->length_s
                           : run->points[0].start_s + (intervals + 1) * options->interval_s;
        while (first + row.count < run->point_count && middle_s(&row.points[row.count]) < end_s)
            row.count++;
        print_row(row, slice, &options->percentiles, out);
        fprintf(out, "%s\n", name);
        first += row.count;
    }
}

bool export_series(const struct results *results, const struct export_options *options, FILE *out,
                   struct error *error)
{
    size_t points = 0;
    for (size_t i = 0; i < results->count; i++)
        points += results->items[i].point_count;
    if (points == 0)
        return FAIL(error,
                    "%s holds no time series; that needs a run directory, a log with timestamps, "
                    "or pgbench output with progress lines (-P)",
                    results->items[0].source);
    fputs("time_s,length_s,transactions,tps,skipped,failed,mean_ms,", out);
    for (size_t i = 0; i < options->percentiles.count; i++)
        fprintf(
            out, "%s_ms,",
            metric_name(METRIC_PERCENTILE(MEASURE_LATENCY, options->percentiles.percents[i])).text);
    fputs("max_ms,lag_mean_ms,lag_max_ms,label\n", out);
    for (size_t i = 0; i < results->count; i++) {
        char *name = csv_run_name(results, &results->items[i]);
        print_run(&results->items[i], name, options, out);
        free(name);
    }
    return true;
}
