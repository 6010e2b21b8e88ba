/* Runs arms x varied options x rounds, one runner at a time, into a sweep directory. */
#ifndef PGTALLY_EXPERIMENT_H
#define PGTALLY_EXPERIMENT_H

#include "experiment/plan.h"
#include "sweep_manifest.h"

/* What a sweep needs to know from the analysis of its own files. */
struct sweep_analysis {
    /* The half-width, as a share, of the widest interval of a verdict; NAN while there is none. */
    double (*interval_width)(const char *sweep_directory);
    /* Fills in all of the trial but its rate. */
    bool (*judge_trial)(const char *run_directory, const struct words *limits,
                        struct sweep_trial *trial, struct error *error);
};

struct sweep_request {
    struct sweep_plan *plan;
    bool restores;       /* the plan names no experiment, and is to take the one that was saved */
    const char *runner;  /* the path of pgtally-run */
    const char *command; /* for the record; without secrets */
    const struct sweep_analysis *analysis;
};

enum sweep_ending {
    SWEEP_FINISHED,     /* every run was tried */
    SWEEP_REFUSED,      /* nothing was measured */
    SWEEP_CANNOT_WRITE, /* the sweep stopped early, and can be resumed */
    SWEEP_STOPPED,      /* likewise, by a signal */
};

struct sweep_outcome {
    enum sweep_ending ending;
    int signal;
    size_t done; /* runs, those from before a --resume included */
    size_t failed;
};

/* Reports its progress on standard error. Fills the error unless every run is done, or this is a
 * dry run of a sound plan. Forks, so no other thread may be running. */
struct sweep_outcome sweep_execute(const struct sweep_request *request, struct error *error);

#endif
