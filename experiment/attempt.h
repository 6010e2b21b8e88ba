/* Running the runner for a sweep, once or in a search for capacity. */
#ifndef PGTALLY_EXPERIMENT_ATTEMPT_H
#define PGTALLY_EXPERIMENT_ATTEMPT_H

#include "experiment/arm.h"
#include "sweep_manifest.h"

/* ---- attempt.c ----
 * One start of the runner, with its arms started before it and stopped after it. */

/* Runs that one runner does together: a single one, or a cell's round under --turn. */
struct run_batch {
    struct sweep_run *runs;
    size_t count;
    double rate;   /* of a trial of --capacity; else 0 */
    double left_s; /* the time that the sweep still needs, this batch included, or NAN */
    bool refused;  /* set if the runner ended before it measured anything */
};

/* The runner's command line for a shell, without secrets. The caller frees it. */
char *batch_command_line(const struct sweep *sweep, const struct run_batch *batch) NEVER_NULL;

/* Carries out the runs in directories that must not exist yet, and sets the state of all to the
 * same one of done, failed and interrupted. If the runner was paused, it tries again. */
void batch_attempt(struct sweep *sweep, struct run_batch *batch);

/* Moves their directories out of the way. */
bool batch_discard(const struct sweep *sweep, const struct run_batch *batch, struct error *error);

/* Marks a run as failed, for this reason without its secrets. */
void sweep_run_fail(struct sweep_run *run, const char *reason);

/* ---- capacity.c ----
 * The search for the highest rate at which the limits hold. It is a function of the trials so far,
 * so that it can be resumed from them. */

#define CAPACITY_USUAL_TRIALS 10
#define CAPACITY_MAX_TRIALS 40

enum capacity_finding {
    CAPACITY_TRY,   /* `rate` is to be tried next; 0 is at full speed, which the first trial is */
    CAPACITY_FOUND, /* it is `rate` */
    CAPACITY_NONE,  /* even `rate`, the lowest worth a trial, does not hold */
    CAPACITY_UNSTEADY, /* the trials contradict each other without end */
};

struct capacity_step {
    enum capacity_finding finding;
    double rate;
    const struct sweep_trial *held;  /* the last that held at the answer, once it is found */
    const struct sweep_trial *broke; /* the last that did not at the next rate up, or the lowest */
};

/* `trial_s` is the measured length of a trial. */
struct capacity_step capacity_next(const struct sweep_trial *trials, size_t count, double trial_s);

/* ---- trials.c ----
 * A run of --capacity: trials at the rates that the search asks for. */

/* Goes on from the trials that the batch's only run has, and sets its state. The directory of a run
 * that is done is a copy of the trial that confirmed the answer. False only if the sweep directory
 * cannot be written. */
bool trials_search(struct sweep *sweep, const struct run_batch *batch, struct error *error);

#endif
