#include "analyze/stats/estimate.h"

#include <math.h>

#include "collections.h"

/* Half of a normal distribution lies within so many standard deviations of its middle. */
#define NORMAL_QUARTILE 0.6745

static double sorted_median(double *values, size_t count)
{
    sort_numbers(values, count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct usual usual_of(double *values, size_t count, size_t beyond)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            values[known++] = values[i];
    if (known == 0)
        return (struct usual){NAN, NAN, NAN, NAN};
    beyond = beyond < (known - 1) / 2 ? beyond : (known - 1) / 2;
    struct usual usual = {.median = sorted_median(values, known)};
    usual.low = values[beyond];
    usual.high = values[known - 1 - beyond];
    for (size_t i = 0; i < known; i++)
        values[i] = fabs(values[i] - usual.median);
    usual.deviation = sorted_median(values, known) / NORMAL_QUARTILE;
    return usual;
}
