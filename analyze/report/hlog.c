#include "analyze/report/csv.h"

#include <stdlib.h>

#include "histogram.h"
#include "units.h"

/* No bucket stands for a value outside `limits`. */
static void print_interval(const struct histogram *histogram, struct span span,
                           const struct distribution *limits, FILE *out)
{
    struct hdr_buckets buckets = {0};
    int64_t value_ns = 0;
    for (uint32_t i = 0; i < histogram->length; i++) {
        if (histogram->counts[i] == 0)
            continue;
        double middle_us = (double)histogram_bucket_middle(histogram->precision,
                                                           histogram_bucket_at(histogram, i));
        value_ns = llround(
            fmin(fmin(fmax(middle_us, limits->min_us), limits->max_us) * NS_PER_US, 0x1p62));
        *APPEND(buckets.items, buckets.count) =
            (struct hdr_bucket){value_ns, value_ns, histogram->counts[i]};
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
        print_interval(&histogram, (struct span){slice.start_s, point_end_s(slice)}, latency, out);
        histogram_free(&histogram);
    }
    return true;
}
