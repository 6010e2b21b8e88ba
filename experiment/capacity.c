#include "experiment/arm.h"

#include <math.h>

#include "clock.h"
#include "console.h"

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

/* Each trial gets arrivals of its own, or a repeat would confirm nothing. The seeds of rounds
 * differ by one. */
#define SEED_STEP 1000003
#define NEAR_FULL_SPEED 0.9

static struct capacity_step next_step(const struct sweep *sweep, const struct sweep_run *run)
{
    return capacity_next(run->trials, run->trial_count, sweep->design.planned_s[run->cell]);
}

/* The store and the runner see a trial as a run with a directory and a seed of its own. */
static struct sweep_run trial_as_run(const struct sweep_run *run, size_t index, double rate)
{
    struct sweep_run trial = {.arm = run->arm,
                              .cell = run->cell,
                              .round = run->round,
                              .seed = run->seed + index * SEED_STEP};
    trial.directory = sweep_trial_directory(run, index, rate);
    return trial;
}

static void report_trial(const struct sweep_run *run)
{
    const struct sweep_trial *trial = &run->trials[run->trial_count - 1];
    if (trial->rate == 0)
        console_note("  trial %zu: at full speed, %.0f tps", run->trial_count, trial->tps);
    else
        console_note("  trial %zu: %.10g tps %s: %s", run->trial_count, trial->rate,
                     trial->holds ? "holds" : "does not hold", trial->finding);
}

/* Adds a trial to the run, or else marks the run as failed or interrupted. */
static bool run_trial(struct sweep *sweep, struct sweep_run *run, double rate, double left_s,
                      struct error *error)
{
    struct sweep_run stand_in = trial_as_run(run, run->trial_count, rate);
    if (!sweep_store_save(&sweep->store, &sweep->design.manifest, error) ||
        !sweep_store_discard(&sweep->store, &stand_in, error))
        return false;
    batch_attempt(sweep, &(struct run_batch){&stand_in, 1, rate, left_s, false});
    char *path = sweep_run_path(sweep->store.path, &stand_in);
    struct sweep_trial trial = {.rate = rate};
    struct error problem;
    if (stand_in.state == SWEEP_DONE &&
        !sweep->request->judge_trial(path, &sweep->plan->capacity, &trial, &problem))
        sweep_run_fail(&stand_in, problem.message);
    if (stand_in.state != SWEEP_DONE) {
        run->state = stand_in.state;
        run->reason = stand_in.reason;
        return sweep_store_discard(&sweep->store, &stand_in, error);
    }
    *APPEND(run->trials, run->trial_count) = trial;
    memory_context_keep(run->trials);
    memory_context_keep(trial.finding);
    report_trial(run);
    return true;
}

static bool copy_trial(struct sweep *sweep, const struct sweep_run *run,
                       const struct sweep_trial *trial, struct error *error)
{
    struct sweep_run stand_in = trial_as_run(run, (size_t)(trial - run->trials), trial->rate);
    char *from = sweep_run_path(sweep->store.path, &stand_in);
    char *to = sweep_run_path(sweep->store.path, run);
    /* No signal reaches it, or the finished search would be lost. */
    char *copy[] = {"cp", "-RpT", "--", from, to, NULL};
    return run_undisturbed((struct process){.arguments = copy}, error) ||
           FAIL_IN(error, "cannot copy %s", from);
}

static bool conclude(struct sweep *sweep, struct sweep_run *run, struct capacity_step step,
                     struct error *error)
{
    if (step.finding == CAPACITY_UNSTEADY)
        return FAIL(error, "%zu trials did not agree on a rate; try a longer -T", run->trial_count);
    if (step.finding == CAPACITY_NONE && step.rate == 0)
        return FAIL(error, "no transaction succeeded at full speed");
    if (step.finding == CAPACITY_NONE)
        return FAIL(error, "even the lowest rate, %.10g tps, does not hold: %s", step.rate,
                    step.broke->finding);
    if (!copy_trial(sweep, run, step.held, error))
        return false;
    run->capacity_tps = step.rate;
    run->client_is_limit =
        step.broke->client_bound ||
        (run->trials->client_bound && step.rate >= NEAR_FULL_SPEED * run->trials->tps);
    console_note("  capacity: %.10g tps%s", step.rate,
                 run->client_is_limit ? ", but the client is the limit" : "");
    return true;
}

/* A run whose search had ended is being done again, and that means from the start. */
static bool forget_ended_search(struct sweep *sweep, struct sweep_run *run, struct error *error)
{
    if (next_step(sweep, run).finding == CAPACITY_TRY)
        return true;
    run->trials = NULL;
    run->trial_count = 0;
    struct sweep_run all = {.directory = xformat(SWEEP_TRIALS_FOLDER "/%s", run->directory)};
    return sweep_store_discard(&sweep->store, &all, error);
}

bool trials_search(struct sweep *sweep, const struct run_batch *batch, struct error *error)
{
    struct sweep_run *run = batch->runs;
    int64_t start_us = clock_monotonic_us();
    if (!forget_ended_search(sweep, run, error))
        return false;
    run->elapsed_s = 0;
    struct capacity_step step;
    while ((step = next_step(sweep, run)).finding == CAPACITY_TRY) {
        if (supervisor_is_stopping(&sweep->supervisor)) {
            run->state = SWEEP_INTERRUPTED;
            return true;
        }
        memory_context_open();
        bool written = run_trial(sweep, run, step.rate, batch->left_s - run->elapsed_s, error);
        memory_context_close();
        if (!written || run->state != SWEEP_RUNNING)
            return written;
        run->elapsed_s = (double)(clock_monotonic_us() - start_us) / US_PER_S;
    }
    struct error problem;
    if (conclude(sweep, run, step, &problem))
        run->state = SWEEP_DONE;
    else
        sweep_run_fail(run, problem.message);
    return true;
}
