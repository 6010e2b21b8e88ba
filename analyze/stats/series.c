#include "analyze/stats/series.h"

#include <math.h>

struct series series_of(const struct result *result)
{
    struct series series = {result->points, result->point_count};
    while (series.count > 0 && series.points[series.count - 1].partial)
        series.count--;
    while (series.count > 0 && series.points[0].partial) {
        series.points++;
        series.count--;
    }
    return series;
}

struct series series_part(struct series series, size_t index, size_t parts)
{
    size_t first = index * series.count / parts;
    return (struct series){series.points + first, (index + 1) * series.count / parts - first};
}

double series_tps(struct series series)
{
    double transactions = 0;
    double length_s = 0;
    for (const struct point *point = series.points; series.count-- > 0; point++) {
        if (point->partial)
            continue;
        transactions += point->transactions;
        length_s += point->length_s;
    }
    return length_s > 0 ? transactions / length_s : NAN;
}

double series_latency_mean_us(struct series series)
{
    double transactions = 0;
    double sum_us = 0;
    for (const struct point *point = series.points; series.count-- > 0; point++) {
        if (isnan(point->latency_mean_us))
            continue;
        transactions += point->transactions;
        sum_us += point->transactions * point->latency_mean_us;
    }
    return transactions > 0 ? sum_us / transactions : NAN;
}
