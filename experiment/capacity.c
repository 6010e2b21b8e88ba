#include "experiment/attempt.h"

#include <math.h>

/* A trial with fewer transactions than this tells nothing. */
#define MIN_TRANSACTIONS 30
#define LOWEST_SHARE 0.01
#define STEP_UP 1.25
#define STEP_DOWN 4

/* What the trials at one rate say. The majority decides, and two that agree confirm it. */
struct votes {
    double rate;
    int holds;
    int breaks;
    const struct sweep_trial *last_held;
    const struct sweep_trial *last_broken;
};

static struct votes votes_at(const struct sweep_trial *trials, size_t count, double rate)
{
    struct votes votes = {.rate = rate};
    for (const struct sweep_trial *trial = trials + 1; trial < trials + count; trial++) {
        if (trial->rate != rate)
            continue;
        *(trial->holds ? &votes.holds : &votes.breaks) += 1;
        *(trial->holds ? &votes.last_held : &votes.last_broken) = trial;
    }
    return votes;
}

/* Four digits are enough, and read well in a folder's name. */
static double rounded(double rate)
{
    double unit = pow(10, floor(log10(rate)) - 3);
    return unit < 1 ? round(rate / unit) / round(1 / unit) : round(rate / unit) * unit;
}

static struct capacity_step try_at(double rate)
{
    return (struct capacity_step){.finding = CAPACITY_TRY, .rate = rate};
}

/* `low` is the highest rate that holds below `high`, the lowest that does not. Either may be none
 * yet, with a rate of 0. Full speed is only a guess at the top, as that trial has its noise too. */
static struct capacity_step narrow(struct votes low, struct votes high, double top, double lowest)
{
    if (high.rate == 0)
        return try_at(rounded(low.rate < 0.9 * top ? (low.rate + top) / 2 : low.rate * STEP_UP));
    if (low.rate == 0 && high.rate > lowest)
        return try_at(fmax(rounded(high.rate / STEP_DOWN), lowest));
    if (low.rate == 0)
        return high.breaks < 2
                   ? try_at(high.rate)
                   : (struct capacity_step){CAPACITY_NONE, high.rate, NULL, high.last_broken};
    if (high.rate > low.rate * (1 + CAPACITY_TOLERANCE))
        return try_at(rounded(sqrt(low.rate * high.rate)));
    if (low.holds < 2 || high.breaks < 2)
        return try_at(low.holds < 2 ? low.rate : high.rate);
    return (struct capacity_step){CAPACITY_FOUND, low.rate, low.last_held, high.last_broken};
}

struct capacity_step capacity_next(const struct sweep_trial *trials, size_t count, double trial_s)
{
    if (count == 0)
        return try_at(0);
    double top = trials[0].tps;
    if (!(top > 0))
        return (struct capacity_step){.finding = CAPACITY_NONE, .broke = &trials[0]};
    struct votes low = {0}, high = {0}, tied = {0};
    for (size_t i = 1; i < count; i++) {
        struct votes votes = votes_at(trials, count, trials[i].rate);
        if (votes.holds == votes.breaks)
            tied = votes;
        else if (votes.breaks > votes.holds && (high.rate == 0 || votes.rate < high.rate))
            high = votes;
    }
    for (size_t i = 1; i < count; i++)
        if (trials[i].rate > low.rate && (high.rate == 0 || trials[i].rate < high.rate))
            low = votes_at(trials, count, trials[i].rate);
    double lowest = rounded(fmin(fmax(top * LOWEST_SHARE, MIN_TRANSACTIONS / trial_s), top / 4));
    struct capacity_step step = tied.rate > 0 ? try_at(tied.rate) : narrow(low, high, top, lowest);
    if (step.finding == CAPACITY_TRY && count >= CAPACITY_MAX_TRIALS)
        step.finding = CAPACITY_UNSTEADY;
    return step;
}
