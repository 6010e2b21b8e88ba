/* What the charts with a time axis share: bins of time, and checkpoints. */
#ifndef PGTALLY_ANALYZE_REPORT_CHARTS_OVER_TIME_H
#define PGTALLY_ANALYZE_REPORT_CHARTS_OVER_TIME_H

#include "analyze/report/charts/scene.h"

/* Equal stretches of time, each holding a whole number of a series' intervals. Zero is empty:
 * call bins_include for the intervals, then bins_divide. */
struct bins {
    double start_s;
    double end_s;
    double length_s; /* of a bin; until bins_divide, of the longest interval */
    size_t count;
};

void bins_include(struct bins *bins, double start_s, double length_s);

/* Makes at least one bin and at most `limit`. */
void bins_divide(struct bins *bins, size_t limit);

/* The bin that holds an interval's middle. */
size_t bins_find(const struct bins *bins, double start_s, double length_s);

struct span bins_span(const struct bins *bins, size_t index);

/* An axis that shows only what chart_axis_cover gives it. */
struct chart_axis *time_axis_add(struct chart *chart);

/* A table of the times when any of the trace's runs had a checkpoint; it may be empty. */
struct chart_table *checkpoints_add_table(struct chart *chart, const struct trace *trace);

/* Adds a strip along the panel's top, and its legend entry, unless the table is empty. */
void checkpoints_add_strip(struct chart *chart, struct chart_panel *panel,
                           const struct chart_table *table, int colour, int lane);

#endif
