/* One run's data for other programs. The columns are listed in docs/json.md; an unknown figure is
 * an empty field. A function that returns false has printed nothing. */
#ifndef PGTALLY_ANALYZE_REPORT_EXPORT_H
#define PGTALLY_ANALYZE_REPORT_EXPORT_H

#include <stdio.h>

#include "analyze/stats/metric.h"

/* One row for each of the run's points, or for each `interval_s` if that is not 0. Percentiles are
 * given where slices cover just the row's time. */
bool export_series(const struct result *run, double interval_s,
                   const struct percentiles *percentiles, FILE *out, struct error *error);

bool export_cdf(const struct result *run, enum measure measure, FILE *out, struct error *error);

/* HdrHistogram's percentile distribution, in milliseconds. */
bool export_hgrm(const struct result *run, enum measure measure, FILE *out, struct error *error);

bool export_slowest(const struct result *run, FILE *out, struct error *error);

#endif
