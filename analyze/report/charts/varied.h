/* Arranges runs by the option that was varied among them: a sweep's, or else one that the runs
 * themselves report, such as the number of clients. */
#ifndef PGTALLY_ANALYZE_REPORT_CHARTS_VARIED_H
#define PGTALLY_ANALYZE_REPORT_CHARTS_VARIED_H

#include "analyze/report/charts/scene.h"

/* The runs of one label that agree in every option. */
struct varied_point {
    struct side side; /* only its label, label_number and runs are set */
    const char *value;
    double position; /* the value, or its number among the values if some are not numbers */
    char *rest;      /* the other varied options: "jobs=2", or "" */
};

/* Points into the scene's sides, which must outlive it. */
struct varied {
    const char *option; /* NULL if nothing was varied */
    bool is_numeric;
    struct varied_point *points; /* by rising position */
    size_t point_count;
    struct run_options *runs;
    size_t run_count;
};

/* Of several varied options it takes the rate, or else the one with the most values. */
struct varied varied_of(const struct scene *scene);
void varied_free(struct varied *varied);

#endif
