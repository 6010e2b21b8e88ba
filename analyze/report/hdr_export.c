/* The exports in HdrHistogram's two formats. */
#include "analyze/report/export.h"

#include <inttypes.h>

/* HdrHistogram's usual step: five lines for each halving of the distance to 100%. */
#define LINES_PER_HALVING 5

static void print_hgrm_lines(const struct distribution *distribution, FILE *out)
{
    uint64_t total = distribution->histogram.total;
    struct bucket_walk walk = {.distribution = distribution};
    for (int line = 0; walk.seen < total; line++) {
        double halving = ldexp(1, -(line / LINES_PER_HALVING));
        double beyond = halving * (1 - 0.5 * (line % LINES_PER_HALVING) / LINES_PER_HALVING);
        uint64_t rank = histogram_rank(total, 100 * (1 - beyond));
        while (walk.seen < rank)
            bucket_walk_on(&walk);
        fprintf(out, "%12.3f %2.12f %10" PRIu64 " %14.2f\n", walk.value_us / US_PER_MS, 1 - beyond,
                walk.seen, 1 / beyond);
    }
    fprintf(out, "%12.3f %2.12f %10" PRIu64 "\n", walk.value_us / US_PER_MS, 1.0, total);
}

bool export_hgrm(const struct runs *runs, const struct export_options *options, FILE *out,
                 struct error *error)
{
    if (runs->count > 1)
        return FAIL(error, "an hgrm file holds one run, but the input has %zu; name one of them",
                    runs->count);
    if (!check_distribution(runs, options->measure, error))
        return false;
    const struct distribution *distribution = &runs->items[0].measures[options->measure];
    const struct histogram *histogram = &distribution->histogram;
    fprintf(out, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount",
            "1/(1-Percentile)");
    print_hgrm_lines(distribution, out);
    fprintf(out, "#[Mean    = %12.3f, StdDeviation   = %12.3f]\n",
            distribution->mean_us / US_PER_MS, distribution->stddev_us / US_PER_MS);
    fprintf(out, "#[Max     = %12.3f, Total count    = %12" PRIu64 "]\n",
            distribution->max_us / US_PER_MS, histogram->total);
    fprintf(
        out, "#[Buckets = %12" PRIu32 ", SubBuckets     = %12u]\n",
        (histogram_bucket_at(histogram, histogram->length - 1) >> histogram->precision.split_bits) +
            1,
        1U << histogram->precision.split_bits);
    return true;
}

/* No bucket stands for a value outside `limits`. */
static void print_interval(const struct histogram *histogram, struct span span,
                           const struct distribution *limits, FILE *out)
{
    struct hdr_buckets buckets = {0};
    int64_t value_ns = 0;
    struct distribution part = {
        .min_us = limits->min_us, .max_us = limits->max_us, .histogram = *histogram};
    for (struct bucket_walk walk = {.distribution = &part}; bucket_walk_on(&walk);) {
        value_ns = llround(fmin(walk.middle_us * NS_PER_US, 0x1p62));
        *APPEND(buckets.items, buckets.count) = (struct hdr_bucket){value_ns, value_ns, walk.count};
    }
    struct text encoded = {0};
    hdr_encode(&buckets, &encoded);
    fprintf(out, "%.3f,%.3f,%.3f,%s\n", span.start_s, span.end_s - span.start_s,
            (double)value_ns / 1e6, encoded.data);
    text_free(&encoded);
    xfree(buckets.items);
}

bool export_hlog(const struct runs *runs, const struct export_options *options, FILE *out,
                 struct error *error)
{
    (void)options;
    if (runs->count > 1)
        return FAIL(error,
                    "an interval log holds one run, but the input has %zu; name one of them, or "
                    "--merge them",
                    runs->count);
    const struct run *run = &runs->items[0];
    const struct distribution *latency = &run->measures[MEASURE_LATENCY];
    if (latency->histogram.total == 0)
        return FAIL(error,
                    "%s holds no distribution of latency; that needs a run directory or a log of "
                    "single transactions",
                    run->source);
    fputs(
        "#[Histogram log format version 1.3]\n#[Logged with pgtally; values are in nanoseconds]\n",
        out);
    if (run->sampling.distributions_sampled)
        fprintf(out, "#[The counts are those of a sample, at a rate of %g]\n", run->sampling.rate);
    if (run->coverage.start_unix_us != UNKNOWN) {
        double start_s = (double)run->coverage.start_unix_us / US_PER_S;
        fprintf(
            out,
            "#[StartTime: %.3f (seconds since epoch)]\n#[BaseTime: %.3f (seconds since epoch)]\n",
            start_s, start_s);
    }
    fputs("\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_"
          "Histogram\"\n",
          out);
    if (run->slices.count == 0) {
        double from_s = run->coverage.from_s;
        print_interval(&latency->histogram,
                       (struct span){from_s, from_s + fmax(run->coverage.duration_s, 0)}, latency,
                       out);
    }
    for (size_t i = 0; i < run->slices.count && !ferror(out); i++) {
        struct point slice = series_at(&run->slices, i);
        struct histogram histogram = series_histogram(&run->slices, i);
        print_interval(&histogram, point_span(slice), latency, out);
        histogram_free(&histogram);
    }
    return true;
}
