#include "analyze/stats/estimate.h"

#define MAX_STEPS 500
#define TOLERANCE 1e-13

static double log_beta(double a, double b)
{
    int sign;
    return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The regularised incomplete beta function by its continued fraction, evaluated by Lentz's method.
 * It converges quickly for x below (a + 1) / (a + b + 2). `rest` is 1 - x, without cancellation. */
static double incomplete_beta(double a, double b, double x, double rest)
{
    double numerator = 1;
    double denominator = 0;
    double fraction = 1;
    for (int step = 1; step < MAX_STEPS; step++) {
        double m = floor(step / 2.0);
        double term = step % 2 == 1 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                    : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        denominator = 1 / away_from_zero(1 + term * denominator);
        numerator = away_from_zero(1 + term / numerator);
        fraction *= numerator * denominator;
        if (fabs(numerator * denominator - 1) < TOLERANCE)
            break;
    }
    return exp(a * log(x) + b * log(rest) - log_beta(a, b)) / (a * fraction);
}

double student_p_value(double t, double freedom)
{
    if (isinf(t))
        return 0;
    double a = freedom / 2;
    double x = freedom / (freedom + t * t);
    double rest = t * t / (freedom + t * t);
    if (x < (a + 1) / (a + 2.5))
        return incomplete_beta(a, 0.5, x, rest);
    return 1 - incomplete_beta(0.5, a, rest, x);
}

static double density(double t, double freedom)
{
    return exp(-(freedom + 1) / 2 * log1p(t * t / freedom) - log_beta(freedom / 2, 0.5)) /
           sqrt(freedom);
}

double student_quantile(double probability, double freedom)
{
    /* The CDF is concave above 0, so Newton's steps from there never overshoot. */
    double t = 0;
    for (int i = 0; i < MAX_STEPS; i++) {
        double step = (student_p_value(t, freedom) / 2 - (1 - probability)) / density(t, freedom);
        t += step;
        if (!(step > 1e-10 * t))
            break;
    }
    return t;
}

struct mean mean_of(const double *values, size_t count)
{
    if (count == 0)
        return (struct mean){NAN, NAN, 0};
    /* Measured from the first value, so that equal values have a deviation of exactly 0. */
    double n = (double)count;
    double offset = 0;
    for (size_t i = 0; i < count; i++)
        offset += (values[i] - values[0]) / n;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - values[0] - offset, 2);
    return (struct mean){values[0] + offset, count > 1 ? sqrt(squares / (n - 1) / n) : NAN, n - 1};
}

struct mean mean_difference(struct mean a, struct mean b)
{
    double a_variance = a.standard_error * a.standard_error;
    double b_variance = b.standard_error * b.standard_error;
    double variance = a_variance + b_variance;
    double freedom = a.freedom + b.freedom;
    if (variance > 0)
        freedom = 1 / (pow(a_variance / variance, 2) / a.freedom +
                       pow(b_variance / variance, 2) / b.freedom);
    return (struct mean){b.value - a.value, sqrt(variance), freedom};
}

double mean_half_width(struct mean mean)
{
    if (isnan(mean.standard_error))
        return NAN;
    return student_quantile(0.975, mean.freedom) * mean.standard_error;
}

struct estimate estimate_of_logs(struct mean logs)
{
    double half_width = mean_half_width(logs);
    return (struct estimate){exp(logs.value), exp(logs.value - half_width),
                             exp(logs.value + half_width)};
}
