/* Runs as data for other programs: what `pgtally export` writes. */
#ifndef PGTALLY_ANALYZE_REPORT_EXPORT_H
#define PGTALLY_ANALYZE_REPORT_EXPORT_H

#include <stdio.h>

#include "analyze/stats/metric.h"

struct export_options {
    double interval_s; /* of a series; the runs' slices must be this long */
    struct percentiles percentiles;
    enum measure measure; /* of a distribution */
};

/* If it returns false, it has printed nothing. */
typedef bool exporter(const struct runs *runs, const struct export_options *options, FILE *out,
                      struct error *error);

/* ---- csv.c ----
 * docs/json.md lists the columns. An unknown figure is an empty field. */

exporter export_runs, export_series, export_cdf, export_slowest, export_clients, export_functions,
    export_tracks;

/* Fails, saying which inputs would have it, unless some run has a histogram of this measure. */
bool check_distribution(const struct runs *runs, enum measure measure, struct error *error);

/* ---- hdr_export.c ---- */

/* HdrHistogram's percentile distribution of one run, in milliseconds. */
exporter export_hgrm;

/* HdrHistogram's interval log of one run's latencies, in nanoseconds. It has an interval for each
 * slice, or one in all if the run has no slices. */
exporter export_hlog;

/* ---- prometheus.c ---- */

/* Prometheus's text format, version 0.0.4. It holds no secret. */
char *metrics_text(const struct runs *runs) NEVER_NULL;

#endif
