#include "rate_plan.h"

#include <math.h>
#include <string.h>

#include "text.h"
#include "units.h"

static bool add_rate(struct rate_plan *plan, const char *text, size_t length, struct error *error)
{
    if (plan->count == (plan->ramp ? 2 : MAX_RATE_STEPS))
        return FAIL(error, "give a ramp such as 1000..5000, or up to %d steps such as 1000,2000",
                    MAX_RATE_STEPS);
    char *word = xstrndup(text, length);
    double *rate = &plan->rates[plan->count++];
    bool ok = parse_number(word, rate, error) &&
              (*rate > 0 || (*rate == 0 && plan->ramp) ||
               FAIL(error, "the rate must be above zero, not %s", word));
    xfree(word);
    return ok;
}

static bool has_grouped_digits(const char *text)
{
    const char *comma = strchr(text, ',');
    return comma != NULL && comma[1] == '0' && comma[2] >= '0' && comma[2] <= '9';
}

bool rate_plan_parse(const char *text, struct rate_plan *plan, struct error *error)
{
    plan->count = 0;
    plan->ramp = strstr(text, "..") != NULL;
    if (has_grouped_digits(text))
        return FAIL(error, "in \"%s\" the comma separates steps; write thousands without one",
                    text);
    if (strstr(text, "...") != NULL)
        return FAIL(error, "a ramp has two dots, as in 1000..5000");
    const char *separator = plan->ramp ? ".." : ",";
    for (const char *end; (end = strstr(text, separator)) != NULL; text = end + strlen(separator))
        if (!add_rate(plan, text, (size_t)(end - text), error))
            return false;
    return add_rate(plan, text, strlen(text), error) &&
           (rate_plan_mean(plan) > 0 || FAIL(error, "one end of a ramp must be above zero"));
}

char *rate_plan_text(const struct rate_plan *plan)
{
    struct text text = {0};
    for (size_t i = 0; i < plan->count; i++)
        text_printf(&text, "%s%.12g", i == 0 ? "" : plan->ramp ? ".." : ",", plan->rates[i]);
    return text_take(&text);
}

void rate_plan_scale(struct rate_plan *plan, double factor)
{
    for (size_t i = 0; i < plan->count; i++)
        plan->rates[i] *= factor;
}

double rate_plan_mean(const struct rate_plan *plan)
{
    double mean = 0;
    for (size_t i = 0; i < plan->count; i++)
        mean += plan->rates[i] / (double)plan->count;
    return mean;
}

size_t rate_plan_step_count(const struct rate_plan *plan)
{
    return plan->ramp ? RAMP_STEPS : plan->count;
}

size_t rate_plan_step_at(const struct rate_plan *plan, int64_t time_us)
{
    size_t steps = rate_plan_step_count(plan);
    if (time_us >= plan->duration_us)
        return steps - 1;
    return time_us <= 0 ? 0 : (size_t)(time_us * (int64_t)steps / plan->duration_us);
}

int64_t rate_plan_step_start_us(const struct rate_plan *plan, size_t step)
{
    int64_t steps = (int64_t)rate_plan_step_count(plan);
    return ((int64_t)step * plan->duration_us + steps - 1) / steps;
}

double rate_plan_due_by(const struct rate_plan *plan, double time_us)
{
    double time_s = time_us / US_PER_S;
    double length_s = (double)plan->duration_us / US_PER_S;
    const double *rates = plan->rates;
    if (time_s <= 0 || time_s >= length_s)
        return time_s * (time_s <= 0 ? rates[0] : rate_plan_mean(plan));
    if (plan->ramp)
        return time_s * (rates[0] + (rates[1] - rates[0]) * time_s / length_s / 2);
    double step_s = length_s / (double)plan->count;
    double due = 0;
    for (size_t i = 0; i < plan->count; i++)
        due += rates[i] * fmin(fmax(time_s - step_s * (double)i, 0), step_s);
    return due;
}

double rate_plan_time_us(const struct rate_plan *plan, double due)
{
    double length_s = (double)plan->duration_us / US_PER_S;
    double mean = rate_plan_mean(plan);
    const double *rates = plan->rates;
    if (due <= 0)
        return rates[0] > 0 ? due / rates[0] * US_PER_S : 0;
    if (due >= mean * length_s)
        return due / mean * US_PER_S;
    if (plan->ramp) {
        /* The root of the quadratic, in the form that stays exact as the slope nears 0. */
        double slope = (rates[1] - rates[0]) / length_s;
        double rate_then = sqrt(fmax(rates[0] * rates[0] + 2 * slope * due, 0));
        return 2 * due / (rates[0] + rate_then) * US_PER_S;
    }
    double step_s = length_s / (double)plan->count;
    size_t step = 0;
    for (; step + 1 < plan->count && due >= rates[step] * step_s; step++)
        due -= rates[step] * step_s;
    return (step_s * (double)step + due / rates[step]) * US_PER_S;
}

double rate_plan_between(const struct rate_plan *plan, double from_us, double to_us)
{
    return (rate_plan_due_by(plan, to_us) - rate_plan_due_by(plan, from_us)) / (to_us - from_us) *
           US_PER_S;
}
