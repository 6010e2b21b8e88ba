/* A chart's title and subtitle, which state the workload as far as the inputs tell it. */
#ifndef PGTALLY_ANALYZE_REPORT_CHARTS_TITLES_H
#define PGTALLY_ANALYZE_REPORT_CHARTS_TITLES_H

#include "analyze/report/charts/scene.h"

struct titles {
    char *title;    /* "Tail latency: TPC-B (sort of)" */
    char *subtitle; /* "scale 100, 32 clients, 8 threads, rate 5,000/s, 12 h"; may be empty */
};

/* `subject` is what the chart shows. A title in the scene's request displaces ours to the subtitle.
 */
struct titles titles_of(const struct scene *scene, const char *subject);
void titles_free(struct titles *titles);

#endif
