/* Each kind of chart fills an initialised chart from a scene that has at least one trace. */
#ifndef PGTALLY_ANALYZE_REPORT_CHARTS_KINDS_H
#define PGTALLY_ANALYZE_REPORT_CHARTS_KINDS_H

#include "analyze/report/charts/scene.h"

void cdf_chart(const struct scene *scene, struct chart *chart);
void lag_chart(const struct scene *scene, struct chart *chart);
void service_chart(const struct scene *scene, struct chart *chart);
void tail_chart(const struct scene *scene, struct chart *chart);
void tps_cdf_chart(const struct scene *scene, struct chart *chart);
void timeline_chart(const struct scene *scene, struct chart *chart);
void heatmap_chart(const struct scene *scene, struct chart *chart);

/* These add no panel if no backend was ever seen active, or if the runs differ in no option. */
void waits_chart(const struct scene *scene, struct chart *chart);
void scaling_chart(const struct scene *scene, struct chart *chart);

#endif
