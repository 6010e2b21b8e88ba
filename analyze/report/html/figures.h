/* The charts of a page. */
#ifndef PGTALLY_ANALYZE_REPORT_HTML_FIGURES_H
#define PGTALLY_ANALYZE_REPORT_HTML_FIGURES_H

#include "analyze/report/charts/charts.h"
#include "text.h"

/* Runs gnuplot and appends every chart that applies. What could not be drawn is said on the page,
 * and in `warnings` if gnuplot is to blame. */
void figures_add(struct text *html, const struct sides *sides,
                 const struct comparisons *comparisons, struct warnings *warnings);

#endif
